"""How kernels are compiled, and the 3-vector arithmetic that they are written in.

Vectors are tuples, which numba keeps in registers. Kernels release the GIL, so `jobs.threads` runs them on all
cores. numba's cache watches only a kernel's own file: after editing a helper, delete `__pycache__`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
Vector = tuple[float, float, float]

# Everything in fastmath except the promises that no value is NaN or infinite.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_TINY = 1e-30


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache the result on disk if there is anywhere to write it."""
    options: Any = {"nogil": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache is writable
        compiled.enable_caching()
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a small function that only kernels call, for LLVM to inline."""
    return _inner(function, inline=True)


def routine(function: Function) -> Function:
    """Compile a larger function that only kernels call. Like a helper, it cannot make arrays."""
    return _inner(function, inline=False)


def _inner(function: Function, *, inline: bool) -> Function:
    options = {"forceinline": inline, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function))  # type: ignore


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define, in LLVM's own terms, an operation that kernels can call without the definition's first argument."""
    return intrinsic(definition)


@helper
def row(array: np.ndarray, index: int) -> Vector:
    return array[index, 0], array[index, 1], array[index, 2]


@helper
def set_row(array: np.ndarray, index: int, a: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = a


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
    return unit(cross(a, (1.0, 0.0, 0.0) if abs(a[0]) < 0.7 else (0.0, 1.0, 0.0)))


@helper
def turn(pose: np.ndarray, a: Vector) -> Vector:
    """Apply the rotation of a 4×4 pose."""
    return dot(row(pose, 0), a), dot(row(pose, 1), a), dot(row(pose, 2), a)


@helper
def move(pose: np.ndarray, a: Vector) -> Vector:
    """Apply a 4×4 pose."""
    return add(turn(pose, a), (pose[0, 3], pose[1, 3], pose[2, 3]))
