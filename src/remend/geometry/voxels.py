"""Averaging points over the cells of a grid."""

import numpy as np

from remend.geometry.compiled import Vector, add, helper, kernel, row, scale, set_row

_FREE = -1
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BITS = 12  # of a slot's number; the table grows with the cells, so that for a coarse grid it stays in the cache


def voxel_labels(points: np.ndarray, size: float) -> tuple[np.ndarray, int]:
    """(each point's cell, numbered from 0 in order of first appearance; the number of cells)."""
    labels, keys = np.empty(len(points), np.int32), np.empty(len(points), np.uint64)
    done, count, bits = 0, 0, _FIRST_BITS
    while done < len(points):
        table = np.full(1 << bits, _FREE, np.int32)
        done, count = _label_cells(points, 1 / size, done, count, table, bits, keys, labels)
        bits = min(bits + 3, (2 * len(points)).bit_length())
    return labels, count


def voxel_means(points: np.ndarray, size: float) -> np.ndarray:
    """The centroid of the (n, 3) float64 points in each occupied cell. Memory follows n, not the extent."""
    labels, count = voxel_labels(points, size)
    sums = np.zeros((count, 3))
    _sum_by_label(points, labels, sums)
    return sums / np.bincount(labels)[:, None]


@helper
def _key(point: Vector, cells_per_unit: float) -> np.uint64:
    """A hash of the cell. Among ten million cells, two share one about once in 400,000 clouds."""
    key = np.uint64(0)
    for coordinate in scale(point, cells_per_unit):
        key = (key + np.uint64(np.int64(np.floor(coordinate)))) * _MIXER
        key ^= key >> np.uint64(29)
    return key * _MIXER


@helper
def _slot(table: np.ndarray, bits: int, keys: np.ndarray, key: np.uint64) -> int:
    """Open addressing: the slot that holds the key's label, or else a free one."""
    slot = np.int64(key >> np.uint64(64 - bits))
    while table[slot] != _FREE and keys[table[slot]] != key:
        slot = (slot + 1) & (len(table) - 1)
    return int(slot)


@kernel
def _label_cells(
    points: np.ndarray,
    cells_per_unit: float,
    done: int,
    count: int,
    table: np.ndarray,
    bits: int,
    keys: np.ndarray,
    labels: np.ndarray,
) -> tuple[int, int]:
    """Carry on from `done` points and `count` cells until `table` is half full. Returns those two numbers."""
    for label in range(count):
        table[_slot(table, bits, keys, keys[label])] = label
    while done < len(points) and 2 * count < len(table):
        key = _key(row(points, done), cells_per_unit)
        slot = _slot(table, bits, keys, key)
        if table[slot] == _FREE:
            table[slot], keys[count] = count, key
            count += 1
        labels[done] = table[slot]
        done += 1
    return done, count


@kernel
def _sum_by_label(points: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for point in range(len(points)):
        set_row(sums, labels[point], add(row(sums, labels[point]), row(points, point)))
