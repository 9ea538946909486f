"""Finds where one body might fit among others: votes, then two rounds of ICP that each keep the best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remend.assembly.bodies import Body
from remend.assembly.evidence import fitness
from remend.assembly.refining import refined
from remend.assembly.voting import PEAKS, Cue, mating, pairs_of, poses_from, vote

_STEPS = (1.4, 2.2, 3.5, 5.5)  # between voting sites; few, so that a target's tables serve many sources
_ROUGH_WIDTHS = np.array([2.0, 1.5, 1.0, 0.7, 0.5])
_FINE_WIDTHS = np.array([1.0, 0.7, 0.5, 0.5, 0.4, 0.4, 0.35, 0.35])
_ROUGH_SITES = 250
_FINE_SITES = 800
_SAME_POSE = 1.5  # root mean square distance between where two poses put the source
_FEWEST_SITES = 4


class Effort(NamedTuple):
    sites: int  # about how many of the source's sites vote
    references: int  # sites that start pairs, for each cue
    peaks: int  # poses kept for each reference, over all targets
    finalists: int


class Proposal(NamedTuple):
    source: Body
    target: Body
    pose: np.ndarray  # target_from_source


class _Poses(NamedTuple):
    targets: np.ndarray  # index of each pose's target
    poses: np.ndarray


def propose(source: Body, targets: Sequence[Body], effort: Effort, rng: np.random.Generator) -> list[Proposal]:
    cues: tuple[Cue, ...] = ("face", "rim")
    found = _Poses(*map(np.concatenate, zip(*(_voted(source, targets, cue, effort, rng) for cue in cues), strict=True)))
    found = _improved(source, targets, found, _ROUGH_WIDTHS, _ROUGH_SITES, 3 * effort.finalists)
    found = _improved(source, targets, found, _FINE_WIDTHS, _FINE_SITES, effort.finalists)
    return [Proposal(source, targets[target], pose) for target, pose in zip(*found, strict=True)]


def polished(proposal: Proposal) -> Proposal:
    source, target, pose = proposal
    return Proposal(source, target, refined(source.sites, target.model, pose[None], _FINE_WIDTHS, 2 * _FINE_SITES)[0])


def distinct(source: Body, targets: np.ndarray, poses: np.ndarray, most: int) -> list[int]:
    """The indices of the first `most` poses that do not repeat an earlier one on the same target."""
    points = source.sites.solid.points
    probes = points[:: len(points) // 8 + 1]
    places = (poses[:, :3] @ np.c_[probes, np.ones(len(probes))].T).reshape(len(poses), 3 * len(probes))
    fresh, kept = np.ones(len(poses), bool), []
    while len(kept) < most and fresh.any():
        kept.append(first := int(fresh.argmax()))
        rivals = np.flatnonzero(fresh & (targets == targets[first]))
        fresh[rivals] = np.square(places[rivals] - places[first]).sum(axis=1) > len(probes) * _SAME_POSE**2
    return kept


def _voted(source: Body, targets: Sequence[Body], cue: Cue, effort: Effort, rng: np.random.Generator) -> _Poses:
    wanted = (
        np.sqrt(source.open_area / effort.sites) if cue == "face" else 1.5 * len(source.sites.rim.points) / effort.sites
    )
    step = min(_STEPS, key=lambda step: abs(np.log(step / max(wanted, 1))))
    frames = mating(source.frames(cue, step))
    if len(frames.points) < _FEWEST_SITES:
        return _Poses(np.empty(0, np.intp), np.empty((0, 4, 4)))
    references = rng.permutation(len(frames.points))[: effort.references]
    pairs = pairs_of(frames, references)
    votes, sites, spins = map(
        np.hstack, zip(*(vote(pairs, target.table(cue, step)) for target in targets), strict=True)
    )
    best = np.argsort(-votes, axis=1, kind="stable")[:, : effort.peaks]
    rows, columns = np.nonzero(np.take_along_axis(votes, best, axis=1))
    columns = best[rows, columns]
    poses = np.empty((len(rows), 4, 4))
    for target in np.unique(columns // PEAKS):
        its = columns // PEAKS == target
        at = rows[its], columns[its]
        poses[its] = poses_from(frames, references[rows[its]], targets[target].frames(cue, step), sites[at], spins[at])
    return _Poses(columns // PEAKS, poses)


def _improved(
    source: Body, targets: Sequence[Body], found: _Poses, widths: np.ndarray, sites: int, keep: int
) -> _Poses:
    poses, scores = np.empty_like(found.poses), np.empty(len(found.poses))
    for target in np.unique(found.targets):
        its, model = found.targets == target, targets[target].model
        poses[its] = refined(source.sites, model, found.poses[its], widths, sites)
        scores[its] = fitness(source.sites, model, poses[its], sites)
    order = np.argsort(-scores, kind="stable")
    order = order[distinct(source, found.targets[order], poses[order], keep)]
    return _Poses(found.targets[order], poses[order])
