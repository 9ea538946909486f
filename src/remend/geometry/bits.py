"""Operations on the bits of numbers, for kernels. Each is one instruction."""

from typing import Any

from llvmlite import ir
from numba import types

from remend.geometry.compiled import instruction


@instruction
def bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _, values: builder.ctpop(values[0])


@instruction
def lowest_bit(_: Any, word: Any) -> Any:
    """The number of zeros below the lowest one."""
    return types.int64(types.uint64), lambda _context, builder, _, values: builder.cttz(values[0], ir.IntType(1)(0))


@instruction
def float_bits(_: Any, value: Any) -> Any:
    """Positive floats order as their bits do, and unlike an argmin, a minimum of integers vectorises."""
    return types.int32(types.float32), lambda _context, builder, _, values: builder.bitcast(values[0], ir.IntType(32))
