"""`fracture`: break a mesh, and keep the answer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from remend.errors import InputError
from remend.geometry.poses import inverse, random_pose
from remend.geometry.repair import clean_mesh
from remend.geometry.shape import Shape
from remend.io import Source, check_folder, formats, load, writing_folder
from remend.io.output import Inputs, StrPath
from remend.simulate.cracking import Fragment, adjacency, crack
from remend.simulate.cutters import Material, Style
from remend.simulate.scanning import CHIP_FOR_WALL, Scanner, scan
from remend.simulate.solids import at_unit_size, centre_and_diagonal, solid_from, wall_thickness

MOST_PIECES = 200
RECORD = "break.json"
_RESULT = "break"
_LIMITS = {"spacing": (0.001, 0.05), "noise": (0, 0.02), "wear": (0, 0.05), "chips": (0, 1)}


@dataclass(frozen=True, eq=False)
class Break(Sequence[Shape]):
    """A sequence of pieces, with the truth about them.

    Attributes:
        pieces: Watertight meshes whose fracture faces come last, or points if a scan was simulated.
        fractured: For each piece, which of its faces, or of its points, are fracture surface.
        adjacency: (n, n) booleans: which pieces share a fracture.
        transforms: (n, 4, 4) object_from_piece.
    """

    pieces: tuple[Shape, ...]
    fractured: tuple[np.ndarray, ...]
    adjacency: np.ndarray
    transforms: np.ndarray

    def __len__(self) -> int:
        return len(self.pieces)

    def __getitem__(self, index: Any) -> Any:
        return self.pieces[index]

    def save(self, out: StrPath, *, inputs: Inputs = ()) -> None:
        """Write a PLY file for each piece, and break.json, to the folder `out`."""
        entries = []
        with writing_folder(out, _RESULT, inputs=inputs) as stage:
            for piece, fractured, near, pose in zip(self, self.fractured, self.adjacency, self.transforms, strict=True):
                path = stage / f"{piece.name}.ply"
                formats.module_for(path).write(piece, path)
                entries.append(
                    {
                        "file": path.name,
                        "transform": pose.tolist(),
                        "neighbours": np.flatnonzero(near).tolist(),
                        "first_fracture_face": None if piece.faces is None else int((~fractured).sum()),
                    }
                )
            (stage / RECORD).write_text(json.dumps({"format": 1, "pieces": entries}, indent=1), encoding="utf-8")


def check_output(out: Path, *, inputs: Inputs = ()) -> None:
    """Raise InputError now if `Break.save` would refuse the folder `out` later."""
    check_folder(out, _RESULT, [RECORD, "piece_[0-9]*.ply"], inputs=inputs)


def fracture(
    shape: Source,
    pieces: int = 8,
    *,
    style: Style = "stone",
    scatter: bool = False,
    spacing: float | None = None,
    noise: float = 0.0,
    wear: float = 0.0,
    chips: float = 0.0,
    seed: int = 0,
) -> Break:
    """Break a watertight mesh along branching cracks.

    Setting any of `spacing`, `noise`, `wear` or `chips` simulates a scan, and the pieces are then points.

    Args:
        shape: The mesh, solid or thin-walled.
        pieces: How many, from 2 to 200.
        style: Rough like stone, smooth like glass, or made of flat facets.
        scatter: Move each piece to a random pose, instead of leaving it in place.
        spacing: Between scanned points, as a share of the object's diagonal; 0.003 by default.
        noise: Its standard deviation, as a share of the diagonal.
        wear: The radius to which edges are worn, as a share of the diagonal.
        chips: The share of the broken edges that is chipped.
        seed: The same seed gives the same break.

    Raises:
        InputError: The mesh is not watertight, or an option is out of range.
    """
    scanner = Scanner(Scanner.spacing if spacing is None else spacing, noise=noise, wear=wear, chips=chips)
    _check_options(pieces, scanner)
    shape = load(shape)
    mesh = shape if shape.faces is None else clean_mesh(shape)
    if mesh.faces is None or (solid := solid_from(mesh.points, mesh.faces)).volume() <= 0:
        raise InputError(f"{shape.file or shape.name} is not a watertight mesh, so it has no inside to break.")
    centre, diagonal = centre_and_diagonal(solid)
    rng = np.random.default_rng(seed)
    solid = at_unit_size(solid)
    scanned = spacing is not None or scanner != Scanner()
    scanner = replace(scanner, largest_chip=min(scanner.largest_chip, CHIP_FOR_WALL * wall_thickness(solid)))
    fragments = crack(solid, pieces, Material.draw(style, rng), rng)
    if not fragments:
        raise InputError(f"{shape.file or shape.name} would not break into {pieces} connected pieces.")

    made = [_as_points(fragment, scanner, rng) if scanned else _as_mesh(fragment) for fragment in fragments]
    poses = np.array([random_pose(rng, diagonal) if scatter else np.eye(4) for _ in made])
    shapes = [
        replace(piece, points=piece.points * diagonal + centre, name=f"piece_{number:03d}").moved(poses[number])
        for number, (piece, _) in enumerate(made)
    ]
    return Break(tuple(shapes), tuple(labels for _, labels in made), adjacency(fragments, rng), inverse(poses))


def _check_options(pieces: int, scanner: Scanner) -> None:
    if not 2 <= pieces <= MOST_PIECES:
        raise InputError(f"The number of pieces must be from 2 to {MOST_PIECES}, not {pieces}.")
    for name, (least, most) in _LIMITS.items():
        if not least <= (value := getattr(scanner, name)) <= most:
            raise InputError(f"{name} is a share, which must be from {least} to {most}, not {value}.")


def _as_mesh(fragment: Fragment) -> tuple[Shape, np.ndarray]:
    order = np.argsort(fragment.fractured, kind="stable")
    on_fracture = np.bincount(fragment.faces[fragment.fractured].ravel(), minlength=len(fragment.points)) > 0
    attributes = {"fractured": on_fracture.astype(np.uint8)}
    return Shape(fragment.points, faces=fragment.faces[order], attributes=attributes), fragment.fractured[order]


def _as_points(fragment: Fragment, scanner: Scanner, rng: np.random.Generator) -> tuple[Shape, np.ndarray]:
    points, normals, fractured = scan(fragment, scanner, rng)
    return Shape(points, normals, attributes={"fractured": fractured.astype(np.uint8)}), fractured
