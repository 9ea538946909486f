"""Averaging points over the cells of a grid."""

import numpy as np

from remend.geometry.buckets import into_buckets
from remend.geometry.compiled import helper, kernel
from remend.geometry.vectors import Vector, add, row, scale, set_row
from remend.jobs.threads import in_parallel

_FREE = -1
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BITS = 12  # of a slot's number; the table grows with the cells, so that for a coarse grid it stays in the cache
_GROWTH_BITS = 3
_MANY, _PART = 300_000, 60_000  # points: from which a cloud is cut into parts, and in each of those
_CUBE_BITS = 5  # a part is made of cubes of 32 cells a side, so that later steps find neighbours near in memory
_BLOCK = 256  # points looked up together; well under half of the smallest table, which therefore never fills


def voxel_labels(points: np.ndarray, size: float) -> tuple[np.ndarray, int]:
    """(each point's cell, numbered from 0 in order of first appearance; the number of cells)."""
    labels, keys = np.empty(len(points), np.int32), np.empty(len(points), np.uint64)
    done, count, bits = 0, 0, _FIRST_BITS
    while done < len(points):
        table = np.full(1 << bits, _FREE, np.int32)
        done, count = _label_cells(points, 1 / size, done, count, table, bits, keys, labels)
        bits = min(bits + _GROWTH_BITS, (2 * len(points)).bit_length())
    return labels, count


def voxel_means(points: np.ndarray, size: float) -> np.ndarray:
    """The centroid of the (n, 3) float64 points in each occupied cell. Memory follows n, not the extent."""
    if len(points) <= _MANY:
        return _means(points, size)
    # The table of all cells would not fit the processor's cache, so parts of space are averaged one by one.
    labels, count = np.empty(len(points), np.int32), len(points) // _PART + 1
    _label_parts(points, 1 / size, count, labels)
    starts, points, _ = into_buckets(points, labels, count)
    return np.concatenate(in_parallel(lambda part: _means(part, size), np.split(points, starts[1:-1])))


def _means(points: np.ndarray, size: float) -> np.ndarray:
    labels, count = voxel_labels(points, size)
    means = np.zeros((count, 3))
    _average(points, labels, means, np.zeros(count, np.int32))
    return means


@helper
def _key(point: Vector, cells_per_unit: float, coarser: int) -> np.uint64:
    """A hash of the cell, or of its cube of 2^`coarser` a side. Among 10⁷, two share one once in 400,000 clouds."""
    key = np.uint64(0)
    for coordinate in scale(point, cells_per_unit):
        key = (key + np.uint64(np.int64(np.floor(coordinate)) >> coarser)) * _MIXER
        key ^= key >> np.uint64(29)
    return key * _MIXER


@helper
def _home(key: np.uint64, bits: int) -> int:
    return int(np.int64(key >> np.uint64(64 - bits)))


@helper
def _slot(table: np.ndarray, bits: int, keys: np.ndarray, key: np.uint64) -> int:
    """Open addressing: the slot that holds the key's label, or else a free one."""
    slot = _home(key, bits)
    while table[slot] != _FREE and keys[table[slot]] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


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
    block = np.empty(_BLOCK, np.uint64)
    while done < len(points) and 2 * count < len(table):
        size = min(_BLOCK, len(points) - done)
        for k in range(size):
            block[k] = _key(row(points, done + k), cells_per_unit, 0)
        for k in range(size):  # without a branch, so that the processor waits for many reads at once
            label = table[_home(block[k], bits)]
            labels[done + k] = label if keys[label] == block[k] else _FREE
        for k in range(size):
            if labels[done + k] == _FREE:
                slot = _slot(table, bits, keys, block[k])
                if table[slot] == _FREE:
                    table[slot], keys[count] = count, block[k]
                    count += 1
                labels[done + k] = table[slot]
        done += size
    return done, count


@kernel
def _label_parts(points: np.ndarray, cells_per_unit: float, count: int, labels: np.ndarray) -> None:
    half = np.uint64(32)
    for point in range(len(points)):
        labels[point] = (_key(row(points, point), cells_per_unit, _CUBE_BITS) >> half) * np.uint64(count) >> half


@kernel
def _average(points: np.ndarray, labels: np.ndarray, means: np.ndarray, counts: np.ndarray) -> None:
    for point in range(len(points)):
        set_row(means, labels[point], add(row(means, labels[point]), row(points, point)))
        counts[labels[point]] += 1
    for label in range(len(means)):
        set_row(means, label, scale(row(means, label), 1 / counts[label]))
