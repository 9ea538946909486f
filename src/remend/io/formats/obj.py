"""Wavefront OBJ. obj_lines reads its geometry."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from remend.geometry.shape import UNTEXTURED, Shape, Texture
from remend.io.checks import Fault, color_bytes
from remend.io.formats.obj_lines import ABSENT, ObjLines
from remend.io.merging import GREY
from remend.io.textures import file_beside, image_type, picture_beside

_UNUSED_POINTS = 0.001  # a file that stops short leaves a larger share of its points without a face
_MATERIAL_LINE = re.compile(
    r"^[ \t]*(?:newmtl[ \t]+(?P<material>.+?)"
    r"|map_Kd(?:[ \t]+-\w+(?:[ \t]+(?:[-+.\d]+|on|off))+)*[ \t]+(?P<picture>.+?))[ \t\r]*$",  # options may come first
    re.MULTILINE | re.IGNORECASE,
)


def read(path: Path) -> list[Shape]:
    """One shape for each object, or for each group if the file names no objects."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = ObjLines(file)
    if not lines.counts["v"]:
        raise Fault("holds no points, or is not an OBJ file in UTF-8")
    normals, uv = lines.rows("vn"), np.nan_to_num(lines.rows("vt")).astype(np.float32)
    cloud, sections = _cloud(lines.rows("v"), normals), dict(lines.sections())
    if not sections:
        if len(uv):
            raise Fault("is cut off: it has texture coordinates but no faces")
        doubt = f"{path} has no faces and stops in the middle of a line, so it may be cut off."
        return [cloud if lines.ends_a_line else replace(cloud, notices=(doubt,))]
    if not lines.ends_a_line:
        _check_all_used(len(cloud.points), sections.values())

    by_object = any(name for name, _, _ in sections)
    parts: dict[str | None, list[tuple[str | None, np.ndarray]]] = {}
    for (name, group, material), corners in sections.items():
        parts.setdefault(name if by_object else group, []).append((material, corners))
    pictures, shapes = _pictures(path, lines.libraries) if lines.libraries and len(uv) else {}, []
    for part, found in parts.items():
        materials, blocks = [material for material, _ in found], [corners for _, corners in found]
        shape = _surface(cloud, np.concatenate(blocks), normals, whole=len(parts) == 1)
        shapes.append(replace(shape, part=part, texture=_texture(list(map(pictures.get, materials)), blocks, uv)))
    if lines.libraries and len(uv) and not (pictures and all(pictures.values())):
        notice = f"{path}: found no texture for some or all of it; its .mtl or a picture may be missing."
        shapes[0] = replace(shapes[0], notices=(notice,))
    return shapes


def _check_all_used(point_count: int, sections: Iterable[np.ndarray]) -> None:
    is_used = np.zeros(point_count, bool)
    for corners in sections:
        is_used[corners[..., 0]] = True
    if (~is_used).mean() > _UNUSED_POINTS:
        raise Fault(f"is cut off: it stops in the middle of a line, with no face for {(~is_used).sum():,} points")


def _cloud(rows: np.ndarray, normals: np.ndarray) -> Shape:
    """Three more numbers after a point's coordinates are its colour."""
    is_colored, colors = ~np.isnan(rows[:, 5]), None
    if is_colored.any():
        colors = np.full((len(rows), 3), GREY, np.uint8)
        colors[is_colored] = color_bytes(rows[is_colored, 3:])
    return Shape(rows[:, :3].copy(), normals if len(normals) == len(rows) else None, colors=colors)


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


def _surface(cloud: Shape, corners: np.ndarray, normals: np.ndarray, *, whole: bool) -> Shape:
    """The triangles `corners` on the file's points: all of them if `whole`, and else those that it uses."""
    faces = np.ascontiguousarray(corners[..., 0])
    if whole:
        shape = replace(cloud, faces=faces)
    else:
        used, renumbered = np.unique(faces, return_inverse=True)
        faces = renumbered.reshape(-1, 3).astype(np.int32)
        shape = cloud.with_points(used, faces)
    of_corners = corners[..., 2]
    if (of_corners == ABSENT).all():
        return shape
    if of_corners.min() == ABSENT or of_corners.max() >= len(normals):
        return replace(shape, normals=None)
    of_points = np.zeros(len(shape.points), np.int32)
    of_points[faces] = of_corners
    others = of_points[faces] != of_corners
    is_smooth = np.array_equal(normals[of_points[faces[others]]], normals[of_corners[others]])
    return replace(shape, normals=normals[of_points] if is_smooth else None)  # a point holds only one normal


def _texture(pictures: list[bytes | None], sections: list[np.ndarray], uv: np.ndarray) -> Texture | None:
    """From each section's picture and (m, 3, 3) corners."""
    images = tuple(dict.fromkeys(filter(None, pictures)))
    if not images or not len(uv):
        return None
    numbers = np.array([images.index(picture) if picture else UNTEXTURED for picture in pictures], np.int16)
    image_of_face = numbers.repeat(list(map(len, sections)))
    rows = np.concatenate([corners[..., 1] for corners in sections])
    image_of_face[((rows == ABSENT) | (rows >= len(uv))).any(axis=1)] = UNTEXTURED
    return Texture(uv.take(rows, axis=0, mode="clip"), images, image_of_face)


def _pictures(path: Path, libraries: list[str]) -> dict[str | None, bytes | None]:
    """The picture of each material that names one, or None if it is missing."""

    @cache
    def picture(name: str) -> bytes | None:
        with suppress(OSError, ValueError):
            return picture_beside(path, name)
        return None

    pictures, material = {}, None
    for library in libraries:
        with suppress(OSError, ValueError):
            for found in _MATERIAL_LINE.finditer(file_beside(path, library).decode("utf-8-sig", "replace")):
                material = found["material"] or material
                if found["picture"]:
                    pictures[material] = picture(found["picture"])
    return pictures
