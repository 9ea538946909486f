"""Random broken and scanned objects, as varied as real finds: the training and tuning data of reassembly."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from manifold3d import Manifold

from remend.geometry.sampling import mesh_area
from remend.geometry.shape import Shape
from remend.geometry.tables import selected
from remend.jobs.cache import kept_arrays
from remend.simulate import shapes
from remend.simulate.cracking import Fragment, crack
from remend.simulate.cutters import Material, Style
from remend.simulate.ornament import ornamented
from remend.simulate.scanning import CHIP_FOR_WALL, Scan, Scanner, scan
from remend.simulate.solids import at_unit_size, log_uniform, mesh_of, solid_from, wall_thickness

THIN_WALLS = (0.005, 0.03)  # of the diagonal
_CUT_EVERY = 6  # training trays: square-cut edges fit each other perfectly, and the networks must learn to doubt them
_MESH_SHARE, _IDEAL = 0.35, 0.22  # of the other training trays, and of all
_CUT_AMONG_UNBROKEN = 0.3
_UNBROKEN_POINTS = (3000, 30_000)  # from just above a sparse scan
_PIECES, _MANY_PIECES = (2, 21), (25, 81)
_MOST_POINTS, _PIECE_POINTS = 150_000, 6000  # a tray, or for each piece where that makes more


@dataclass(frozen=True, eq=False)
class Tray:
    """The scans of one broken object of unit diagonal, each in its assembled pose."""

    scans: list[Scan]
    family: str
    wall: float
    style: Style
    scanner: Scanner


def training_tray(seed: int, meshes: Sequence[Shape] = ()) -> Tray:
    """A break of a generated object, or of one of the watertight `meshes`. Some are left ideal; some shed flakes."""
    rng = np.random.default_rng([0, seed])
    while True:
        family, solid = _training_solid(seed % _CUT_EVERY == _CUT_EVERY - 1, meshes, rng)
        ideal, flaking = rng.random() < _IDEAL, float(rng.choice([0, 0.25, 0.5]))
        if wall_thickness(solid) > 0.9 * THIN_WALLS[0] and (tray := _broken(family, solid, rng, ideal, flaking)):
            return tray


def shattered_tray(meshes: Sequence[Shape], rng: np.random.Generator) -> Tray:
    """A break into so many pieces that its last joins are between bodies larger than any in a `training_tray`."""
    while True:
        family, solid = _training_solid(False, meshes, rng)
        ideal = rng.random() < _IDEAL
        if wall_thickness(solid) > THIN_WALLS[0] and (tray := _broken(family, solid, rng, ideal, pieces=_MANY_PIECES)):
            return tray


def unbroken_scans(count: int, meshes: Sequence[Shape], rng: np.random.Generator) -> list[Scan]:
    """Whole objects of unit diagonal. Some are alike, so that their lips and their feet fit each other."""
    scans: list[Scan] = []
    while len(scans) < count:
        _, solid = _training_solid(rng.random() < _CUT_AMONG_UNBROKEN, meshes, rng)
        if (wall := wall_thickness(solid)) > THIN_WALLS[0]:
            points, faces, _ = mesh_of(solid)
            finest = np.sqrt(solid.surface_area() / log_uniform(rng, *_UNBROKEN_POINTS))
            scanner = Scanner(finest, averaged=False) if rng.random() < 0.5 else _scanner(wall, finest, rng)
            scanner = replace(scanner, pitting=0, wear=0)
            for _ in range(rng.choice([1, 1, 2])):
                sister = points * rng.uniform(0.96, 1.04, 3) ** rng.integers(2)
                scans.append(scan(Fragment(sister, faces, np.zeros(len(faces), bool)), scanner, rng))
    return scans[:count]


def held_out_tray(seed: int) -> Tray:
    """A scan-like break from families that no network is trained on. Every third seed is thin-walled."""
    rng = np.random.default_rng([1, seed])
    while True:
        if tray := _broken(*generated_solid(shapes.HELD_OUT_THIN, shapes.HELD_OUT_THICK, seed % 3 == 0, rng), rng):
            return tray


def kept_tray(path: Path, make: Callable[[], Tray]) -> Tray:
    """The tray in the .npz file `path`, which is first made if it is not there."""

    def arrays() -> dict[str, Any]:
        tray = make()
        points, normals, fractured = map(np.concatenate, zip(*tray.scans, strict=True))
        about = {"family": tray.family, "wall": tray.wall, "style": tray.style, "scanner": asdict(tray.scanner)}
        return {
            "points": points.astype(np.float32),
            "normals": normals.astype(np.float32),
            "fractured": fractured,
            "sizes": [len(piece.points) for piece in tray.scans],
            "about": json.dumps(about),
        }

    file = kept_arrays(path, arrays)
    whole = Scan(file["points"].astype(float), file["normals"].astype(float), file["fractured"])
    pieces = np.split(np.arange(len(whole.points)), np.cumsum(file["sizes"])[:-1])
    about = json.loads(str(file["about"]))
    return Tray([selected(whole, piece) for piece in pieces], **about | {"scanner": Scanner(**about["scanner"])})


def generated_solid(
    thin: Sequence[shapes.Thin], thick: Sequence[shapes.Thick], thin_walled: bool, rng: np.random.Generator
) -> tuple[str, Manifold]:
    """One object of a random family, and that family's name."""
    if thin_walled:
        vessel = thin[int(rng.integers(len(thin)))]
        return vessel.__name__, vessel(rng, log_uniform(rng, *THIN_WALLS))
    stone = thick[int(rng.integers(len(thick)))]
    return stone.__name__, stone(rng)


