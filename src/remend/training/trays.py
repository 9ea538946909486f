"""Simulated trays as the assembler sees them, for training its two networks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from remend.geometry.shape import Shape
from remend.simulate.trays import Tray, kept_tray, training_tray

_WITHOUT_NORMALS = 0.25


def tray_and_shapes(
    folder: Path, seed: int, meshes: Sequence[Shape], rng: np.random.Generator
) -> tuple[Tray, list[Shape]]:
    """Training tray `seed`, kept under `folder`, and its pieces as a user would hand them over."""
    tray = kept_tray(folder / "trays" / f"{seed}.npz", lambda: training_tray(seed, meshes))
    bare = rng.random() < _WITHOUT_NORMALS
    return tray, [Shape(scan.points, None if bare else scan.normals) for scan in tray.scans]
