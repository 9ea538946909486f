"""PLY. trimesh reads text and ply_binary the rest. We write it, because trimesh rounds coordinates to float32."""

import re
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np

from remend.geometry.shape import UNTEXTURED, Shape, Texture
from remend.io.checks import Fault, check_count, color_bytes, standardised
from remend.io.columns import COLORS, COORDINATES, NORMALS, attribute_columns, from_named, to_columns
from remend.io.formats.ply_binary import TYPE_NAMES, Block, read_elements
from remend.io.merging import GREY, padding
from remend.io.meshes import triangles
from remend.io.textures import picture_beside

_LONGEST_HEADER = 1 << 16  # bytes
_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3)])
_UV_NAMES = [("texture_u", "texture_v"), ("s", "t"), ("u", "v")]
_CORNER_NAMES = ("vertex_indices", "vertex_index")


def read(path: Path) -> list[Shape]:
    with path.open("rb", buffering=0) as file:
        header, pictures = _header(file)
        counts = {words[1]: int(words[2]) for words in map(str.split, header) if words[0] == "element"}
        for name, count in counts.items():
            check_count(count, path.stat().st_size, "points" if name == "vertex" else f"{name} records")
        if not counts.get("vertex"):
            return []
        if counts.get("tristrips"):
            raise Fault("stores its faces as triangle strips; export it with plain triangles")
        if "ascii" in header[1]:
            elements = _text_elements(header, file.read(), sum(counts.values()))
        else:
            elements = read_elements(header, file.read())
    if len(elements["vertex"]) > 1:
        raise Fault("gives its points lists of varying length; export it without them")
    shape = from_named({name: values for name, values in elements["vertex"][0].items() if values.ndim == 1})
    if "alpha" in shape.attributes and (shape.attributes["alpha"] == 255).all():
        shape = replace(shape, attributes={key: values for key, values in shape.attributes.items() if key != "alpha"})
    if not counts.get("face"):
        return [shape]
    of_triangles = _of_triangles(elements["face"])
    shape = replace(shape, faces=of_triangles["corners"])
    if shape.colors is None and all(name in of_triangles for name in COLORS):
        shape = _with_face_colors(standardised(shape), np.column_stack([of_triangles[name] for name in COLORS]))
    return [_with_texture(standardised(shape), of_triangles, path, pictures) if pictures else shape]


def write(shape: Shape, path: Path) -> None:
    write_group([shape], [None], path)


def write_group(shapes: Sequence[Shape], poses: Sequence[np.ndarray | None], path: Path) -> None:
    """Write posed shapes as one binary file with float64 coordinates, holding only one moved copy at a time."""
    vertex = _vertex_type(shapes)
    face_count = sum(len(shape.faces) for shape in shapes if shape.faces is not None)
    header = ["ply", "format binary_little_endian 1.0", "comment Written by remend"]
    header.append(f"element vertex {sum(len(shape.points) for shape in shapes)}")
    header += [f"property {TYPE_NAMES[vertex[name].str[1:]]} {name}" for name in vertex.names or ()]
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
        [(name, "<" + (dtype.str[1:] if dtype.str[1:] in TYPE_NAMES else "f8")) for name, dtype in types.items()]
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


def _text_elements(header: list[str], text: bytes, row_count: int) -> dict[str, list[Block]]:
    """trimesh needs the file without comments, which it may fail to decode, and without blank or missing rows."""
    from trimesh.exchange.ply import load_ply

    rows = [row for row in text.splitlines(keepends=True) if not row.isspace()]
    check_count(row_count, len(rows), "rows")
    if len(rows) > row_count:
        raise Fault(f"holds {len(rows):,} rows, but its header promises {row_count:,}")
    if not rows[-1].endswith(b"\n") and len(rows[-1].split()) < min(len(row.split()) for row in rows[-9:-1] or rows):
        raise Fault("is cut off in its last row")
    # Text may hold more digits than its declared type does, as survey coordinates often do.
    header = [re.sub(r"^property\s+float(32)?\s+([xyz])$", r"property double \2", line) for line in header]
    tidied = BytesIO(b"".join(["\n".join([*header, ""]).encode(), *rows]))
    del rows, text
    raw = load_ply(tidied, fix_texture=False, skip_materials=True)["metadata"]["_ply_raw"]
    return {name: _blocks(name, raw[name]) for name in ("vertex", "face") if raw.get(name, {}).get("length")}


def _blocks(element: str, raw: dict[str, dict]) -> list[Block]:
    """An element as trimesh read it. Faces are sorted by their number of corners; other uneven lists are left out."""
    columns = {}
    for name, kind in raw["properties"].items():
        is_list = "," in kind
        if name not in raw["data"] or (raw["data"][name].dtype.hasobject and not is_list):
            raise Fault(f"is damaged: some of its rows lack the value {name}")
        columns[name] = raw["data"][name] if is_list else raw["data"][name].reshape(-1)
    uneven = [name for name, values in columns.items() if values.dtype.hasobject]
    if element != "face" or not uneven:
        return [{name: values for name, values in columns.items() if name not in uneven}]
    lengths = np.column_stack([list(map(len, columns[name])) for name in uneven])
    return [
        {name: np.stack(values[(lengths == kind).all(axis=1)]) for name, values in columns.items()}
        for kind in np.unique(lengths, axis=0)
    ]


def _of_triangles(blocks: list[Block]) -> Block:
    """The faces' "corners", "texcoord" and plain numbers, with a row for each triangle that they are cut into."""
    cut = []
    for block in blocks:
        polygons = next((block[name] for name in _CORNER_NAMES if name in block), None)
        if polygons is None:
            raise Fault(f"has faces without the list {_CORNER_NAMES[0]}")
        if polygons.ndim == 2 and (fan := polygons.shape[1] - 2) > 0:
            numbers = {name: values.repeat(fan) for name, values in block.items() if values.ndim == 1}
            cut.append(numbers | {"corners": triangles(polygons)})
            if "texcoord" in block:  # MeshLab leaves it empty on a face without a picture
                uv = block["texcoord"] if block["texcoord"].size else np.zeros((len(polygons), 2 * polygons.shape[1]))
                cut[-1]["texcoord"] = triangles(uv.reshape(len(polygons), -1, 2))
    if len(cut) > 1:
        return {name: np.concatenate([block[name] for block in cut]) for name in cut[0]}
    return cut[0] if cut else {"corners": np.empty((0, 3), int)}


def _with_face_colors(shape: Shape, face_colors: np.ndarray) -> Shape:
    colors = np.full((len(shape.points), 3), GREY, np.uint8)
    colors[shape.faces] = color_bytes(face_colors)[:, None]
    return replace(shape, colors=colors)


def _with_texture(shape: Shape, of_triangles: Block, path: Path, pictures: list[str]) -> Shape:
    names = next((pair for pair in _UV_NAMES if all(name in shape.attributes for name in pair)), None)
    if "texcoord" in of_triangles:
        uv = of_triangles["texcoord"]
    elif names and shape.faces is not None:
        uv = np.column_stack([shape.attributes[name] for name in names])[shape.faces]
    else:
        return shape
    try:
        images = tuple(picture_beside(path, name) for name in pictures)
    except OSError, ValueError:
        return replace(shape, notices=(f"{path}: its texture ({', '.join(pictures)}) is missing or unreadable.",))
    numbers = of_triangles.get("texnumber", np.zeros(len(uv), int))
    numbers = np.where((numbers >= 0) & (numbers < len(images)), numbers, UNTEXTURED)
    return replace(shape, texture=Texture(uv.astype(np.float32), images, numbers.astype(np.int16)))
