"""Summaries of (n, 3) arrays. numpy's own reductions along the long axis are several times slower than these."""

import numpy as np

_FOLD = 32  # rows that are laid side by side, so that a loop over one is long enough for vector instructions
_BLOCK = 8192  # rows at a time, which stay in the processor's cache


def bounds_of(points: np.ndarray) -> np.ndarray:
    """(2, 3): the least and the greatest coordinates, or zeros if there are no points."""
    if not len(points):
        return np.zeros((2, 3))
    return np.array([_reduced(np.minimum, points), _reduced(np.maximum, points)])


def centre_of(points: np.ndarray) -> np.ndarray:
    return _reduced(np.add, points) / len(points)


def radius_of(points: np.ndarray) -> float:
    """The root-mean-square distance of the points from their centre, which no pose changes."""
    centres = np.tile(centre_of(points), min(len(points), _BLOCK))
    blocks = (points[start : start + _BLOCK].ravel() for start in range(0, len(points), _BLOCK))
    return float(np.sqrt(sum(np.square(block - centres[: len(block)]).sum() for block in blocks) / len(points)))


def squared_lengths(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("nd,nd->n", vectors, vectors)


def central_first(points: np.ndarray) -> np.ndarray:
    """Indices from the centre outwards: an order that neither a pose nor the file's own order changes."""
    return np.argsort(squared_lengths(points - centre_of(points)))


def strided(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` rows, at even steps."""
    return rows[:: len(rows) // most + 1]


def sums_by(labels: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    """The sum of the (n, d) `values` that have each label, for at least `count` labels."""
    return np.column_stack([np.bincount(labels, column, count) for column in values.T])


def means_by(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """As `sums_by`, for labels from 0 with none left out."""
    return sums_by(labels, values) / np.bincount(labels)[:, None]


def even_directions(count: int, twist: float = 0.0) -> np.ndarray:
    """Unit vectors on a Fibonacci spiral about z, which is turned by `twist` radians."""
    heights = (2 * np.arange(count) + 1) / count - 1
    across = np.sqrt(1 - heights**2) * np.exp(1j * (np.arange(count) * np.pi * (3 - np.sqrt(5)) + twist))
    return np.c_[across.real, across.imag, heights]


def _reduced(operation: np.ufunc, points: np.ndarray) -> np.ndarray:
    if whole := len(points) // _FOLD * _FOLD:
        folded = operation.reduce(points[:whole].reshape(-1, _FOLD * points.shape[1]))
        points = np.concatenate([folded.reshape(_FOLD, -1), points[whole:]])
    return operation.reduce(points)
