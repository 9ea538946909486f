"""Joins scans into groups, surest join first.

Every edge between two groups implies a pose for the one in the other. Edges that imply the same pose close cycles
and add up; those that imply another break cycles and count against it. A pose is refuted if it puts scans of one group
into space that those of the other saw to be empty.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from remend.geometry.pose_graph import Layout, between, joined
from remend.geometry.poses import inverse
from remend.jobs.threads import in_parallel
from remend.registration.comparing import Survey
from remend.registration.graph import Edge, overlaps, reconciled, strain
from remend.registration.verdict import ACCEPTED

AGREES = 7.0  # scales: allows for the drift along a chain of scans
_WORTH_COUNTING = 0.05  # confidence: thirty such edges would be needed for one join
_SUREST = 0.9999  # no one edge outweighs any number of others
_MOST_TRIED = 12  # poses for two groups
_CONFLICT = 0.1  # of the points that touch or conflict; right poses of rooms stay below half of this
_SURE, _BEYOND_DOUBT = 0.999, 2  # a confidence that wrong edges hardly reach, and how many such edges
_CHECKED_PAIRS, _CHECKED_OVERLAP = 6, 0.25  # that are examined after a conflict; with less overlap, the verdict doubts


class _Merger(NamedTuple):
    support: float
    layout: Layout
    edges: list[Edge]


def grow(survey: Survey, edges: Sequence[Edge]) -> tuple[list[Layout], list[Edge]]:
    """(a layout for each group, lone scans included; the edges that agree with them)."""
    groups = {index: {index: np.eye(4)} for index in range(len(survey.scans))}
    edges = [edge for edge in edges if edge.confidence > _WORTH_COUNTING]
    kept: list[Edge] = []
    for thorough in (False, True):  # testing every rival pose is slow, so it waits until few groups are left
        mergers: dict[tuple[int, int], _Merger | None] = {}
        while True:
            for pair, crossing in _crossing(groups, edges).items():
                if pair not in mergers:
                    mergers[pair] = _best_merger(survey, groups[pair[0]], groups[pair[1]], crossing, thorough)
            sound = {pair: merger for pair, merger in mergers.items() if merger}
            if not sound:
                break
            first, second = best = max(sorted(sound), key=lambda pair: sound[pair].support)
            if not thorough and _refuted(survey, sound[best], groups[first]):
                mergers[best] = None
                continue
            kept += sound[best].edges
            groups[first] = reconciled(sound[best].layout, kept, survey.scans, level=survey.level)
            del groups[second]
            mergers = {pair: merger for pair, merger in mergers.items() if not set(pair) & set(best)}
    return list(groups.values()), kept


def _crossing(groups: dict[int, Layout], edges: list[Edge]) -> dict[tuple[int, int], list[Edge]]:
    group_of = {scan: number for number, layout in groups.items() for scan in layout}
    crossing = defaultdict(list)
    for edge in edges:
        first, second = sorted((group_of[edge.source], group_of[edge.target]))
        if first != second:
            crossing[first, second].append(edge)
    return crossing


def _support(edges: Iterable[Edge]) -> float:
    """Supports add up as the chances of independent errors multiply."""
    return sum(-np.log1p(-min(edge.confidence, _SUREST)) for edge in edges)


def _best_merger(survey: Survey, first: Layout, second: Layout, edges: list[Edge], thorough: bool) -> _Merger | None:
    """The pose with most support, less that of its strongest rival; None unless that is enough."""
    needed = -np.log1p(-ACCEPTED)
    if _support(edges) < needed:
        return None
    mergers: list[_Merger] = []
    edges = sorted(edges, key=lambda edge: -edge.confidence)
    while edges and len(mergers) < _MOST_TRIED:
        seed, *rest = edges
        staying, moving = (first, second) if seed.target in first else (second, first)
        shift = staying[seed.target] @ seed.pose @ inverse(moving[seed.source])
        layout = joined(moving, staying, shift)
        agrees = [strain(edge, between(layout, *edge[:2]), survey.scans) < AGREES for edge in rest]
        agreeing, edges = [seed, *compress(rest, agrees)], [*compress(rest, np.logical_not(agrees))]
        mergers.append(_Merger(_support(agreeing), layout, agreeing))
    mergers.sort(key=lambda merger: -merger.support)
    if mergers[0].support < needed:
        return None
    standing = (merger for merger in mergers if not (thorough and _refuted(survey, merger, first)))
    best, rival = next(standing, None), next(standing, None)
    margin = (best.support if best else 0) - (rival.support if rival else 0)
    return best._replace(support=margin) if best and margin >= needed else None


def _refuted(survey: Survey, merger: _Merger, side: Layout) -> bool:
    """The verdict has judged the merger's own edges, so only other pairs of scans can speak against it.

    Viewpoints are guesses, and things get moved between scans. So a conflict is forgiven if most of the other pairs
    that overlap well are found right, and several sure edges that close cycles are not questioned: the scan of an
    object is often guessed to have been taken from behind.
    """
    if sum(edge.confidence > _SURE for edge in merger.edges) >= _BEYOND_DOUBT:
        return False
    layout, own = merger.layout, {edge[:2] for edge in merger.edges}
    shares = overlaps(layout, survey.scans)
    across = sorted((pair for pair in shares if (pair[0] in side) != (pair[1] in side)), key=lambda pair: -shares[pair])
    counts = {pair: survey.clash(*pair, between(layout, *pair)) for pair in across}
    conflict = sum(counts[pair].conflict for pair in across if pair not in own)
    if conflict <= _CONFLICT * np.sum([*counts.values()]):
        return False
    others = [pair for pair in across if pair not in own and shares[pair] > _CHECKED_OVERLAP][:_CHECKED_PAIRS]
    examined = in_parallel(lambda pair: survey.examined(*pair, between(layout, *pair)), others)
    return not examined or bool(np.median([edge.confidence for edge in examined]) < ACCEPTED)
