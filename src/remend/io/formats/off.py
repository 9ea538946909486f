"""OFF, COFF and NOFF, through trimesh."""

import re
from dataclasses import replace
from io import StringIO
from pathlib import Path

import numpy as np

from remend.geometry.shape import Shape
from remend.io.checks import Fault, check_count
from remend.io.textures import point_colors

_HEADER = re.compile(r"\s*(?:ST)?(?P<colors>C?)(?P<normals>N?)OFF\s*(?P<points>\d+)\s+(?P<faces>\d+).*")


def read(path: Path) -> list[Shape]:
    from trimesh.exchange.off import load_off

    text = re.sub(r"#.*", "", path.read_text(encoding="utf-8-sig", errors="replace"))
    header = _HEADER.match(text)
    if not header:
        raise Fault("is not an OFF file: it does not begin with OFF and the counts")
    rows = [row for row in text[header.end() :].splitlines() if row.strip()]
    points, faces = int(header["points"]), int(header["faces"])
    check_count(points + faces, len(rows), "rows")
    if len(rows) > points + faces:
        raise Fault(f"holds {len(rows):,} rows, but its header promises {points + faces:,}")
    if not points:
        return []
    if faces and len(last := rows[-1].split()) <= int(last[0]):
        raise Fault("is cut off in its last row")

    # trimesh drops the columns after a point's coordinates.
    extras = np.loadtxt(rows[:points], ndmin=2)[:, 3:] if header["colors"] or header["normals"] else np.empty((0, 0))
    loaded = load_off(StringIO("\n".join([f"OFF\n{points} {faces} 0", *rows])))
    shape = Shape(loaded["vertices"], faces=loaded["faces"])
    if header["normals"]:
        shape, extras = replace(shape, normals=extras[:, :3]), extras[:, 3:]
    if header["colors"]:
        shape = replace(shape, colors=extras[:, :3].astype(int) if extras.max() > 1 else extras[:, :3])
    return [shape]


def write(shape: Shape, path: Path) -> None:
    colors, faces = point_colors(shape), np.empty((0, 3)) if shape.faces is None else shape.faces
    with path.open("w", encoding="ascii") as file:
        file.write(f"{'' if colors is None else 'C'}OFF\n{len(shape.points)} {len(faces)} 0\n")
        if colors is None:
            np.savetxt(file, shape.points, "%s")
        else:
            np.savetxt(file, np.column_stack([shape.points, colors]), "%s %s %s %d %d %d 255")
        np.savetxt(file, faces, "3 %d %d %d")
