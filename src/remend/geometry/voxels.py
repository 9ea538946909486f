"""Averaging points over the cells of a grid."""

import numpy as np

from remend.geometry.compiled import Vector, add, helper, kernel, row, scale, set_row

_FREE = -1
_PRIMES = (73856093, 19349663, 83492791)  # Teschner et al. 2003


def voxel_labels(points: np.ndarray, size: float) -> tuple[np.ndarray, int]:
    """(each point's cell, numbered from 0 in order of first appearance; the number of cells)."""
    labels = np.empty(len(points), np.int32)
    table = np.full(1 << (2 * len(points)).bit_length(), _FREE, np.int32)
    return labels, _label_cells(points, 1 / size, table, labels)


def voxel_means(points: np.ndarray, size: float) -> np.ndarray:
    """The centroid of the (n, 3) float64 points in each occupied cell. Memory follows n, not the extent."""
    labels, count = voxel_labels(points, size)
    sums = np.zeros((count, 3))
    _sum_by_label(points, labels, sums)
    return sums / np.bincount(labels)[:, None]


@helper
def _cell(point: Vector, cells_per_unit: float) -> tuple[int, int, int]:
    x, y, z = scale(point, cells_per_unit)
    return int(np.floor(x)), int(np.floor(y)), int(np.floor(z))


@kernel
def _label_cells(points: np.ndarray, cells_per_unit: float, table: np.ndarray, labels: np.ndarray) -> int:
    """Open addressing; a slot holds the first point seen in its cell."""
    count = 0
    for point in range(len(points)):
        cell = _cell(row(points, point), cells_per_unit)
        slot = (cell[0] * _PRIMES[0] + cell[1] * _PRIMES[1] + cell[2] * _PRIMES[2]) & (len(table) - 1)
        while table[slot] != _FREE and _cell(row(points, table[slot]), cells_per_unit) != cell:
            slot = (slot + 1) & (len(table) - 1)
        first = table[slot]
        if first == _FREE:
            table[slot], labels[point] = point, count
            count += 1
        else:
            labels[point] = labels[first]
    return count


@kernel
def _sum_by_label(points: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for point in range(len(points)):
        set_row(sums, labels[point], add(row(sums, labels[point]), row(points, point)))
