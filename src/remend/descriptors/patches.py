"""The input of the published DIP: points of a ball, in its local reference frame (after TOLDI)."""

import numpy as np

from remend.geometry.compiled import kernel
from remend.geometry.neighbours import Balls, balls, gather
from remend.geometry.normals import add_outer, weakest_axis
from remend.geometry.vectors import (
    ZERO,
    Vector,
    add,
    cross,
    dot,
    length,
    perpendicular,
    row,
    scale,
    set_row,
    subtract,
    unit,
)

PATCH_POINTS = 256  # as in the paper
PATCH_RADIUS = 6 * np.sqrt(3)  # scales: the paper's 0.52 m indoors at 5 cm, and 1.04 m outdoors at 10 cm
_FLAT = 1e-20  # a patch with no relief at all has no x axis, and any will do


class Patches:
    """Cuts patches of one radius from (n, 3) float64 points."""

    def __init__(self, points: np.ndarray, radius: float, rng: np.random.Generator) -> None:
        self._points, self._index = points, balls(points, radius)
        self._lots = rng.random(len(points))  # drawn for each point, so that a rotation does not change a patch

    def frames(self, centres: np.ndarray) -> np.ndarray:
        """(k, 3, 3): the rows x, y and z of each patch's frame."""
        near = np.empty(len(self._points), np.int32)
        return np.array([_frame(self._points, self._index, (x, y, z), near)[1] for x, y, z in centres])

    def around(self, centres: np.ndarray) -> np.ndarray:
        """(k, 256, 3) float32 in the unit ball. A patch of fewer points is filled up with zeros."""
        patches = np.zeros((len(centres), PATCH_POINTS, 3), np.float32)
        near = np.empty(len(self._points), np.int32)
        for patch, centre in zip(patches, centres, strict=True):
            count, axes = _frame(self._points, self._index, (centre[0], centre[1], centre[2]), near)
            drawn = near[np.argpartition(self._lots[near[:count]], min(count, PATCH_POINTS) - 1)[:PATCH_POINTS]]
            patch[: len(drawn)] = (self._points[drawn] - centre) @ axes.T / self._index.radius
        return patches


@kernel
def _frame(points: np.ndarray, index: Balls, centre: Vector, near: np.ndarray) -> tuple[int, np.ndarray]:
    """(how many neighbours were written to `near`; the rows x, y and z of the paper's left-handed frame)."""
    count = gather(index, centre, near)
    scatter, bulk = (ZERO, ZERO, ZERO), ZERO
    for k in range(count):
        offset = subtract(row(points, near[k]), centre)
        scatter, bulk = add_outer(scatter, offset, 1.0), add(bulk, offset)
    z = weakest_axis(scatter)
    z = scale(z, -1.0 if dot(z, bulk) > 0 else 1.0)
    x = ZERO
    for k in range(count):
        offset = scale(subtract(row(points, near[k]), centre), 1 / index.radius)
        height = dot(offset, z)
        x = add(x, scale(subtract(offset, scale(z, height)), (1 - length(offset)) ** 2 * height**2))
    x = unit(x) if length(x) > _FLAT else perpendicular(z)
    axes = np.empty((3, 3))
    set_row(axes, 0, x)
    set_row(axes, 1, cross(x, z))
    set_row(axes, 2, z)
    return count, axes
