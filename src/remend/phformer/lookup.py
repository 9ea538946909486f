"""The nearest site by place and direction, by brute force: pieces differ too much in spacing to share a grid."""

from typing import NamedTuple

import numpy as np

from remend.geometry.bits import float_bits
from remend.geometry.compiled import helper, kernel, routine
from remend.geometry.vectors import Vector, column, dot, scale, single, subtract

_LOT = 32  # lengths are padded to a multiple, so that searches have no slow tail
_FAR = 1e6  # where padding lies
_SLOT_BITS = 14  # a search compares distances with their slot in the lowest bits
_SLOTS = (1 << _SLOT_BITS) - 1


class Lookup(NamedTuple):
    columns: np.ndarray  # (6, padded) float32: places, then directions times `lever`
    sites: np.ndarray  # of each slot
    lever: float


def lookup_of(points: np.ndarray, directions: np.ndarray, lever: float) -> Lookup:
    """A unit difference of directions counts as a distance of `lever`."""
    sites = np.arange(0, len(points), len(points) // _SLOTS + 1)
    columns = np.full((6, -(-len(sites) // _LOT) * _LOT), _FAR, np.float32)
    columns[:3, : len(sites)], columns[3:, : len(sites)] = points[sites].T, lever * directions[sites].T
    return Lookup(columns, sites, float(lever))


@kernel
def cropped(lookup: Lookup, centre: Vector, radius: float) -> Lookup:
    """Only the sites within `radius` of `centre`, in their order."""
    slots, count, columns = np.empty(len(lookup.sites) + 1, np.int64), 0, lookup.columns
    for slot in range(len(lookup.sites)):
        slots[count] = slot
        offset = subtract(column(columns, slot), centre)
        count += dot(offset, offset) < radius**2
    kept = Lookup(np.empty((6, -(-count // _LOT) * _LOT), np.float32), np.empty(count, np.int64), lookup.lever)
    for axis in range(6):
        for slot in range(kept.columns.shape[1]):
            kept.columns[axis, slot] = columns[axis, slots[slot]] if slot < count else _FAR
    for slot in range(count):
        kept.sites[slot] = lookup.sites[slots[slot]]
    return kept


@routine
def nearest_site(lookup: Lookup, point: Vector, direction: Vector) -> int:
    """There must be at least one site."""
    columns, lever = lookup.columns, lookup.lever
    places, directions = columns[:3], columns[3:]
    point, direction = single(point), single(scale(direction, lever))
    least = np.int32(np.iinfo(np.int32).max)
    for slot in range(columns.shape[1]):
        offset, turn = subtract(column(places, slot), point), subtract(column(directions, slot), direction)
        square = dot(offset, offset) + dot(turn, turn)
        least = np.minimum(least, np.int32(float_bits(square) & ~_SLOTS | slot))
    return lookup.sites[min(int(least & _SLOTS), len(lookup.sites) - 1)]


@helper
def probe(lookup: Lookup, number: int, most: int) -> int:
    """The site of probe `number`, out of at most `most` that are spread over all."""
    return lookup.sites[number * len(lookup.sites) // probe_count(lookup, most)]


@helper
def probe_count(lookup: Lookup, most: int) -> int:
    return min(len(lookup.sites), most)
