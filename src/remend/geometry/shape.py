"""A scan in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True, eq=False)
class Shape:
    """A point cloud, or a triangle mesh if it has faces, in its file's own coordinates and unit.

    Attributes:
        points: (n, 3) float64.
        normals: (n, 3) as the file gives them, or None.
        faces: (m, 3) indices into `points`, or None.
        colors: (n, 3) uint8, or None.
        name: A readable label.
        file: Where it was read from, or None.
        part: The node or scan inside `file`, or None for the whole file.
    """

    points: np.ndarray
    normals: np.ndarray | None = None
    faces: np.ndarray | None = None
    colors: np.ndarray | None = None
    name: str = "shape"
    file: Path | None = None
    part: str | None = None
