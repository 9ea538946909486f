"""The Point Cloud Library's format, through pypcd4."""

import re
import struct
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from remend.geometry.shape import Shape
from remend.io.checks import Fault, check_count
from remend.io.columns import COLORS, COORDINATES, NORMALS, from_named, to_columns
from remend.io.offsets import offset_note, recorded_offset

_LONGEST_HEADER = 1 << 16  # bytes
_MOST_FIELDS = 4096  # above the longest descriptors that PCL stores
_LZF_BEST_RATIO = 100  # LZF cannot do better, so a header that claims more is damaged
_PADDING = "#$%&~~"  # how pypcd4 renames the fields called "_"
_NORMAL_NAMES = dict(zip(NORMALS, ("normal_x", "normal_y", "normal_z"), strict=True))


def read(path: Path) -> list[Shape]:
    from pypcd4 import MetaData

    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
        end = re.search(rb"^DATA +\w+.*\n", start, re.MULTILINE)
        if end is None:
            raise Fault("is not a PCD file, or is cut off: its header has no DATA line")
        file.seek(end.end())
        lines = start[: end.end()].decode("utf-8-sig", "replace").splitlines()
        entries = {words[0]: words[1:] for words in map(str.split, lines) if words and words[0].isalpha()}
        entries.pop("VERSION", None)  # pypcd4 refuses the old versions, which differ only by lacking entries
        entries = {"COUNT": ["1"] * len(entries["FIELDS"]), "WIDTH": entries["POINTS"]} | entries
        if sum(map(int, entries["COUNT"])) > _MOST_FIELDS:
            raise Fault(f"claims more than {_MOST_FIELDS} values for each point")
        metadata = MetaData.parse_header([" ".join([key, *values]) for key, values in entries.items()])
        if not metadata.points:
            return []
        table = _table(metadata, file.read())

    # Fields of several values, such as histograms, are left out: pypcd4 scrambles them in compressed files.
    single = [name for name, count in zip(metadata.fields, metadata.count, strict=True) if count == 1]
    columns = {name: table[name] for name in single if not name.startswith(_PADDING)}
    for name in "rgb", "rgba":
        if name in columns and columns[name].itemsize == 4:
            columns |= _unpacked(columns.pop(name))
    shape = from_named(columns)
    offset = recorded_offset(start[: end.end()])
    return [replace(shape, points=shape.points + offset) if offset.any() else shape]


def write(shape: Shape, path: Path) -> None:
    """Coordinates are float32, because PCL and Open3D read no other."""
    from pypcd4 import PointCloud

    note = offset_note(shape, path)
    columns = to_columns(replace(shape, points=shape.points - recorded_offset(note)))
    if COLORS[0] in columns:
        red, green, blue = (columns.pop(name).astype(np.uint32) for name in COLORS)
        columns["rgb"] = red << 16 | green << 8 | blue
    for name, column in columns.items():
        if name in COORDINATES + NORMALS or column.dtype == np.float16:
            columns[name] = column.astype(np.float32)
    names = [_NORMAL_NAMES.get(name, name) for name in columns]
    cloud = PointCloud.from_points(list(columns.values()), names, [column.dtype for column in columns.values()])
    with path.open("wb") as file:
        file.write(b"# .PCD v0.7 - " + note + b"\n")
        cloud.save(file)


def _table(metadata: Any, data: bytes) -> np.ndarray:
    from pypcd4 import Encoding, PointCloud

    dtype = metadata.build_dtype()
    if metadata.data == Encoding.ASCII:
        # pypcd4 splits rows at single spaces only. Wide types keep every digit, and colours in either spelling.
        wide = [(name, "f8" if name in (*COORDINATES, "rgb", "rgba") else dtype[name]) for name in dtype.names]
        check_count(metadata.points, data.strip().count(b"\n") + bool(data.strip()))
        table = np.loadtxt(BytesIO(data), wide, ndmin=1)
        if len(table) != metadata.points:
            raise Fault(f"holds {len(table):,} rows, but its header promises {metadata.points:,}")
        for name in {"rgb", "rgba"} & set(dtype.names):
            table[name] = _color_word(table[name])
        return table.astype([(name, "u4" if name in ("rgb", "rgba") else kind) for name, kind in wide])
    room = len(data)
    if metadata.data != Encoding.BINARY:
        packed, room = struct.unpack_from("<II", data)
        if len(data) - 8 < packed or room > _LZF_BEST_RATIO * packed:
            raise Fault("is cut off or damaged: its compressed data is shorter than its header says")
    check_count(metadata.points, room // dtype.itemsize)
    # The header's names for padding must stay as they are, so the data alone is taken from this reading.
    header = re.sub(re.escape(_PADDING) + r"\w+", "_", metadata.compose_header()).encode()
    table = PointCloud.from_fileobj(BytesIO(header + data)).pc_data  # type: ignore[arg-type]
    return table.view(dtype)


def _color_word(values: np.ndarray) -> np.ndarray:
    """Text gives a packed colour as a whole number, or as the float32 with the same bits."""
    is_whole = (values == np.floor(values)) & (values >= 0) & (values < 2**32)
    return np.where(is_whole, values, values.astype(np.float32).view(np.uint32))


def _unpacked(words: np.ndarray) -> dict[str, np.ndarray]:
    words = words.view(np.uint32)
    return {name: (words >> shift).astype(np.uint8) for name, shift in zip(COLORS, (16, 8, 0), strict=True)}
