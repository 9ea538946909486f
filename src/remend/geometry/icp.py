"""The pieces of point-to-plane ICP, for kernels to build their own loops from.

A step is a twist (rotation vector, translation) applied on the left of the pose, about a chosen pivot. The normal
equations live in one (6, 7) array: JᵀWJ, then JᵀWr as the last column.
"""

import numpy as np

from remend.geometry.compiled import helper
from remend.geometry.vectors import Vector, add, cross, length, origin_of, scale, subtract

FREEDOMS = 6
SYSTEM_SHAPE = (FREEDOMS, FREEDOMS + 1)
_RIGHT_SIDE = FREEDOMS


@helper
def robust_weight(residual: float, width: float) -> float:
    """Geman–McClure: 1 for a perfect fit, ¼ at `width`."""
    return 1 / (1 + (residual / width) ** 2) ** 2


@helper
def add_equation(system: np.ndarray, by_turn: Vector, by_shift: Vector, residual: float, weight: float) -> None:
    """Add one residual, with its derivatives by the rotation and by the translation."""
    jacobian = (by_turn[0], by_turn[1], by_turn[2], by_shift[0], by_shift[1], by_shift[2], residual)
    for i in range(FREEDOMS):
        weighted = weight * jacobian[i]
        for j in range(FREEDOMS + 1):
            system[i, j] += weighted * jacobian[j]


@helper
def add_plane(system: np.ndarray, arm: Vector, normal: Vector, residual: float, weight: float) -> None:
    """Add a point that lies `residual` above a plane. `arm` runs from the pivot to the point."""
    add_equation(system, cross(arm, normal), normal, residual, weight)


@helper
def take_step(system: np.ndarray, pose: np.ndarray, pivot: Vector, damping: float) -> None:
    """Solve the normal equations, which this destroys, and update the 4×4 `pose` in place."""
    for i in range(FREEDOMS):
        system[i, i] += damping
    for i in range(FREEDOMS):
        for k in range(FREEDOMS):
            if k != i:
                factor = system[k, i] / system[i, i]
                for j in range(i, FREEDOMS + 1):
                    system[k, j] -= factor * system[i, j]
    rotation, shift = _solved(system, 0), _solved(system, 3)
    for column in range(3):
        axis = _rotated(rotation, (pose[0, column], pose[1, column], pose[2, column]))
        pose[0, column], pose[1, column], pose[2, column] = axis
    arm = _rotated(rotation, subtract(origin_of(pose), pivot))
    pose[0, 3], pose[1, 3], pose[2, 3] = add(add(arm, pivot), shift)


@helper
def clear(system: np.ndarray) -> None:
    for i in range(FREEDOMS):
        for j in range(FREEDOMS + 1):
            system[i, j] = 0


@helper
def restart(system: np.ndarray, start: np.ndarray) -> None:
    for i in range(FREEDOMS):
        for j in range(FREEDOMS + 1):
            system[i, j] = start[i, j]


@helper
def _solved(system: np.ndarray, first: int) -> Vector:
    return (
        -system[first, _RIGHT_SIDE] / system[first, first],
        -system[first + 1, _RIGHT_SIDE] / system[first + 1, first + 1],
        -system[first + 2, _RIGHT_SIDE] / system[first + 2, first + 2],
    )


@helper
def _rotated(rotation: Vector, a: Vector) -> Vector:
    """Cayley's map: exactly a rotation, and equal to the exponential map to second order."""
    half = scale(rotation, 0.5)
    once = cross(half, a)
    return add(a, scale(add(once, cross(half, once)), 2 / (1 + length(half) ** 2)))
