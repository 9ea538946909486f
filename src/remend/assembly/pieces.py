"""Prepares one scan for matching."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from remend.assembly.clouds import Cloud
from remend.assembly.fracture_surface import fracture_probability
from remend.assembly.rims import rim_of
from remend.assembly.sites import Face, Model, Rim, Sites, Solid, model_of
from remend.assembly.surfaces import Surface, surface_of
from remend.geometry.compiled import kernel
from remend.geometry.neighbours import Balls, balls, gather, k_nearest
from remend.geometry.points import squared_lengths
from remend.geometry.tables import selected
from remend.geometry.vectors import ZERO, add, dot, row, scale, set_row, subtract, unit
from remend.jobs.cache import digest

_MAYBE_FRACTURED = 0.15  # a missed fracture cannot be matched at all, while a false one only costs time
_FINE_RELIEF, _COARSE_RELIEF = 2.2, 5.0  # radii: the least that a unit resolves, and the most that a narrow face holds
_SAME_FACE = 0.3  # cosine below which a neighbour is around an edge
_MOST_NEAR = 1024  # sites: more than the coarse radius holds
_PROBE_STRIDE = 4  # even the slightest contact has several times as many sites within reach
_COLOR_INSET = 2.0  # from the rim, clear of chips and of the pale fracture
_COLOR_SAMPLES = 4  # averaged, against a camera's noise
_KEY_STRIDE = 50  # a few points tell pieces apart


@dataclass(frozen=True, eq=False)
class Piece:
    """A scan in working units, about its cloud's centre."""

    sites: Sites
    model: Model
    noise: float
    spacing: float

    @cached_property
    def radius(self) -> float:
        return float(np.sqrt(squared_lengths(self.sites.solid.points).max()))

    @cached_property
    def probes(self) -> np.ndarray:
        return self.sites.solid.points[::_PROBE_STRIDE].copy()

    @cached_property
    def key(self) -> int:
        return digest(self.sites.solid.points[::_KEY_STRIDE], self.sites.rim.colors, len(self.sites.face.points))

    def packed(self) -> list[Any]:
        return [self.noise, self.spacing, *self.sites.solid, *self.sites.face, *self.sites.rim]

    @staticmethod
    def unpacked(noise: float, spacing: float, *columns: np.ndarray) -> Piece:
        rest = iter(columns)
        sites = Sites(*(kind._make(islice(rest, len(kind._fields))) for kind in (Solid, Face, Rim)))  # type: ignore[arg-type]
        return Piece(sites, model_of(sites), noise, spacing)


def piece_of(
    cloud: Cloud, working_unit: float, finder: Callable[[Surface], np.ndarray] = fracture_probability
) -> Piece:
    surface = surface_of(cloud, working_unit)
    solid = Solid(surface.points, surface.normals, finder(surface))
    rim = rim_of(solid, surface.wall)
    if len(cloud.colors):
        near = k_nearest(cloud.points, (rim.points - _COLOR_INSET * rim.outwards) * working_unit, _COLOR_SAMPLES)[1]
        rim.colors[:] = cloud.colors[near].mean(axis=1)
    sites = Sites(solid, _face_of(solid), rim)
    return Piece(sites, model_of(sites), surface.noise, surface.spacing)


def _face_of(solid: Solid) -> Face:
    face = selected(solid, solid.fractured > _MAYBE_FRACTURED)
    near = np.empty(_MOST_NEAR, np.int32)
    fine, coarse = (_mean_normals(face, balls(face.points, radius), near) for radius in (_FINE_RELIEF, _COARSE_RELIEF))
    return Face(*face, face.normals - fine, fine - coarse)


@kernel
def _mean_normals(face: Solid, index: Balls, near: np.ndarray) -> np.ndarray:
    means = np.empty(face.normals.shape)
    for i in range(len(means)):
        total = ZERO
        for k in range(gather(index, row(face.points, i), near)):
            offset, normal = subtract(row(face.points, near[k]), row(face.points, i)), row(face.normals, near[k])
            alike = max(0.0, dot(normal, row(face.normals, i)) - _SAME_FACE)
            total = add(
                total, scale(normal, alike * face.fractured[near[k]] * (1 - dot(offset, offset) / index.radius**2))
            )
        set_row(means, i, unit(total))
    return means
