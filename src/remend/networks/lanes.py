"""Sixteen floats as one value inside a kernel. LLVM does not vectorise loops as short as a layer's channels."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from remend.geometry.compiled import instruction

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FLOAT_BYTES = np.dtype(np.float32).itemsize


class Lanes(types.Type):
    pass


_LANES = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())


@instruction
def load(_: Any, array: Any, start: Any) -> Any:
    """From a contiguous float32 array, at a flat index."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=_FLOAT_BYTES, typ=_VECTOR)

    return _LANES(array, types.intp), emit


@instruction
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=_FLOAT_BYTES)

    return types.none(array, types.intp, value), emit


@instruction
def spread(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LANES(types.float32), emit


@instruction
def where_positive(_: Any, test: Any, value: Any) -> Any:
    """`value` where `test` is above zero, and elsewhere zero."""

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", arguments[0], _VECTOR(None)), arguments[1], _VECTOR(None))

    return _LANES(test, value), emit


def _define(operations: list[Callable[..., Any]], opcode: str) -> None:
    @instruction
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda _context, builder, _, pair: getattr(builder, opcode)(*pair, flags=["contract"])

    for operation in operations:
        overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define([operator.add, operator.iadd], "fadd")
_define([operator.mul], "fmul")
