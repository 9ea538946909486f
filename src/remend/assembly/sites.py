"""What matching knows of a piece or a group: its whole surface, its fracture faces, and their rims.

Lengths are in working units throughout.
"""

from typing import NamedTuple

import numpy as np

from remend.assembly.surfaces import solid_grid
from remend.geometry.compiled import Vector, add, helper, scale
from remend.geometry.grid import NearestGrid, nearest, nearest_grid

# Rims are looked up this far above the skin, so that the two rims of a thin wall cannot be confused.
_RIM_LIFT = 1.5


class Solid(NamedTuple):
    """The whole surface."""

    points: np.ndarray
    normals: np.ndarray
    fractured: np.ndarray  # probability


class Face(NamedTuple):
    """The part that may be fracture."""

    points: np.ndarray
    normals: np.ndarray
    fractured: np.ndarray
    fine_relief: np.ndarray  # the normal, less its mean over two units
    coarse_relief: np.ndarray  # that mean, less the mean over five


class Rim(NamedTuple):
    """The curves where fracture meets the original surface, the skin."""

    points: np.ndarray
    normals: np.ndarray  # of the skin, carried on to the edge
    outwards: np.ndarray  # in the skin's plane, towards the missing neighbour
    roughness: np.ndarray  # of the skin's normals, in radians
    wall: np.ndarray
    colors: np.ndarray  # of the skin; NaN if unknown

    @staticmethod
    def blank(count: int) -> "Rim":
        points, normals, outwards, colors = np.full((4, count, 3), np.nan)
        return Rim(points, normals, outwards, np.empty(count), np.empty(count), colors)


class Sites(NamedTuple):
    solid: Solid
    face: Face
    rim: Rim


class Model(NamedTuple):
    """Sites that can be searched."""

    solid: Solid
    face: Face
    rim: Rim
    solid_grid: NearestGrid
    face_grid: NearestGrid
    rim_grid: NearestGrid


def model_of(sites: Sites) -> Model:
    lifted = sites.rim.points + _RIM_LIFT * sites.rim.normals
    grids = solid_grid(sites.solid.points), nearest_grid(sites.face.points, 0.75, 3.0), nearest_grid(lifted, 1.0, 4.0)
    return Model(*sites, *grids)


@helper
def nearest_rim(grid: NearestGrid, point: Vector, normal: Vector) -> int:
    return nearest(grid, add(point, scale(normal, _RIM_LIFT)))


@helper
def stride_for(count: int, most: int) -> int:
    """The step that visits at most `most` of `count` sites."""
    return max(1, (count + most - 1) // most)
