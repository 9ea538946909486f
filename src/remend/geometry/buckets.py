"""A counting sort of points, which puts those of one bucket side by side in memory."""

from typing import NamedTuple

import numpy as np

from remend.geometry.compiled import kernel
from remend.geometry.vectors import row, set_row


class Buckets(NamedTuple):
    """Bucket k holds the rows from `starts[k]` to `starts[k + 1]`, in their given order."""

    starts: np.ndarray
    points: np.ndarray
    indices: np.ndarray  # that they had


def into_buckets(points: np.ndarray, labels: np.ndarray, count: int) -> Buckets:
    """Sort (n, 3) float64 points by their int32 `labels`, which are below `count`."""
    buckets = Buckets(np.zeros(count + 1, np.int32), np.empty(points.shape), np.empty(len(points), np.int32))
    _sort(points, labels, buckets)
    return buckets


@kernel
def _sort(points: np.ndarray, labels: np.ndarray, buckets: Buckets) -> None:
    starts = buckets.starts
    for label in labels:
        starts[label] += 1
    for label in range(1, len(starts)):
        starts[label] += starts[label - 1]
    for point in range(len(points) - 1, -1, -1):
        place = starts[labels[point]] = starts[labels[point]] - 1
        buckets.indices[place] = point
        set_row(buckets.points, place, row(points, point))
