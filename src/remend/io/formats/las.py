"""LAS and LAZ, through laspy."""

import struct
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import laspy
import numpy as np

from remend.geometry.shape import Shape
from remend.io.checks import Fault, check_count
from remend.io.columns import COLORS, NORMALS, attribute_columns, roles
from remend.io.textures import point_colors

_CHUNK = 2_000_000  # points: a compressed file that claims too many fails before more than this is allocated
_BLOCK = 16_384  # points converted at a time, so that their records stay in the processor's cache
_DEEP_COLORS = {f"{name}_16bit": name for name in COLORS}
_WITH_COLORS = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}  # point formats, and their kin with colour
_COUNTS = struct.Struct("<96xII")  # where the points begin, and the number of variable-length records
_RECORD_HEADER = 54  # bytes
_REBUILT_RECORDS = ("copc", "laszip encoded")
_STEPS = 2**30  # of the coordinate grid, that may lie between its offset and a point
_FINEST_STEP = 1e-9  # a nanometre, even if the unit is the metre
_ON_GRID = 1e-3  # steps: what float64 rounding leaves of survey coordinates


def read(path: Path) -> list[Shape]:
    size = path.stat().st_size
    _check_counts(path, size)
    with laspy.open(path, read_evlrs=False) as reader:
        header = reader.header
        if header.number_of_evlrs * _RECORD_HEADER > max(size - header.start_of_first_evlr, 0):
            raise Fault("is cut off or damaged: the records that should follow its points are missing")
        room = (size - header.offset_to_point_data) // header.point_format.size
        check_count(header.point_count, None if header.are_points_compressed else room)
        if not header.point_count:
            return []
        chunks = reader.chunk_iterator(_CHUNK if header.are_points_compressed else header.point_count)
        arrays = [chunk.array for chunk in chunks]
        reader.read_evlrs()
    records = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    del arrays
    check_count(header.point_count, len(records))

    points, colors, is_deep = _points_and_colors(records, header)
    names = {name: name for name in header.point_format.dimension_names if name not in ("X", "Y", "Z", *COLORS)}
    attributes = _Dimensions(records, header, names | (_DEEP_COLORS if is_deep else {}))
    named, normals = roles(list(names)), None
    if all(role in named for role in NORMALS):
        normals = np.column_stack([attributes[named[role]] for role in NORMALS])
        attributes.names = {key: name for key, name in attributes.names.items() if key not in map(named.get, NORMALS)}
    return [Shape(points, normals, None, colors, attributes=attributes, las_header=header)]


def write(shape: Shape, path: Path) -> None:
    """Keeps the point format and coordinate system of a shape that came from LAS. Other values are extra bytes."""
    colors, columns = point_colors(shape), attribute_columns(shape)
    deep = {name: columns.pop(key) for key, name in _DEEP_COLORS.items() if key in columns}
    if shape.normals is not None:
        columns |= zip(("NormalX", "NormalY", "NormalZ"), shape.normals.astype(np.float32).T, strict=True)
    header = _header(shape, colors is not None)
    standard = {dimension.name: dimension for dimension in header.point_format.dimensions}
    columns = {
        name if name not in standard or _fits(column, standard[name]) else f"{name}_extra": column
        for name, column in columns.items()
    }
    for name in [name for name in columns if name not in standard]:
        if len(name) > 32:
            raise Fault(f"cannot hold the attribute {name!r}, whose name is longer than 32 characters")
        header.add_extra_dim(laspy.ExtraBytesParams(name, np.promote_types(columns[name].dtype, np.uint8)))

    survey = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(shape.points), header=header))
    survey.x, survey.y, survey.z = shape.points.T
    for name, column in columns.items():
        survey[name] = column.astype(standard[name].dtype or np.uint8) if name in standard else column
    if colors is not None:
        for name, channel in zip(COLORS, colors.T, strict=True):
            widened = channel * np.uint16(257)
            survey[name] = np.where(deep[name] >> 8 == channel, deep[name], widened) if name in deep else widened
    survey.write(path)