def _training_solid(cut: bool, meshes: Sequence[Shape], rng: np.random.Generator) -> tuple[str, Manifold]:
    if cut:
        return generated_solid(shapes.TRAINING_CUT, (), True, rng)
    while meshes and rng.random() < _MESH_SHARE:
        shape = meshes[int(rng.integers(len(meshes)))]
        if shape.faces is not None and not (solid := solid_from(shape.points, shape.faces)).is_empty():
            return "mesh", at_unit_size(solid)
    return generated_solid(shapes.TRAINING_THIN, shapes.TRAINING_THICK, rng.random() < 0.5, rng)


def _broken(
    family: str,
    solid: Manifold,
    rng: np.random.Generator,
    ideal: bool = False,
    flaking: float = 0,
    pieces: tuple[int, int] = _PIECES,
) -> Tray | None:
    wall = wall_thickness(solid)
    if rng.random() < (0.2 if ideal or family == "mesh" else 0.55):
        solid = ornamented(solid, rng)
    elif ideal and rng.random() < 0.6:  # modelled with few polygons
        solid = solid.simplify(min(rng.uniform(0.0005, 0.004), 0.15 * wall))
    styles: list[Style] = ["stone", "glass", "faceted"]
    style = styles[rng.choice(3, p=[0.25, 0.05, 0.7] if ideal else [0.7, 0.2, 0.1])]
    fragments = crack(solid, int(rng.integers(*pieces)), replace(Material.draw(style, rng), flaking=flaking), rng)
    if not fragments:
        return None
    area = sum(mesh_area(points, faces) for points, faces, _ in fragments)
    finest = np.sqrt(area / max(_MOST_POINTS, _PIECE_POINTS * len(fragments)))
    scanner = Scanner(max(finest, 0.003), averaged=False) if ideal else _scanner(wall, finest, rng)
    return Tray([scan(fragment, scanner, rng) for fragment in fragments], family, wall, style, scanner)


def _scanner(wall: float, finest: float, rng: np.random.Generator) -> Scanner:
    """Nobody scans a wall with points much farther apart than it is thick."""
    kind = rng.choice(["averaged", "meshed", "raw"], p=[0.55, 0.3, 0.15])
    resolution = max(finest, min(0.003 if kind == "raw" else rng.uniform(0.004, 0.0085), wall / rng.uniform(1.5, 2.2)))
    noise = resolution * (rng.uniform(0.1, 0.4) if rng.random() < 0.25 else log_uniform(rng, 0.01, 0.1))
    return Scanner(
        spacing=max(finest, min(resolution, 0.003)) if kind == "meshed" else resolution,
        averaged=bool(kind == "averaged"),
        triangles=resolution * (kind == "meshed"),
        noise=noise * (kind != "meshed"),
        ripple=rng.uniform(0.01, 0.14) * (rng.random() < 0.45),
        pitting=min(rng.uniform(0.0005, 0.003), 0.1 * wall) * (rng.random() < 0.45),
        wear=min(rng.uniform(0.004, 0.02), 0.7 * wall) * (rng.random() < 0.5),
        chips=rng.uniform(0, 0.35) * (rng.random() < 0.7),
        largest_chip=min(Scanner.largest_chip, CHIP_FOR_WALL * wall),
        warp=rng.uniform(0, 0.0012),
        holes=int(rng.integers(0, 4) * (rng.random() < 0.2)),
    )
