"""The nearest site by place and direction, by brute force: pieces differ too much in spacing to share a grid."""

from typing import NamedTuple

import numpy as np
from numba import types

from remend.geometry.compiled import Vector, helper, instruction, kernel, routine

_LOT = 32  # lengths are padded to a multiple, so that searches have no slow tail
_FAR = 1e6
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
        x, y, z = columns[0, slot] - centre[0], columns[1, slot] - centre[1], columns[2, slot] - centre[2]
        count += x * x + y * y + z * z < radius**2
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
    x, y, z = np.float32(point[0]), np.float32(point[1]), np.float32(point[2])
    u, v, w = np.float32(lever * direction[0]), np.float32(lever * direction[1]), np.float32(lever * direction[2])
    least = np.int32(np.iinfo(np.int32).max)
    for slot in range(columns.shape[1]):
        square = (columns[0, slot] - x) ** 2 + (columns[1, slot] - y) ** 2 + (columns[2, slot] - z) ** 2
        square += (columns[3, slot] - u) ** 2 + (columns[4, slot] - v) ** 2 + (columns[5, slot] - w) ** 2
        least = np.minimum(least, np.int32(_bits(square) & ~_SLOTS | slot))
    return lookup.sites[min(int(least & _SLOTS), len(lookup.sites) - 1)]


@helper
def probe(lookup: Lookup, number: int, most: int) -> int:
    """The site of probe `number`, out of at most `most` that are spread over all."""
    return lookup.sites[number * len(lookup.sites) // probe_count(lookup, most)]


@helper
def probe_count(lookup: Lookup, most: int) -> int:
    return min(len(lookup.sites), most)


@instruction
def _bits(_: object, value: types.Type) -> tuple:
    """Positive floats order as their bits do, and unlike an argmin, a minimum of integers vectorises."""
    return types.int32(types.float32), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(types.int32)
    )
