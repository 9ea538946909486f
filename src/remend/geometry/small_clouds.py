"""Searches in clouds of about a thousand points, where vector instructions make brute force beat any index."""

import numpy as np

from remend.geometry.compiled import helper, kernel
from remend.geometry.points import central_first
from remend.geometry.vectors import Vector, column, dot, row, single, subtract

_GUESSES, _MARGIN = 12, 1.4  # at a radius that holds so many times the wanted points


def columns_of(vectors: np.ndarray) -> np.ndarray:
    """(n, d) as the (d, n) float32 that the searches run over."""
    return np.ascontiguousarray(vectors.T, np.float32)


def drawn(points: np.ndarray, most: int) -> np.ndarray:
    """The indices of at most `most` points, in an order that looks random, and that no pose or reordering changes."""
    return central_first(points)[np.random.default_rng(0).permutation(len(points))[:most]]


def farthest_first(vectors: np.ndarray, count: int) -> np.ndarray:
    """Farthest-point sampling of (n, d) vectors, from the first. If they run out, some repeat."""
    return _farthest_first(columns_of(vectors), count)


def spread_first(points: np.ndarray, count: int) -> np.ndarray:
    """An order of all the points that begins with `count` by farthest-point sampling."""
    both = np.r_[farthest_first(points, count), np.arange(len(points))]
    return both[np.sort(np.unique(both, return_index=True)[1])]


def few_nearest(points: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """(len(queries), count) indices, nearest first. The farthest repeats if the points are too few."""
    found = _few_nearest(columns_of(points), queries, min(count, len(points)))
    return found[:, np.minimum(np.arange(count), len(points) - 1)] if count > len(points) else found


@helper
def squared_distances(columns: np.ndarray, point: Vector, into: np.ndarray) -> None:
    for i in range(columns.shape[1]):
        offset = subtract(column(columns, i), single(point))
        into[i] = dot(offset, offset)


@helper
def _count_below(values: np.ndarray, length: int, limit: float) -> int:
    count, bound = np.int32(0), np.float32(limit)
    for i in range(length):
        count = np.int32(count + (values[i] < bound))
    return int(count)


@kernel
def _farthest_first(columns: np.ndarray, count: int) -> np.ndarray:
    chosen, size = np.zeros(count, np.int64), columns.shape[1]
    gaps, squares = np.full(size, np.inf, np.float32), np.empty(size, np.float32)
    bits = gaps.view(np.int32)  # positive floats order as their bits do, and a maximum of integers vectorises
    for step in range(1, count):
        squares[:] = 0
        for axis in range(len(columns)):
            centre = columns[axis, chosen[step - 1]]
            for i in range(size):
                squares[i] += (columns[axis, i] - centre) ** 2
        for i in range(size):
            gaps[i] = min(gaps[i], squares[i])
        farthest = 0
        for i in range(size):
            farthest = max(farthest, int(np.int64(bits[i])) << 32 | i)
        chosen[step] = farthest & 0xFFFFFFFF
    return chosen


@kernel
def _few_nearest(columns: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """Finds a radius that holds a few more points than are wanted, and sorts only those."""
    size = columns.shape[1]
    found, squares = np.empty((len(queries), count), np.int64), np.empty(size, np.float32)
    bits, keys, guess = squares.view(np.int32), np.empty(size + 1, np.int64), 1.0
    for query in range(len(queries)):
        squared_distances(columns, row(queries, query), squares)
        limit = np.inf
        for _ in range(_GUESSES):
            inside = _count_below(squares, size, guess)
            limit = min(limit, guess) if inside >= count else limit
            if count <= inside <= 2 * count or count == size:
                break
            guess = min(1e20, max(1e-20, guess * _MARGIN * count / (inside + 1)))
        kept = 0
        for i in range(size):
            keys[kept] = np.int64(bits[i]) << 32 | i
            kept += squares[i] < np.float32(limit)
        for i in range(kept):
            rank = 0
            for j in range(kept):
                rank += keys[j] < keys[i]
            if rank < count:
                found[query, rank] = keys[i] & 0xFFFFFFFF
    return found