class _Dimensions(Mapping[str, np.ndarray]):
    """The values in LAS records, unpacked when asked for: most are bit fields that few callers want."""

    def __init__(self, records: np.ndarray, header: Any, names: dict[str, str]) -> None:
        self.records, self.header, self.names = records, header, names

    def __getitem__(self, name: str) -> np.ndarray:
        return np.asarray(laspy.PackedPointRecord(self.records, self.header.point_format)[self.names[name]])

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def _check_counts(path: Path, size: int) -> None:
    """laspy trusts these two numbers, and would read or loop for as long as they say."""
    with path.open("rb") as file:
        start = file.read(_COUNTS.size)
    if not start.startswith(b"LASF"):
        raise Fault("is not a LAS file: it does not begin with LASF")
    first_point, record_count = _COUNTS.unpack(start) if len(start) == _COUNTS.size else (size + 1, 0)
    if first_point > size or record_count * _RECORD_HEADER > first_point:
        raise Fault("is cut off or damaged in its header")


def _points_and_colors(records: np.ndarray, header: Any) -> tuple[np.ndarray, np.ndarray | None, bool]:
    """(points, colours, whether the colours use all 16 bits). Many writers store 8-bit colours unscaled."""
    has_colors = COLORS[0] in header.point_format.dimension_names
    points, colors = np.empty((len(records), 3)), np.empty((len(records) * has_colors, 3), np.uint16)
    for start in range(0, len(records), _BLOCK):
        span = slice(start, start + _BLOCK)
        for axis, name in enumerate("XYZ"):
            points[span, axis] = records[name][span] * header.scales[axis] + header.offsets[axis]
            if has_colors:
                colors[span, axis] = records[COLORS[axis]][span]
    brightest = colors.max(initial=0)
    if brightest > 255:
        colors >>= 8
    return points, colors.astype(np.uint8) if brightest else None, bool(brightest > 255)


def _header(shape: Shape, has_colors: bool) -> Any:
    source = shape.las_header or laspy.LasHeader(version="1.4", point_format=6)
    point_format = source.point_format.id
    header = laspy.LasHeader(
        version=max(str(source.version), "1.2"),
        point_format=_WITH_COLORS.get(point_format, point_format) if has_colors else point_format,
    )
    header.global_encoding, header.file_source_id = deepcopy(source.global_encoding), source.file_source_id
    header.generating_software = "remend"
    header.vlrs = [
        deepcopy(record)
        for record in source.vlrs
        if record.user_id not in _REBUILT_RECORDS and not isinstance(record, laspy.vlrs.known.ExtraBytesVlr)
    ]
    if source.evlrs:
        header.evlrs = laspy.vlrs.vlrlist.VLRList(
            record for record in source.evlrs if record.user_id not in _REBUILT_RECORDS
        )
    header.scales, header.offsets = _grid(shape)
    return header


def _grid(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """(scales, offsets): the source's while the points still lie on its grid, or else the finest that spans them."""
    if source := shape.las_header:
        steps = (shape.points - source.offsets) / source.scales
        if np.abs(steps).max() < 2**31 - 1 and np.abs(steps - np.rint(steps)).max() < _ON_GRID:
            return source.scales, source.offsets
    offsets = np.rint(shape.bounds.mean(axis=0))
    reach = max(np.abs(shape.bounds - offsets).max(), _FINEST_STEP * _STEPS)
    return np.full(3, 10.0 ** np.ceil(np.log10(reach / _STEPS))), offsets


def _fits(column: np.ndarray, dimension: Any) -> bool:
    """Whether a standard dimension can hold these values exactly."""
    if dimension.kind == laspy.DimensionKind.FloatingPoint:
        return True
    return bool(((column >= dimension.min) & (column <= dimension.max) & (column % 1 == 0)).all())
