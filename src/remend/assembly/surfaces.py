"""The working surface of a piece: evenly spread, denoised points, one working unit apart."""

from typing import NamedTuple

import numpy as np

from remend.assembly.clouds import Cloud
from remend.geometry.compiled import kernel
from remend.geometry.grid import NOTHING, NearestGrid, nearest, nearest_grid
from remend.geometry.neighbours import Balls, balls, gather
from remend.geometry.sampling import SAME_SIDE, thin
from remend.geometry.vectors import add, dot, row, scale, set_row, subtract, unit

THICK = 16.0  # units: walls are measured up to this

_DISC = 0.8  # units between kept points, which leaves about one for each square unit
_NORMAL_WINDOW = 0.75  # units: normals are kept sharp, since they carry the relief
_WIDEST_WINDOW = 2.2  # units: any wider, and a thin wall's fracture face is smoothed away
_TOLERATED_NOISE = 0.07  # units: smoothing any further costs more relief than it removes noise
_FAR_SIDE = -0.3  # cosine: a surface that is turned further away ends a wall
_THINNEST = 0.3  # units: keeps the logarithm of a wall finite
SOLID_REACH = 2.5  # units: deeper than any overlap that noise or a rough pose explains


class Surface(NamedTuple):
    """Lengths are in working units."""

    points: np.ndarray
    normals: np.ndarray
    wall: np.ndarray  # the depth of material under each point, up to THICK
    noise: float  # of the scan, before smoothing
    spacing: float  # of the scan


def surface_of(cloud: Cloud, working_unit: float) -> Surface:
    points, noise, spacing = cloud.points / working_unit, cloud.noise / working_unit, cloud.spacing / working_unit
    kept = thin(points, cloud.normals, _DISC)
    # A window of radius r holds about 2 r² / spacing² points' worth of weight.
    window = np.clip(spacing * noise / _TOLERATED_NOISE / np.sqrt(2), _NORMAL_WINDOW, _WIDEST_WINDOW)
    points, normals = _smoothed(points, cloud.normals, kept, balls(points, window), np.empty(len(points), np.int32))
    return Surface(points, normals, _walls(points, normals, solid_grid(points)), noise, spacing)


def solid_grid(points: np.ndarray) -> NearestGrid:
    """The index of a whole surface, for telling inside from outside near it."""
    return nearest_grid(points, 1.0, SOLID_REACH)


@kernel
def _smoothed(
    points: np.ndarray, normals: np.ndarray, kept: np.ndarray, index: Balls, near: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each kept point moves along its normal onto its neighbours' surface, which keeps curvature and edges."""
    new_points, new_normals = np.empty((len(kept), 3)), np.empty((len(kept), 3))
    for i in range(len(kept)):
        point, normal = row(points, kept[i]), row(normals, kept[i])
        total, height, mean_normal = 1e-9, 0.0, scale(normal, 1e-9)
        for k in range(gather(index, point, near)):
            offset, other = subtract(row(points, near[k]), point), row(normals, near[k])
            if dot(normal, other) > SAME_SIDE:
                aside = dot(offset, offset) - dot(offset, normal) ** 2
                weight = 1 - aside / index.radius**2
                total += weight
                height += weight * dot(offset, add(normal, other)) / 2
                mean_normal = add(mean_normal, scale(other, max(0.0, 1 - aside / _NORMAL_WINDOW**2)))
        set_row(new_points, i, add(point, scale(normal, height / total)))
        set_row(new_normals, i, unit(mean_normal))
    return new_points, new_normals


@kernel
def _walls(points: np.ndarray, normals: np.ndarray, grid: NearestGrid) -> np.ndarray:
    walls = np.empty(len(points))
    for i in range(len(points)):
        point, normal = row(points, i), row(normals, i)
        walls[i] = THICK
        for depth in range(1, int(THICK)):
            probe = subtract(point, scale(normal, depth))
            far = nearest(grid, probe)
            if far != NOTHING and dot(normal, row(normals, far)) < _FAR_SIDE:
                beyond = dot(subtract(probe, row(points, far)), row(normals, far))
                if beyond > -1:
                    walls[i] = min(THICK, max(_THINNEST, depth + beyond / dot(normal, row(normals, far))))
                    break
    return walls
