"""PLY. trimesh reads it; we write it, because trimesh rounds coordinates to float32."""

import re
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from remend.geometry.shape import UNTEXTURED, Shape, Texture
from remend.io.checks import Fault, check_count, color_bytes, standardised
from remend.io.columns import COLORS, COORDINATES, NORMALS, attribute_columns, from_named, to_columns
from remend.io.merging import GREY, padding
from remend.io.meshes import triangles
from remend.io.textures import encoded

_LONGEST_HEADER = 1 << 16  # bytes
_TYPES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint", "f4": "float"}
_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3)])
_UV_NAMES = [("texture_u", "texture_v"), ("s", "t"), ("u", "v")]
_WRONG_LENGTH = (
    "is not as long as its header says: it is cut off or damaged, or it mixes triangles with other polygons in "
    "binary form (then export it with triangles only)"
)


def read(path: Path) -> list[Shape]:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file:
        header, pictures = _header(file)
        counts = {words[1]: int(words[2]) for words in map(str.split, header) if words[0] == "element"}
        for name, count in counts.items():
            check_count(count, path.stat().st_size, "points" if name == "vertex" else f"{name} records")
        if not counts.get("vertex"):
            return []
        try:
            fields = load_ply(_tidied(header, file, sum(counts.values())), fix_texture=False, skip_materials=True)
        except ValueError as error:
            if "unexpected length" in str(error):
                raise Fault(_WRONG_LENGTH) from error
            raise
    elements = fields["metadata"]["_ply_raw"]
    if counts.get("face") and "face" not in elements:
        raise Fault("is cut off: its faces are missing")
    if counts.get("tristrips"):
        raise Fault("stores its faces as triangle strips; export it with plain triangles")
    shape = from_named({name: values for name, values in _properties(elements["vertex"]).items() if values.ndim == 1})
    if "alpha" in shape.attributes and (shape.attributes["alpha"] == 255).all():
        shape = replace(shape, attributes={key: values for key, values in shape.attributes.items() if key != "alpha"})
    if not counts.get("face"):
        return [shape]
    of_faces = _properties(elements["face"])
    shape = replace(shape, faces=triangles(np.asarray(fields["faces"])))
    if shape.colors is None and fields.get("face_colors") is not None:
        shape = _with_face_colors(standardised(shape), color_bytes(fields["face_colors"]))
    return [_with_texture(standardised(shape), of_faces, path, pictures) if pictures else shape]


def write(shape: Shape, path: Path) -> None:
    write_group([shape], [None], path)


def write_group(shapes: Sequence[Shape], poses: Sequence[np.ndarray | None], path: Path) -> None:
    """Write posed shapes as one binary file with float64 coordinates, holding only one moved copy at a time."""
    vertex = _vertex_type(shapes)
    face_count = sum(len(shape.faces) for shape in shapes if shape.faces is not None)
    header = ["ply", "format binary_little_endian 1.0", "comment Written by remend"]
    header.append(f"element vertex {sum(len(shape.points) for shape in shapes)}")
    header += [f"property {_TYPES.get(vertex[name].str[1:], 'double')} {name}" for name in vertex.names or ()]
    if face_count:
        header += [f"element face {face_count}", "property list uchar int vertex_indices"]
    with path.open("wb") as file:
        file.write("\n".join([*header, "end_header", ""]).encode())
        for shape, pose in zip(shapes, poses, strict=True):
            columns = to_columns(shape if pose is None else shape.moved(pose))
            rows = np.empty(len(shape.points), vertex)
            for name in vertex.names or ():
                rows[name] = columns.get(
                    name, GREY if name in COLORS else 0 if name in NORMALS else padding(vertex[name])
                )
            file.write(rows.data)
        start = 0
        for shape in shapes:
            if shape.faces is not None:
                rows = np.empty(len(shape.faces), _FACE)
                rows["count"], rows["corners"] = 3, shape.faces + start
                file.write(rows.data)
            start += len(shape.points)


def _vertex_type(shapes: Sequence[Shape]) -> np.dtype:
    types: dict[str, np.dtype] = dict.fromkeys(COORDINATES, np.dtype("f8"))
    if any(shape.normals is not None for shape in shapes):
        types |= dict.fromkeys(NORMALS, np.dtype("f4"))
    if any(shape.colors is not None or shape.texture for shape in shapes):
        types |= dict.fromkeys(COLORS, np.dtype("u1"))
    for shape in shapes:
        for name, column in attribute_columns(shape).items():
            fits_int = column.dtype.kind in "iu" and column.itemsize == 8 and np.abs(column).max() < 2**31
            dtype = np.dtype("i4") if fits_int else column.dtype
            types[name] = np.promote_types(types.get(name, dtype), dtype)
    return np.dtype(
        [(name, "<" + (dtype.str[1:] if dtype.str[1:] in _TYPES else "f8")) for name, dtype in types.items()]
    )


