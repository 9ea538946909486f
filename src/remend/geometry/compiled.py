"""How kernels are compiled.

Kernels release the GIL, so `jobs.threads` runs them on all cores. numba's cache watches only a kernel's own file:
after editing a helper, delete `__pycache__`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.extending import intrinsic

# Everything in fastmath except the promises that no value is NaN or infinite.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and cache the result on disk if there is anywhere to write it."""
    options: Any = {"nogil": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache is writable
        compiled.enable_caching()
    return cast(Function, compiled)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small function that only kernels call, for LLVM to inline."""
    return _inner(function, inline=True)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a larger function that only kernels call. Like a helper, it cannot make arrays."""
    return _inner(function, inline=False)


def _inner[Function: Callable[..., Any]](function: Function, *, inline: bool) -> Function:
    options = {"forceinline": inline, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function))  # type: ignore


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define, in LLVM's own terms, an operation that kernels can call without the definition's first argument."""
    return intrinsic(definition)
