"""Finds where one body might fit among others: votes, a rough ICP, the screen, and a fine ICP on the best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remend.assembly.bodies import Body, Proposal
from remend.assembly.join_score import Judge
from remend.assembly.refining import refined
from remend.assembly.voting import Cue, bases_of, mating, pairs_of, poses_from, vote
from remend.geometry.points import strided

_STEPS = (1.4, 2.2, 3.5, 5.5)  # between voting sites; few, so that a target's tables serve many sources
# Widths of the robust kernel, and sites. A vote is right to about two units, and only finalists need to be exact.
_ROUGH_WIDTHS = np.array([2.0, 1.5, 1.0, 0.7, 0.5])
_FINE_WIDTHS = np.array([1.0, 0.7, 0.5, 0.5, 0.4, 0.4, 0.35, 0.35])
_ROUGH_SITES = 250
_FINE_SITES = 1000
_SAME_POSE = 1.5  # root mean square distance between where two poses put the source
_POSE_PROBES = 8  # enough to tell two poses apart
_FEWEST_SITES = 4  # with fewer, votes cannot agree
_RIM_STEP = 1.5  # times what `Effort.sites` would give: pairs on a rim reach farther, so each site has more


class Effort(NamedTuple):
    sites: int  # about how many of the source's sites vote
    references: int  # sites that start pairs, for each cue
    peaks: int  # poses kept for each reference, over all targets
    finalists: int


class _Poses(NamedTuple):
    targets: np.ndarray  # index of each pose's target
    poses: np.ndarray


def propose(
    source: Body, targets: Sequence[Body], effort: Effort, judge: Judge, rng: np.random.Generator
) -> list[Proposal]:
    cues: tuple[Cue, ...] = ("face", "rim")
    found = _Poses(*map(np.concatenate, zip(*(_voted(source, targets, cue, effort, rng) for cue in cues), strict=True)))
    found = _screened(source, targets, found, judge, effort.finalists)
    return polished([Proposal(source, targets[target], pose) for target, pose in zip(*found, strict=True)])


def polished(proposals: Sequence[Proposal]) -> list[Proposal]:
    """Proposals for one source, refined, without those that end where an earlier one does."""
    proposals = [
        Proposal(source, target, refined(source.sites, target.model, pose[None], _FINE_WIDTHS, _FINE_SITES)[0])
        for source, target, pose in proposals
    ]
    return [proposals[k] for k in distinct(proposals, len(proposals))]


def distinct(proposals: Sequence[Proposal], most: int) -> list[int]:
    """The indices of the first `most` proposals for one source that do not repeat an earlier one."""
    targets, poses = [target.anchor for _, target, _ in proposals], [pose for _, _, pose in proposals]
    return _distinct(proposals[0].source, np.array(targets), np.array(poses), most) if proposals else []


def _distinct(source: Body, targets: np.ndarray, poses: np.ndarray, most: int) -> list[int]:
    """Unlike `poses.distinct`, it compares only with the few that it keeps, since there are thousands."""
    probes = strided(source.sites.solid.points, _POSE_PROBES)
    places = (poses[:, :3] @ np.c_[probes, np.ones(len(probes))].T).reshape(len(poses), 3 * len(probes))
    fresh = np.ones(len(poses), bool)
    kept: list[int] = []
    while len(kept) < most and fresh.any():
        kept.append(first := int(fresh.argmax()))
        rivals = np.flatnonzero(fresh & (targets == targets[first]))
        fresh[rivals] = np.square(places[rivals] - places[first]).sum(axis=1) > len(probes) * _SAME_POSE**2
    return kept


def _voted(source: Body, targets: Sequence[Body], cue: Cue, effort: Effort, rng: np.random.Generator) -> _Poses:
    step = _step_for(source, cue, effort.sites)
    frames = mating(source.frames(cue, step))
    if len(frames.points) < _FEWEST_SITES:
        return _Poses(np.empty(0, np.intp), np.empty((0, 4, 4)))
    references = rng.permutation(len(frames.points))[: effort.references]
    pairs = pairs_of(frames, references)
    tables = [target.table(cue, step) for target in targets]
    votes, sites, spins = map(np.hstack, zip(*(vote(pairs, table, effort.peaks) for table in tables), strict=True))
    best = np.argsort(-votes, axis=1, kind="stable")[:, : effort.peaks]
    rows, columns = np.nonzero(np.take_along_axis(votes, best, axis=1))
    columns = best[rows, columns]
    owners = columns // effort.peaks
    bases = np.array([tables[owner].bases[site] for owner, site in zip(owners, sites[rows, columns], strict=True)])
    return _Poses(owners, poses_from(bases_of(frames)[references[rows]], bases.reshape(-1, 4, 4), spins[rows, columns]))


def _step_for(source: Body, cue: Cue, sites: int) -> float:
    wanted = np.sqrt(source.open_area / sites) if cue == "face" else _RIM_STEP * len(source.sites.rim.points) / sites
    return min(_STEPS, key=lambda step: abs(np.log(step / max(wanted, 1))))


def _screened(source: Body, targets: Sequence[Body], found: _Poses, judge: Judge, keep: int) -> _Poses:
    poses, odds = np.empty_like(found.poses), np.empty(len(found.poses))
    for target in np.unique(found.targets):
        its = found.targets == target
        poses[its] = refined(source.sites, targets[target].model, found.poses[its], _ROUGH_WIDTHS, _ROUGH_SITES)
        odds[its] = judge.screen(source, targets[target], poses[its])
    order = np.argsort(-odds, kind="stable")
    order = order[_distinct(source, found.targets[order], poses[order], keep)]
    return _Poses(found.targets[order], poses[order])
