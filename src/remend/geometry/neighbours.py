"""Exact neighbour searches: balls inside kernels, and k nearest from Python."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from remend.geometry.buckets import into_buckets
from remend.geometry.compiled import helper, kernel
from remend.geometry.points import bounds_of
from remend.geometry.vectors import Vector, dot, row, subtract

type Cell = tuple[int, int, int]

_BUCKETS_PER_POINT = 8  # at most: few cells then share a bucket
_FEWEST_BUCKETS = 4  # along an axis, so that three adjacent cells never share a bucket
_MOST_BUCKETS = 2**20  # along an axis, so that their product fits 64 bits


class Balls(NamedTuple):
    """Points sorted into cells one radius wide. The cells wrap around, so memory follows the point count."""

    radius: float
    size: Cell  # buckets along each axis; powers of two
    starts: np.ndarray
    points: np.ndarray
    indices: np.ndarray


def balls(points: np.ndarray, radius: float) -> Balls:
    """Index (n, 3) float64 points for `gather`."""
    low, high = bounds_of(points)
    size = 2 ** np.ceil(np.log2(np.clip((high - low) / radius, _FEWEST_BUCKETS, _MOST_BUCKETS))).astype(np.int64)
    while size.prod() > max(_BUCKETS_PER_POINT * len(points), _FEWEST_BUCKETS**3):
        size[size.argmax()] //= 2
    labels, sides = np.empty(len(points), np.int32), (size[0], size[1], size[2])
    _label_buckets(points, float(radius), sides, labels)
    return Balls(float(radius), sides, *into_buckets(points, labels, size.prod()))


@helper
def gather(index: Balls, centre: Vector, found: np.ndarray) -> int:
    """Write the indices of the points within the radius of `centre` to `found`, while it has room. Returns how many."""
    x, y, z = _cell(centre, index.radius)
    run = 3 if 0 < z & (index.size[2] - 1) < index.size[2] - 1 else 1  # buckets that follow each other in memory
    count = 0
    for i in range(x - 1, x + 2):
        for j in range(y - 1, y + 2):
            for k in range(z - 1, z + 2, run):
                bucket = _bucket(index.size, (i, j, k))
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
def _cell(point: Vector, radius: float) -> Cell:
    return int(np.floor(point[0] / radius)), int(np.floor(point[1] / radius)), int(np.floor(point[2] / radius))


@helper
def _bucket(size: Cell, cell: Cell) -> int:
    (x, y, z), (i, j, k) = size, cell
    return ((i & (x - 1)) * y + (j & (y - 1))) * z + (k & (z - 1))


@kernel
def _label_buckets(points: np.ndarray, radius: float, size: Cell, labels: np.ndarray) -> None:
    for point in range(len(points)):
        labels[point] = _bucket(size, _cell(row(points, point), radius))
