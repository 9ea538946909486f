"""Sherds that are too thin for a mixed tray's working unit, and so meet each other on a tray of their own."""

from collections.abc import Collection, Sequence

import numpy as np

from remend.assembly.clouds import Cloud, finest_spacing, working_unit
from remend.assembly.findings import Findings
from remend.results.constraints import Constraints, Pin

_THIN_WALL = 1.6  # units: thinner sherds are often left loose, or joined wrongly
_OTHER_KIND = 0.4  # of the others' wall: the thinner parts of one vessel differ by less
_MUCH_FINER = 0.8  # of the tray's unit: a second search that is less fine would see the same


def too_thin(clouds: Sequence[Cloud], unit: float) -> set[int]:
    """The pieces whose walls `unit` hardly resolves, if they are of another kind and would get a much finer one."""
    walls = np.array([cloud.wall for cloud in clouds])
    unresolved = walls < _THIN_WALL * unit
    thin = np.flatnonzero(unresolved).tolist()
    if not 1 < len(thin) < len(clouds) or np.median(walls[unresolved]) > _OTHER_KIND * np.median(walls[~unresolved]):
        return set()
    theirs = [clouds[piece] for piece in thin]
    finest = finest_spacing([sum(cloud.area for cloud in theirs) / len(theirs)] * len(clouds))
    return set(thin) if working_unit(theirs, finest) < _MUCH_FINER * unit else set()


def constraints_among(sherds: Sequence[int], decided: Constraints) -> Constraints:
    """Those that name only `sherds`, by their numbers on the second tray."""
    number = {piece: k for k, piece in enumerate(sherds)}
    pins = (pin for pin in decided.pins if number.keys() >= {pin.first, pin.second})
    return Constraints(
        tuple(Pin(number[pin.first], number[pin.second], pin.first_from_second) for pin in pins),
        frozenset((number[a], number[b]) for a, b in decided.forbidden if number.keys() >= {a, b}),
    )


def with_sherds(findings: Findings, theirs: Findings, sherds: Sequence[int], names: Collection[str]) -> Findings:
    """`findings`, with what they say of the `sherds` of these `names` replaced by the second tray's."""
    return findings._replace(
        groups=[group for group in findings.groups if group.keys().isdisjoint(sherds)]
        + [{sherds[k]: pose for k, pose in group.items()} for group in theirs.groups],
        joins=[join for join in findings.joins if join.between[0] not in names] + theirs.joins,
        candidates=[each for each in findings.candidates if each.between[0] not in names] + theirs.candidates,
    )
