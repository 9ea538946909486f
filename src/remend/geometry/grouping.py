"""Which rows are equal, and which nodes are connected."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(first, inverse) with `rows[first][inverse] == rows`, for (n, 3) rows. `first` is ascending.

    Sorts one hash a row, which is many times faster than `np.unique(axis=0)`. Rows are then compared in full, so a
    collision can only leave two equal rows apart.
    """
    keys = np.zeros(len(rows), np.uint64)
    for column, mixer in zip(rows.T, _MIXERS, strict=True):
        keys += (column + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
        keys ^= keys >> np.uint64(32)
        keys *= mixer
    order = np.argsort(keys)
    keys = keys[order]
    repeats = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    if not len(repeats):
        return np.arange(len(rows)), np.arange(len(rows), dtype=np.int32)
    starts = np.ones(len(rows), bool)
    starts[repeats] = False
    for column in rows.T:
        ordered = column[order]
        starts[1:] |= ordered[1:] != ordered[:-1]
    leaders = np.minimum.reduceat(order, np.flatnonzero(starts))
    is_first = np.zeros(len(rows), bool)
    is_first[leaders] = True
    inverse = np.empty(len(rows), np.int32)
    inverse[order] = (np.cumsum(is_first, dtype=np.int32) - 1)[leaders][np.cumsum(starts, dtype=np.int32) - 1]
    return np.flatnonzero(is_first), inverse


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A label for each of `count` nodes, equal where the links first[k]–second[k] connect them."""
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]
