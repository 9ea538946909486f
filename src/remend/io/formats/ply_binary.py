"""The records of a binary PLY file, as numpy's structured arrays.

trimesh refuses lists of varying length, which any mesh of mixed polygons has, and its import takes longer than
reading a whole tray.
"""

import struct
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from remend.io.checks import Fault, check_count

type Block = dict[str, np.ndarray]  # rows whose lists are equally long: (count,) for a number, (count, k) for a list

TYPE_NAMES = {
    "i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint", "f4": "float", "f8": "double"
}  # fmt: skip
_TYPES = {name: code for code, name in TYPE_NAMES.items()} | {
    np.dtype(code).name: code for code in (*TYPE_NAMES, "i8", "u8", "f2")
}
_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">"}
_COUNTERS = {"i1": "B", "u1": "B", "i2": "H", "u2": "H", "i4": "I", "u4": "I"}  # as unsigned: no length is negative


class _Property(NamedTuple):
    name: str
    dtype: np.dtype
    counter: struct.Struct | None  # reads the length, if it is a list


def read_elements(header: list[str], data: bytes) -> dict[str, list[Block]]:
    """Each element's rows, given the header's declarations and all that follows them."""
    elements, start = {}, 0
    for name, count, properties in _declared(header):
        if count and properties:
            least = sum((one.counter.size if one.counter else one.dtype.itemsize) for one in properties)
            check_count(count, (len(data) - start) // least, "points" if name == "vertex" else f"{name} records")
            try:
                elements[name], start = _rows(properties, count, data, start)
            except struct.error:
                raise Fault(f"is cut off or damaged: it ends before the last of its {name} records") from None
    if data[start:].strip():  # some writers end with a line break
        raise Fault(f"holds {len(data) - start:,} bytes more than its header describes, so it may be damaged")
    return elements


def _declared(header: list[str]) -> list[tuple[str, int, list[_Property]]]:
    order = _BYTE_ORDERS.get(header[1].split()[1])
    elements: list[tuple[str, int, list[_Property]]] = []
    for line in header[2:-1]:
        match line.split():
            case ["element", name, count] if order and count.isdecimal():
                elements.append((name, int(count), []))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1][2].append(_Property(name, np.dtype(f"{order}{_TYPES[kind]}"), None))
            case ["property", "list", length, kind, name] if (
                elements and kind in _TYPES and _TYPES.get(length) in _COUNTERS
            ):
                counter = struct.Struct(f"{order}{_COUNTERS[_TYPES[length]]}")
                elements[-1][2].append(_Property(name, np.dtype(f"{order}{_TYPES[kind]}"), counter))
            case _:
                raise Fault(f"has a header that PLY does not allow: {(line if order else header[1])[:60]!r}")
    return elements


def _rows(properties: list[_Property], count: int, data: bytes, start: int) -> tuple[list[Block], int]:
    """(the blocks of an element that begins at `start`, where it ends). Nearly always, all rows are like the first."""
    lengths, end = _measured(properties, data, start)
    if start + count * (end - start) <= len(data):
        rows = np.frombuffer(data, _record(properties, lengths), count, start)
        if all((rows[f"{k}#"] == lengths[k]).all() for k, one in enumerate(properties) if one.counter):
            return [_block(properties, rows)], start + rows.nbytes

    starts = defaultdict(list)
    for _ in range(count):
        lengths, end = _measured(properties, data, start)
        starts[lengths].append(start)
        start = end
    blocks = []
    for lengths, places in starts.items():
        record = _record(properties, lengths)
        at_every_byte = np.ndarray(len(data) - record.itemsize + 1, record, data, strides=(1,))
        blocks.append(_block(properties, at_every_byte[places]))
    return blocks, start


def _measured(properties: list[_Property], data: bytes, start: int) -> tuple[tuple[int, ...], int]:
    """(the length of each list in the row at `start`, where the row ends). Raises struct.error past the data."""
    lengths = []
    for _, dtype, counter in properties:
        length = counter.unpack_from(data, start)[0] if counter else 1
        start += length * dtype.itemsize + (counter.size if counter else 0)
        lengths.append(length)
    if start > len(data):
        raise struct.error
    return tuple(lengths), start


def _record(properties: list[_Property], lengths: tuple[int, ...]) -> np.dtype:
    """Fields are named by their position, and a list's length has "#" after it."""
    fields: list[tuple] = []
    for index, ((_, dtype, counter), length) in enumerate(zip(properties, lengths, strict=True)):
        fields += [(f"{index}#", counter.format), (str(index), dtype, (length,))] if counter else [(str(index), dtype)]
    return np.dtype(fields)


def _block(properties: list[_Property], rows: np.ndarray) -> Block:
    return {one.name: rows[str(index)] for index, one in enumerate(properties)}
