"""The arithmetic that kernels are written in. Vectors are tuples, which numba keeps in registers."""

from typing import Any

import numpy as np

from remend.geometry.compiled import helper

type Vector = tuple[float, float, float]

ZERO = (0.0, 0.0, 0.0)
_TINY = 1e-30
_CLEAR_OF_X = 0.7  # cosine: a vector this far from the x axis has a well-conditioned cross product with it


@helper
def row(array: np.ndarray, index: int) -> Vector:
    """`index` may not be negative, which spares every read the test for it."""
    at = np.uintp(index)
    return array[at, 0], array[at, 1], array[at, 2]


@helper
def column(array: np.ndarray, index: int) -> Vector:
    """Of a (3, n) array. Unlike a loop over rows, one over columns can use vector instructions."""
    at = np.uintp(index)
    return array[0, at], array[1, at], array[2, at]


@helper
def set_row(array: np.ndarray, index: int, a: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = a


@helper
def store(into: np.ndarray, values: tuple[float, ...]) -> None:
    """Write numbers of one type to the start of a 1-d array."""
    for k in range(len(values)):
        into[k] = values[k]


@helper
def single(a: Vector) -> Any:
    """In float32, so that arithmetic with float32 columns stays in it."""
    return np.float32(a[0]), np.float32(a[1]), np.float32(a[2])


@helper
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@helper
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@helper
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def length(a: Vector) -> float:
    return np.sqrt(dot(a, a))


@helper
def unit(a: Vector) -> Vector:
    """`a` at length one. The zero vector stays zero."""
    return scale(a, 1 / (length(a) + _TINY))


@helper
def perpendicular(a: Vector) -> Vector:
    """Some unit vector at right angles to the unit vector `a`."""
    return unit(cross(a, (1.0, 0.0, 0.0) if abs(a[0]) < _CLEAR_OF_X else (0.0, 1.0, 0.0)))


@helper
def flattened(a: Vector, normal: Vector) -> Vector:
    """The part of `a` at right angles to the unit vector `normal`."""
    return subtract(a, scale(normal, dot(a, normal)))


@helper
def origin_of(pose: np.ndarray) -> Vector:
    """Where a 4×4 pose puts the origin."""
    return pose[0, 3], pose[1, 3], pose[2, 3]


@helper
def turn(pose: np.ndarray, a: Vector) -> Vector:
    """Apply the rotation of a 4×4 pose."""
    return dot(row(pose, 0), a), dot(row(pose, 1), a), dot(row(pose, 2), a)


@helper
def move(pose: np.ndarray, a: Vector) -> Vector:
    """Apply a 4×4 pose."""
    return add(turn(pose, a), origin_of(pose))


@helper
def turn_back(pose: np.ndarray, a: Vector) -> Vector:
    return add(add(scale(row(pose, 0), a[0]), scale(row(pose, 1), a[1])), scale(row(pose, 2), a[2]))


@helper
def move_back(pose: np.ndarray, a: Vector) -> Vector:
    return turn_back(pose, subtract(a, origin_of(pose)))
