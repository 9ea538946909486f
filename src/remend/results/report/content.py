"""What the page shows beyond poses.json: surfaces, views, gap maps and gluing orders."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from remend.geometry.points import bounds_of
from remend.geometry.poses import inverse, moved
from remend.jobs.threads import in_parallel
from remend.results.arrangement import Arrangement, Candidate, Join
from remend.results.contacts import Contact, contact_between
from remend.results.gluing import gluing_order
from remend.results.layout import group_view, shelve
from remend.results.picture import piece_color
from remend.results.report.surfaces import packed_contact, packed_surfaces
from remend.results.samples import Samples

_PROBES = 500  # of a piece, to find its centre and size
_TRAY = (4.0, 3.0)  # the proportions of the view that shows everything
_ELBOW_ROOM = 2.1  # radii that a thing takes up on the tray
_WIDE_GAP = 0.98  # quantile of all gaps, at which the colours of the gap map end


def page_content(arrangement: Arrangement, samples: Sequence[Samples]) -> dict[str, Any]:
    """JSON values. Pieces, joins and candidates are in the order of poses.json, and pieces are named by index."""
    fragments = arrangement.fragments
    index = {fragment.id: number for number, fragment in enumerate(fragments)}
    solid = arrangement.kind == "pieces"

    def contact_of(link: Join | Candidate) -> Contact:
        first, second = map(index.__getitem__, link.between)
        if isinstance(link, Candidate):
            pose = link.first_from_second
        else:
            pose = inverse(fragments[first].transform) @ fragments[second].transform
        gap = float(np.nan_to_num(link.evidence.get("gap", 0.0), posinf=0.0, neginf=0.0))
        return contact_between(samples[first], samples[second], pose, solid=solid, usual_gap=gap)

    of_joins, of_candidates = (
        in_parallel(contact_of, arrangement.joins),
        in_parallel(contact_of, arrangement.candidates),
    )
    pairs = [(index[join.between[0]], index[join.between[1]]) for join in arrangement.joins]
    made = dict(zip(pairs, of_joins, strict=True))
    widest = _widest_gap(of_joins or of_candidates, samples)
    groups = [{index[member.id]: member.transform for member in group} for group in arrangement.groups]
    surfaces = packed_surfaces([fragment.shape for fragment in fragments], samples)
    return {
        "pieces": [
            _ball(sampled.points[:_PROBES]) | {"color": piece_color(number), "surface": surface}
            for number, (sampled, surface) in enumerate(zip(samples, surfaces, strict=True))
        ],
        "groups": [
            placed | {"steps": _steps(samples, poses, made) if solid and len(poses) > 1 else []}
            for placed, poses in zip(_on_a_tray(samples, groups), groups, strict=True)
        ],
        "joins": [packed_contact(contact, widest) for contact in of_joins],
        "candidates": [packed_contact(contact, widest) for contact in of_candidates],
        "widestGap": widest,
    }


def _widest_gap(contacts: list[Contact], samples: Sequence[Samples]) -> float:
    """A round length for all gap maps to share. Gaps far finer than the sampling would only show its noise."""
    gaps = np.abs(np.concatenate([[0.0], *(contact.gaps for contact in contacts)]))
    return float(f"{max(np.quantile(gaps, _WIDE_GAP), np.median([one.spacing for one in samples]) / 2):.1g}")


def _ball(points: np.ndarray) -> dict[str, Any]:
    centre = bounds_of(points).mean(axis=0)
    return {"centre": centre.tolist(), "radius": float(np.linalg.norm(points - centre, axis=1).max()) or 1.0}


def _on_a_tray(samples: Sequence[Samples], groups: list[dict[int, np.ndarray]]) -> list[dict[str, Any]]:
    """Each group's ball, its view, and its slot beside the others."""
    things = []
    for poses in groups:
        probes = [moved(pose, samples[piece].points[:_PROBES]) for piece, pose in poses.items()]
        things.append(_ball(np.concatenate(probes)) | {"view": group_view(probes).tolist()})
    centres, scale = shelve(np.array([[_ELBOW_ROOM * thing["radius"]] * 2 for thing in things]), _TRAY)
    slots = (centres - np.divide(_TRAY, 2)) / scale
    return [thing | {"slot": slot.tolist()} for thing, slot in zip(things, slots, strict=True)]


def _steps(
    samples: Sequence[Samples], poses: dict[int, np.ndarray], contacts: dict[tuple[int, int], Contact]
) -> list[dict[str, Any]]:
    within = {pair: contact for pair, contact in contacts.items() if pair[0] in poses and pair[1] in poses}
    return [
        {"piece": step.piece, "onto": step.onto, "wayOut": step.way_out.tolist(), "tight": step.tight}
        for step in gluing_order(samples, poses, within)
    ]
