"""Exact neighbour searches: balls inside kernels, and k nearest from Python."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from remend.geometry.compiled import helper, kernel
from remend.geometry.points import bounds_of
from remend.geometry.vectors import Vector, dot, row, set_row, subtract

_BUCKETS_PER_POINT = 8  # at most: few cells then share a bucket
_FEWEST_BUCKETS = 4  # along an axis, so that three adjacent cells never share a bucket
_MOST_BUCKETS = 2**20  # along an axis, so that their product fits 64 bits


class Balls(NamedTuple):
    """Points sorted into cells one radius wide. The cells wrap around, so memory follows the point count."""

    radius: float
    size: tuple[int, int, int]  # buckets along each axis; powers of two
    starts: np.ndarray
    points: np.ndarray
    indices: np.ndarray


def balls(points: np.ndarray, radius: float) -> Balls:
    """Index (n, 3) float64 points for `gather`."""
    low, high = bounds_of(points) if len(points) else np.zeros((2, 3))
    size = 2 ** np.ceil(np.log2(np.clip((high - low) / radius, _FEWEST_BUCKETS, _MOST_BUCKETS))).astype(np.int64)
    while size.prod() > max(_BUCKETS_PER_POINT * len(points), _FEWEST_BUCKETS**3):
        size[size.argmax()] //= 2
    starts, indices = np.zeros(size.prod() + 1, np.int32), np.empty(len(points), np.int32)
    index = Balls(float(radius), (size[0], size[1], size[2]), starts, np.empty(points.shape), indices)
    _sort_into_buckets(points, index)
    return index


@helper
def gather(index: Balls, centre: Vector, found: np.ndarray) -> int:
    """Write the indices of the points within the radius of `centre` to `found`, while it has room. Returns how many."""
    x, y, z = _cell(index, centre)
    run = 3 if 0 < z & (index.size[2] - 1) < index.size[2] - 1 else 1  # buckets that follow each other in memory
    count = 0
    for i in range(x - 1, x + 2):
        for j in range(y - 1, y + 2):
            for k in range(z - 1, z + 2, run):
                bucket = _bucket(index, i, j, k)
                for slot in range(index.starts[bucket], index.starts[bucket + run]):
                    if count == len(found):
                        return count
                    offset = subtract(row(index.points, slot), centre)
                    found[np.uintp(count)] = index.indices[np.uintp(slot)]
                    count += dot(offset, offset) < index.radius**2
    return count


def tree_of(points: np.ndarray) -> cKDTree:
    """A k-d tree that is quick to build, which suits few queries for each point."""
    return cKDTree(points, balanced_tree=False, compact_nodes=False)


def k_nearest(points: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(distances, indices), each (len(queries), count), nearest first. The farthest repeats if points are too few."""
    ranks = np.minimum(np.arange(1, count + 1), len(points))
    return tree_of(points).query(queries, list(ranks))


@helper
def _cell(index: Balls, point: Vector) -> tuple[int, int, int]:
    return (
        int(np.floor(point[0] / index.radius)),
        int(np.floor(point[1] / index.radius)),
        int(np.floor(point[2] / index.radius)),
    )


@helper
def _bucket(index: Balls, i: int, j: int, k: int) -> int:
    x, y, z = index.size
    return ((i & (x - 1)) * y + (j & (y - 1))) * z + (k & (z - 1))


@kernel
def _sort_into_buckets(points: np.ndarray, index: Balls) -> None:
    for point in range(len(points)):
        i, j, k = _cell(index, row(points, point))
        index.starts[_bucket(index, i, j, k)] += 1
    for bucket in range(1, len(index.starts)):
        index.starts[bucket] += index.starts[bucket - 1]
    for point in range(len(points) - 1, -1, -1):
        i, j, k = _cell(index, row(points, point))
        bucket = _bucket(index, i, j, k)
        index.starts[bucket] -= 1
        index.indices[index.starts[bucket]] = point
        set_row(index.points, index.starts[bucket], row(points, point))
