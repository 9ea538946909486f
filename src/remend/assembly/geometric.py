"""The geometric search of a whole tray, from scans to findings."""

from collections.abc import Collection, Sequence
from functools import partial

from remend.assembly.bench import Bench, bench_of
from remend.assembly.clouds import too_thin
from remend.assembly.cuts import judged_cuts
from remend.assembly.decisions import Fused, fused_by
from remend.assembly.findings import Findings, all_loose, candidates_for, joins_in
from remend.assembly.join_score import Judge
from remend.assembly.memory import recall, remember
from remend.assembly.polishing import polished_layout
from remend.assembly.search import search
from remend.assembly.template import guided
from remend.assembly.tray import Tray
from remend.geometry.pose_graph import Layout
from remend.geometry.shape import Shape
from remend.io import twins
from remend.jobs.cache import Cache
from remend.results.constraints import Constraints, Pin


def by_geometry(
    inputs: Sequence[Shape], decided: Constraints, reference: Shape | None, mirror: bool, kept: Cache
) -> Findings:
    """Sherds that are too thin for a mixed tray's working unit meet each other afterwards, on a tray of their own."""
    bench = bench_of(inputs, kept)
    thin = too_thin(bench.clouds, bench.unit) if reference is None else set()
    fused = fused_by(bench, decided, twins(inputs, any_pose=True))
    waiting = {piece for piece, members in enumerate(fused.members) if thin >= members.keys()}
    tray = Tray(fused.pieces, Judge(), fused.keys, fused.veto, waiting)
    recall(kept, bench, fused, tray)
    search(tray, partial(remember, kept, bench, fused))
    layouts = (
        [body.layout for body in tray.bodies] if reference is None else guided(tray, reference, mirror, bench.unit)
    )
    findings = _findings(bench, fused, tray, layouts, kept)
    remember(kept, bench, fused, tray)
    kept.prune()
    sherds = sorted(piece for group in findings.groups if thin >= group.keys() for piece in group)
    if len(sherds) > 1:
        findings = _redone(findings, sherds, inputs, kept.within("thin"))
    return findings


def only_pinned(inputs: Sequence[Shape], decided: Constraints) -> Findings:
    """The groups that a person's pins make, without any search."""
    copies = twins(inputs, any_pose=True)
    if not decided.pins:
        return all_loose(piece for piece in range(len(inputs)) if piece not in copies)._replace(constraints=decided)
    bench = bench_of(inputs)
    fused = fused_by(bench, decided, copies)
    tray = Tray(fused.pieces, Judge())
    return _findings(bench, fused, tray, [body.layout for body in tray.bodies], Cache())


def _findings(bench: Bench, fused: Fused, tray: Tray, layouts: Sequence[Layout], kept: Cache) -> Findings:
    findings = Findings([], [], [], fused.constraints, fused.contradictions)
    for found in layouts:
        body, layout = tray.home[min(found)], fused.unfused(found)
        if len(layout) == 1:
            findings.candidates.extend(candidates_for(bench, fused, tray, body))
        else:
            as_searched = len(fused.pieces) == len(bench.pieces) and found.keys() == body.layout.keys()
            cuts = tray.cuts[body] if as_searched else judged_cuts(bench.pieces, layout, tray.verdicts)
            layout = fused.as_pinned(polished_layout(bench, layout, kept))
            findings.joins.extend(joins_in(bench, layout, cuts, fused.constraints))
        findings.groups.append({piece: bench.from_file(piece, pose) for piece, pose in layout.items()})
    return findings


def _redone(findings: Findings, some: list[int], inputs: Sequence[Shape], kept: Cache) -> Findings:
    """`findings`, with those about `some` inputs replaced by what a search of them alone finds."""
    number, names = {piece: k for k, piece in enumerate(some)}, {inputs[piece].name for piece in some}

    decided = findings.constraints

    def among(pair: Collection[int]) -> bool:
        return number.keys() >= set(pair)

    pins = [pin for pin in decided.pins if among((pin.first, pin.second))]
    theirs = Constraints(
        tuple(Pin(number[pin.first], number[pin.second], pin.first_from_second) for pin in pins),
        frozenset((number[first], number[second]) for first, second in filter(among, decided.forbidden)),
    )
    groups, joins, candidates, *_ = by_geometry([inputs[piece] for piece in some], theirs, None, False, kept)
    return Findings(
        [group for group in findings.groups if not among(group)]
        + [{some[k]: pose for k, pose in group.items()} for group in groups],
        [join for join in findings.joins if join.between[0] not in names] + joins,
        [candidate for candidate in findings.candidates if candidate.between[0] not in names] + candidates,
        decided,
        findings.contradictions,
    )
