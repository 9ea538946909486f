"""Wavefront OBJ, through trimesh."""

import re
from dataclasses import replace
from io import StringIO
from pathlib import Path

import numpy as np

from remend.geometry.shape import UNTEXTURED, Shape
from remend.io.checks import Fault
from remend.io.merging import merged
from remend.io.meshes import from_trimesh
from remend.io.parts import welded
from remend.io.textures import image_type

_LISTS = ("v", "vt", "vn")  # in the order that a face's corner refers to them


def read(path: Path) -> list[Shape]:
    """One shape for each object, or for each group if the file names no objects."""
    from trimesh.exchange.obj import load_obj
    from trimesh.resolvers import FilePathResolver

    text = _tidied(path.read_text(encoding="utf-8-sig", errors="replace"))
    _check_whole(text)
    by_object = "\no " in text
    loaded = load_obj(StringIO(text), FilePathResolver(str(path)), split_objects=by_object, split_groups=not by_object)
    if "geometry" not in loaded:
        return [from_trimesh(loaded)]

    objects: dict[str, list[Shape]] = {}
    for name, fields in reversed(loaded["geometry"].items()):
        material = getattr(getattr(fields["visual"], "material", None), "name", None)
        objects.setdefault(name.removesuffix(f"_{material}"), []).append(from_trimesh(fields))
    shapes = [replace(merged(parts), part=name) for name, parts in objects.items()]
    if sum(len(shape.points) for shape in shapes) > text.count("\nv "):
        shapes = [welded(shape) for shape in shapes]  # trimesh has cut them along the seams of textures and normals
    if shapes and "\nmtllib " in text and "\nvt " in text and not any(shape.texture for shape in shapes):
        shapes[0] = replace(
            shapes[0], notices=(f"{path}: found no texture for it; its .mtl or picture may be missing.",)
        )
    return shapes


def write(shape: Shape, path: Path) -> None:
    """Colours follow each point's coordinates. A texture goes beside the file, with its .mtl."""
    rows = shape.points if shape.colors is None else np.column_stack([shape.points, shape.colors / 255])
    with path.open("w", encoding="utf-8") as file:
        if shape.texture:
            file.write(f"mtllib {_write_materials(shape.texture.images, path).name}\n")
        np.savetxt(file, rows, "v" + " %s" * 3 + " %.6f" * (rows.shape[1] - 3))
        if shape.normals is not None:
            np.savetxt(file, shape.normals, "vn %.9g %.9g %.9g")
        if shape.faces is None:
            return
        references = [shape.faces + 1] * (1 if shape.normals is None else 2)
        if not shape.texture:
            corner = " " + "//".join(["%d"] * len(references))
            np.savetxt(file, np.stack(references, axis=2).reshape(len(shape.faces), -1), "f" + corner * 3)
            return
        np.savetxt(file, shape.texture.uv.reshape(-1, 2), "vt %.9g %.9g")
        references.insert(1, np.arange(shape.faces.size).reshape(-1, 3) + 1)
        rows, corner = (
            np.stack(references, axis=2).reshape(len(shape.faces), -1),
            " " + "/".join(["%d"] * len(references)),
        )
        for number in np.unique(shape.texture.image_of_face):
            file.write(f"usemtl {'plain' if number == UNTEXTURED else f'picture{number}'}\n")
            np.savetxt(file, rows[shape.texture.image_of_face == number], "f" + corner * 3)


def _write_materials(images: tuple[bytes, ...], path: Path) -> Path:
    stem = re.sub(r"\s", "_", path.name)  # OBJ cannot quote a name
    lines = ["newmtl plain", "Kd 0.8 0.8 0.8"]
    for number, image in enumerate(images):
        picture = path.with_name(f"{stem}.{number}.{image_type(image)}")
        picture.write_bytes(image)
        lines += [f"newmtl picture{number}", "Kd 1 1 1", f"map_Kd {picture.name}"]
    materials = path.with_name(f"{stem}.mtl")
    materials.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return materials


def _tidied(text: str) -> str:
    """Spell out the legal forms that trimesh passes over or misreads: tabs, indents, comments, relative indices."""
    text = "\n" + text.replace("\t", " ")
    text = re.sub(r"\n +", "\n", text)
    text = re.sub(r"\n#.*", "", text)
    if " #" in text:
        text = re.sub(r"(\n(?:v[tn]?|f) [^#\n]*)#.*", r"\1", text)
    if not re.search(r"\nf [^-\n]*-", text):
        return text
    counts, lines = dict.fromkeys(_LISTS, 0), text.replace("\\\n", "").split("\n")
    for number, line in enumerate(lines):
        kind, _, corners = line.partition(" ")
        if kind in counts:
            counts[kind] += 1
        elif kind == "f":
            lines[number] = "f " + " ".join(_absolute(corner, counts) for corner in corners.split())
    return "\n".join(lines)


def _absolute(corner: str, counts: dict[str, int]) -> str:
    """A negative index counts back from the lines so far, not from the end of the file."""
    indices = corner.split("/")
    for place, (index, kind) in enumerate(zip(indices, _LISTS, strict=False)):
        if index.startswith("-"):
            if -int(index) > counts[kind]:
                raise Fault("has faces that refer to points which it does not hold")
            indices[place] = str(counts[kind] + 1 + int(index))
    return "/".join(indices)


def _check_whole(text: str) -> None:
    """OBJ has no counts, so a cut shows only as an unfinished last line, or as faces that never come."""
    if "\nv " not in text:
        raise Fault("holds no points, or is not an OBJ file in UTF-8")
    kind, *values = text[text.rfind("\n") + 1 :].split() or [""]
    if kind == "f":
        finished = len(values) >= 3 and len({corner.rstrip("/").count("/") for corner in values}) == 1
    else:
        finished = kind not in _LISTS or len(values) >= (2 if kind == "vt" else 3)
    if not finished:
        raise Fault("is cut off in its last line")
    if "\nvt " in text and "\nf " not in text:
        raise Fault("is cut off: it has texture coordinates but no faces")
    if re.search(r"\nf (?:[^\n]* )?0[ /\n]", text):
        raise Fault("has faces that count their points from 0, but OBJ counts from 1")
