"""Simulated trays as the assembler sees them, for training its two networks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from remend.geometry.shape import Shape
from remend.simulate.scanning import Scan
from remend.simulate.trays import Tray, kept_tray, training_tray

_WITHOUT_NORMALS = 0.25  # of the trays


def tray_and_shapes(
    folder: Path, seed: int, meshes: Sequence[Shape], rng: np.random.Generator
) -> tuple[Tray, list[Shape]]:
    """Training tray `seed`, kept under `folder`, and its pieces as a user would hand them over."""
    tray = kept_tray(folder / "trays" / f"{seed}.npz", lambda: training_tray(seed, meshes))
    return tray, as_handed_over(tray.scans, rng)


def as_handed_over(scans: Sequence[Scan], rng: np.random.Generator) -> list[Shape]:
    bare = rng.random() < _WITHOUT_NORMALS
    return [Shape(scan.points, None if bare else scan.normals) for scan in scans]
