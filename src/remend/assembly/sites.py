"""What matching knows of a piece or a group: its whole surface, its fracture faces, and their rims.

Lengths are in working units throughout.
"""

from typing import NamedTuple

import numpy as np

from remend.assembly.surfaces import solid_grid
from remend.geometry.compiled import helper
from remend.geometry.grid import NearestGrid, nearest, nearest_grid
from remend.geometry.vectors import Vector, add, scale

# Rims are looked up this far above the skin, so that the two rims of a thin wall cannot be confused.
_RIM_LIFT = 1.5
# Each grid's cell and reach. Faces are finest, since gaps are measured there; rims reach farthest, since they wear.
_FACE_GRID, _RIM_GRID = (0.75, 3.0), (1.0, 4.0)
LIKELY = 0.5  # the probability from which a site counts as fracture, where it must be one or the other
CLOSE_LOOK = 2500  # sites of each kind for a verdict: all of a typical piece


class Solid(NamedTuple):
    """The whole surface."""

    points: np.ndarray
    normals: np.ndarray
    fractured: np.ndarray  # probability

    @property
    def broken(self) -> np.ndarray:
        return self.fractured > LIKELY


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
    def blank(count: int) -> Rim:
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
    grids = (
        solid_grid(sites.solid.points),
        nearest_grid(sites.face.points, *_FACE_GRID),
        nearest_grid(lifted, *_RIM_GRID),
    )
    return Model(*sites, *grids)


@helper
def nearest_rim(grid: NearestGrid, point: Vector, normal: Vector) -> int:
    return nearest(grid, add(point, scale(normal, _RIM_LIFT)))


@helper
def stride_for(count: int, most: int) -> int:
    """The step that visits at most `most` of `count` sites."""
    return max(1, (count + most - 1) // most)