def _header(file: BinaryIO) -> tuple[list[str], list[str]]:
    """The header's declarations, and the pictures that its comments name. Leaves `file` at the data."""
    start = file.read(_LONGEST_HEADER)
    end = re.search(rb"^end_header[ \t]*\r?\n", start, re.MULTILINE)
    lines = [line.strip() for line in start[: end and end.end()].decode("utf-8-sig", "replace").splitlines()]
    if not lines or lines[0].lower() != "ply":
        raise Fault("is not a PLY file: it does not begin with the word ply")
    if end is None:
        raise Fault("is cut off or damaged: its header has no end")
    file.seek(end.end())
    pictures = [found[1] for line in lines if (found := re.match(r"(?i)comment\s+TextureFile\s+(.+)", line))]
    return ["ply", *(line for line in lines if re.match(r"(format|element|property)\s|end_header", line))], pictures


def _tidied(header: list[str], file: BinaryIO, row_count: int) -> Any:
    """The file as trimesh needs it: no comments, which it may fail to decode, and no blank or missing text rows."""
    if "ascii" not in header[1]:
        return _WithHeader(header, file)
    rows = [row for row in file if not row.isspace()]
    check_count(row_count, len(rows), "rows")
    if len(rows) > row_count:
        raise Fault(f"holds {len(rows):,} rows, but its header promises {row_count:,}")
    if not rows[-1].endswith(b"\n") and len(rows[-1].split()) < min(len(row.split()) for row in rows[-9:-1] or rows):
        raise Fault("is cut off in its last row")
    # Text may hold more digits than its declared type does, as survey coordinates often do.
    header = [re.sub(r"^property\s+float(32)?\s+([xyz])$", r"property double \2", line) for line in header]
    return _WithHeader(header, BytesIO(b"".join(rows)))


class _WithHeader:
    """A file at its data, whose `readline` gives other header lines. It saves copying the data."""

    def __init__(self, header: list[str], file: BinaryIO) -> None:
        self.readline = iter([line.encode() for line in header]).__next__
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


def _properties(element: dict[str, Any]) -> dict[str, np.ndarray]:
    """An element's values, (count,) for a number and (count, k) for a list, whichever way trimesh read them."""
    found = {}
    for name, kind in element["properties"].items():
        is_list, data = "," in kind, element["data"]
        if isinstance(data, dict):
            if name not in data or (data[name].dtype == object and not is_list):
                raise Fault(f"is damaged: some of its rows lack the value {name}")
            found[name] = data[name] if is_list else data[name].reshape(-1)
        else:
            if is_list and (data[name]["f0"] != data[name]["f0"][0]).any():
                raise Fault(_WRONG_LENGTH)
            found[name] = data[name]["f1"] if is_list else data[name]
        if found[name].dtype == object:
            del found[name]
    return found


def _with_face_colors(shape: Shape, face_colors: np.ndarray) -> Shape:
    if shape.faces is None or len(face_colors) != len(shape.faces):
        return shape
    colors = np.full((len(shape.points), 3), GREY, np.uint8)
    colors[shape.faces] = face_colors[:, None]
    return replace(shape, colors=colors)


def _with_texture(shape: Shape, of_faces: dict[str, np.ndarray], path: Path, pictures: list[str]) -> Shape:
    from PIL import Image
    from trimesh.resolvers import FilePathResolver

    names = next((pair for pair in _UV_NAMES if all(name in shape.attributes for name in pair)), None)
    if "texcoord" in of_faces:
        uv = triangles(of_faces["texcoord"].reshape(len(of_faces["texcoord"]), -1, 2))
    elif names:
        uv = np.column_stack([shape.attributes[name] for name in names])[shape.faces]
    else:
        return shape
    try:
        images = tuple(encoded(Image.open(BytesIO(FilePathResolver(str(path)).get(name)))) for name in pictures)
    except (OSError, ValueError):
        return replace(shape, notices=(f"{path}: its texture ({', '.join(pictures)}) is missing or unreadable.",))
    numbers = of_faces.get("texnumber", np.zeros(1, int))
    numbers = np.repeat(
        np.where((numbers >= 0) & (numbers < len(images)), numbers, UNTEXTURED), len(uv) // len(numbers)
    )
    return replace(shape, texture=Texture(uv.astype(np.float32), images, numbers.astype(np.int16)))
