"""Normals from the shape of each point's neighbourhood."""

import numpy as np

from remend.geometry.compiled import helper, kernel
from remend.geometry.vectors import ZERO, Vector, add, cross, dot, row, scale, set_row, subtract, unit

type Symmetric = tuple[Vector, Vector, Vector]


@kernel
def plane_normals(points: np.ndarray, neighbours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The normal, of either sign, of the weighted plane through each row of (n, k) `neighbours`."""
    normals = np.empty((len(neighbours), 3))
    for i in range(len(neighbours)):
        total, centre = 1e-30, ZERO
        for k in range(neighbours.shape[1]):
            total += weights[i, k]
            centre = add(centre, scale(row(points, neighbours[i, k]), weights[i, k]))
        scatter = (ZERO, ZERO, ZERO)
        for k in range(neighbours.shape[1]):
            offset = subtract(row(points, neighbours[i, k]), scale(centre, 1 / total))
            scatter = add_outer(scatter, offset, weights[i, k])
        set_row(normals, i, weakest_axis(scatter))
    return normals


@helper
def add_outer(matrix: Symmetric, a: Vector, weight: float) -> Symmetric:
    """matrix + weight · a aᵀ."""
    return (
        add(matrix[0], scale(a, weight * a[0])),
        add(matrix[1], scale(a, weight * a[1])),
        add(matrix[2], scale(a, weight * a[2])),
    )


@helper
def weakest_axis(matrix: Symmetric) -> Vector:
    """The unit eigenvector of the smallest eigenvalue, by the trigonometric solution of the cubic."""
    mean = (matrix[0][0] + matrix[1][1] + matrix[2][2]) / 3
    a, b, c = _less_diagonal(matrix, mean)
    spread = np.sqrt((dot(a, a) + dot(b, b) + dot(c, c)) / 6)
    if spread == 0:
        return 0.0, 0.0, 1.0
    angle = np.arccos(min(1.0, max(-1.0, dot(a, cross(b, c)) / (2 * spread**3)))) / 3
    a, b, c = _less_diagonal(matrix, mean + 2 * spread * np.cos(angle + 2 * np.pi / 3))
    best = cross(a, b)
    for other in (cross(a, c), cross(b, c)):
        if dot(other, other) > dot(best, best):
            best = other
    return unit(scale(best, 1 / spread**2)) if dot(best, best) > 0 else (0.0, 0.0, 1.0)


@helper
def _less_diagonal(matrix: Symmetric, value: float) -> Symmetric:
    return (
        subtract(matrix[0], (value, 0.0, 0.0)),
        subtract(matrix[1], (0.0, value, 0.0)),
        subtract(matrix[2], (0.0, 0.0, value)),
    )
