"""Joins scans into groups, surest join first.

Every edge between two groups implies a pose for the one in the other. Edges that imply the same pose close cycles
and add up; those that imply another break cycles and count against it. The winning pose must then survive a look at
the other pairs of scans that it lays over each other.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remend.geometry.poses import inverse
from remend.jobs.threads import in_parallel
from remend.registration.comparing import Survey
from remend.registration.graph import Edge, Layout, between, overlaps, relaxed, strain
from remend.registration.verdict import ACCEPTED

AGREES = 7.0  # scales: allows for the drift along a chain of scans
_WORTH_COUNTING = 0.05  # confidence
_SUREST = 0.9999  # no one edge outweighs any number of others
_MOST_TRIED = 12  # poses for two groups
_CHECKED_PAIRS, _CHECKED_OVERLAP = 8, 0.25
_REFUTED = -6.0  # median log-odds of those pairs


class _Merger(NamedTuple):
    support: float
    layout: Layout
    edges: list[Edge]


def grow(survey: Survey, edges: Sequence[Edge]) -> tuple[list[Layout], list[Edge]]:
    """(a layout for each group, lone scans included; the edges that agree with them)."""
    groups = {index: {index: np.eye(4)} for index in range(len(survey.scans))}
    open_ = [edge for edge in edges if edge.confidence > _WORTH_COUNTING]
    kept: list[Edge] = []
    mergers: dict[tuple[int, int], _Merger] = {}
    while True:
        group_of = {scan: number for number, layout in groups.items() for scan in layout}
        crossing = defaultdict(list)
        for edge in open_:
            first, second = sorted((group_of[edge.source], group_of[edge.target]))
            if first != second:
                crossing[first, second].append(edge)
        for first, second in crossing.keys() - mergers.keys():
            mergers[first, second] = _best_merger(survey, groups[first], groups[second], crossing[first, second])
        best = max(sorted(mergers), key=lambda pair: mergers[pair].support, default=None)
        if best is None or mergers[best].support < _weight(ACCEPTED):
            return list(groups.values()), kept
        merger = mergers.pop(best)
        layout = relaxed(merger.layout, kept + merger.edges, survey.scans, level=survey.level)
        if _refuted(survey, layout, groups[best[0]], merger.edges):
            refuted = {edge[:2] for edge in merger.edges}
            open_ = [edge for edge in open_ if edge[:2] not in refuted]
            continue
        kept += merger.edges
        groups[best[0]] = layout
        del groups[best[1]]
        mergers = {pair: each for pair, each in mergers.items() if not set(pair) & set(best)}


def _weight(confidence: float) -> float:
    """Weights add up as the chances of independent errors multiply."""
    return -np.log1p(-min(confidence, _SUREST))


def _best_merger(survey: Survey, first: Layout, second: Layout, edges: list[Edge]) -> _Merger:
    def implied_by(edge: Edge) -> _Merger:
        staying, moving = (first, second) if edge.target in first else (second, first)
        shift = staying[edge.target] @ edge.pose @ inverse(moving[edge.source])
        layout = staying | {scan: shift @ pose for scan, pose in moving.items()}
        agreeing = [each for each in edges if strain(each, between(layout, *each[:2]), survey.scans) < AGREES]
        return _Merger(sum(_weight(each.confidence) for each in agreeing), layout, agreeing)

    surest = sorted(edges, key=lambda edge: -edge.confidence)[:_MOST_TRIED]
    best, *others = sorted(map(implied_by, surest), key=lambda merger: -merger.support)
    taken = {edge[:2] for edge in best.edges}
    dissent = [sum(_weight(edge.confidence) for edge in other.edges if edge[:2] not in taken) for other in others]
    return best._replace(support=best.support - max(dissent, default=0))


def _refuted(survey: Survey, layout: Layout, side: Layout, edges: list[Edge]) -> bool:
    shares = overlaps(layout, survey.scans)
    across = [pair for pair in shares if (pair[0] in side) != (pair[1] in side) and shares[pair] > _CHECKED_OVERLAP]
    known = {edge[:2] for edge in edges}
    others = [pair for pair in sorted(across, key=lambda pair: -shares[pair])[:_CHECKED_PAIRS] if pair not in known]
    if len(others) <= len(edges):
        return False
    odds = in_parallel(lambda pair: survey.examined(*pair, between(layout, *pair))[1], others)
    return bool(np.median(odds) < _REFUTED)
