"""Joins sparse pieces, surest first, on poses from their matched proxies."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from remend.geometry.points import strided
from remend.geometry.pose_graph import Layout, Link, Veto, between, joined, relaxed
from remend.geometry.poses import distinct, separations
from remend.jobs.threads import in_parallel
from remend.phformer.consensus import agreed_poses, matched
from remend.phformer.fitting import DAMPING, equations, fitted
from remend.phformer.groups import Group, group_of, within_reach

type Judge = Callable[[Group, Group, np.ndarray], np.ndarray]  # source, target and (n, 4, 4) poses → log-odds

# Slacks and sites. A pose from matches is right to about one spacing, and most are dropped after the rough fit.
_ROUGH_SLACKS, _ROUGH_SITES = np.array([0.9, 0.6, 0.4, 0.3]), 32
_FINE_SLACKS, _FINE_SITES = np.array([0.25, 0.15, 0.1, 0.05, 0.0]), 96
_SETTLING_SLACKS, _SETTLING_SITES = (0.3, 0.1, 0.0), 200
_FULL_EFFORT = 1 / 3  # of the proxies: a pair of groups with as many matched gets all of it
_FEWEST_SEEDS = 4  # the network can be wrong that two groups do not meet
_PROBES = 100  # to tell two poses apart
_REPEAT, _RIVAL = 0.04, 0.15  # of the source's radius: poses this close are one; and this far, contradict each other


class Effort(NamedTuple):
    seeds: int  # matches that start a pose, for a pair of groups that the network is sure of
    fitted: int  # of those poses, the best supported


class Offer(NamedTuple):
    """The best pose between two groups. Its odds allow for the rival poses."""

    log_odds: float
    source: Group
    target: Group
    pose: np.ndarray  # target_from_source

    @property
    def joined(self) -> Layout:
        return joined(self.source.layout, self.target.layout, self.pose)


class Joiner:
    """`pieces` are groups of one, and `chances` their matches."""

    def __init__(
        self, pieces: Sequence[Group], chances: np.ndarray, judge: Judge, effort: Effort, veto: Veto = lambda *_: False
    ) -> None:
        self.pieces, self.chances, self.judge, self.effort, self.veto = pieces, chances, judge, effort, veto
        self.offers = self._offers(list(combinations(pieces, 2)))  # one for each two groups, before the latest join

    def joins(self) -> Iterator[tuple[Offer, Group]]:
        """Each join with the group that it makes, until one group is left or no pose is allowed."""
        groups = list(self.pieces)
        while self.offers:
            best = max(self.offers, key=lambda offer: offer.log_odds)
            made = group_of(self.pieces, self.settled(best.joined) if len(best.joined) > 2 else best.joined)
            yield best, made
            groups = [group for group in groups if group not in (best.source, best.target)]
            self.offers = [offer for offer in self.offers if offer.source in groups and offer.target in groups]
            self.offers += self._offers([(group, made) for group in groups])
            groups.append(made)

    def settled(self, layout: Layout) -> Layout:
        """All members refined together."""
        members = sorted(layout, key=lambda piece: self.pieces[piece].exposed.radius)
        pairs = [(i, j) for i, j in combinations(members, 2) if within_reach(self.pieces, layout, i, j)]
        layout = {piece: layout[piece] for piece in reversed(members)}  # the largest stays
        for slack in _SETTLING_SLACKS:
            links = [link for pair in pairs if (link := self._link(layout, *pair, slack)).system.any()]
            pairs, layout = [link[:2] for link in links], relaxed(layout, links, damping=DAMPING)
        return {piece: layout[piece] for piece in members}

    def _link(self, layout: Layout, source: int, target: int, slack: float) -> Link:
        own, other, pose = self.pieces[source].exposed, self.pieces[target].exposed, between(layout, source, target)
        return Link(source, target, equations(own, other, pose[None], slack, _SETTLING_SITES)[0])

    def _offers(self, pairs: Sequence[tuple[Group, Group]]) -> list[Offer]:
        found = in_parallel(lambda pair: self._offer(*sorted(pair, key=lambda group: group.exposed.radius)), pairs)
        return [offer for offer in found if offer]

    def _offer(self, source: Group, target: Group) -> Offer | None:
        matches, mass = matched(source, target, self.chances)
        share = min(1, mass / _FULL_EFFORT / max(1, min(len(source.proxies), len(target.proxies))))
        own, other = source.exposed, target.exposed
        poses, supports = agreed_poses(own.rim, other.rim, matches, int(_FEWEST_SEEDS + share * self.effort.seeds))
        poses = _distinct(source, poses[np.argsort(-supports)])[: int(1 + share * self.effort.fitted)]
        for slacks, sites in ((_ROUGH_SLACKS, _ROUGH_SITES), (_FINE_SLACKS, _FINE_SITES)):
            poses = _distinct(source, fitted(own, other, poses, slacks, sites))
        allowed = [not self.veto(joined(source.layout, target.layout, pose), source.layout) for pose in poses]
        if not any(allowed):
            return None
        poses, odds = poses[allowed], self.judge(source, target, poses[allowed])
        agreeing = apart(source, poses)[odds.argmax()] < _RIVAL
        return Offer(logsumexp(odds[agreeing]) - logsumexp([0, *odds[~agreeing]]), source, target, poses[odds.argmax()])


def apart(source: Group, poses: np.ndarray) -> np.ndarray:
    """(n, n) root mean square distances between where the poses put the source, as shares of its radius."""
    points = source.exposed.shell.points
    return separations(poses, poses, strided(points, _PROBES)) / source.exposed.radius


def _distinct(source: Group, poses: np.ndarray) -> np.ndarray:
    """The poses that repeat no earlier one."""
    return poses[distinct(apart(source, poses) < _REPEAT)]
