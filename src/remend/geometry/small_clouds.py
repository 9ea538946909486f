"""Searches in clouds of about a thousand points, where vector instructions make brute force beat any index."""

import numpy as np

from remend.geometry.compiled import Vector, helper, kernel

_GUESSES = 12


def columns_of(vectors: np.ndarray) -> np.ndarray:
    """(n, d) as the (d, n) float32 that the searches run over."""
    return np.ascontiguousarray(vectors.T, np.float32)


def drawn(points: np.ndarray, most: int) -> np.ndarray:
    """The indices of at most `most` points, in an order that looks random, and that no pose or reordering changes."""
    by_distance = np.argsort(np.square(points - points.mean(axis=0)).sum(axis=1))
    return by_distance[np.random.default_rng(0).permutation(len(points))[:most]]


def farthest_first(vectors: np.ndarray, count: int) -> np.ndarray:
    """Farthest-point sampling of (n, d) vectors, from the first. If they run out, some repeat."""
    return _farthest_first(columns_of(vectors), count)


def few_nearest(points: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """(len(queries), count) indices, nearest first. The farthest repeats if the points are too few."""
    found = _few_nearest(columns_of(points), queries, min(count, len(points)))
    return found[:, np.minimum(np.arange(count), len(points) - 1)] if count > len(points) else found


@helper
def squared_distances(columns: np.ndarray, point: Vector, into: np.ndarray) -> None:
    x, y, z = np.float32(point[0]), np.float32(point[1]), np.float32(point[2])
    for i in range(columns.shape[1]):
        into[i] = (columns[0, i] - x) ** 2 + (columns[1, i] - y) ** 2 + (columns[2, i] - z) ** 2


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
        squared_distances(columns, (queries[query, 0], queries[query, 1], queries[query, 2]), squares)
        limit = np.inf
        for _ in range(_GUESSES):
            inside = _count_below(squares, size, guess)
            limit = min(limit, guess) if inside >= count else limit
            if count <= inside <= 2 * count or count == size:
                break
            guess = min(1e20, max(1e-20, guess * 1.4 * count / (inside + 1)))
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
