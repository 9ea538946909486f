"""A cloud at one scale: evenly spread keypoints, each with a normal and a few measures of its surroundings."""

from typing import NamedTuple

import numpy as np

from remend.geometry.compiled import kernel
from remend.geometry.neighbours import Balls, balls, gather
from remend.geometry.normals import add_outer, weakest_axis
from remend.geometry.sampling import thin
from remend.geometry.tables import selected
from remend.geometry.vectors import ZERO, add, cross, dot, length, row, scale, set_row, subtract
from remend.geometry.voxels import voxel_means
from remend.jobs.threads import in_parallel

TRAITS = ROUGHNESS, LOPSIDEDNESS, ELONGATION = range(3)
_EVEN_CELL = 0.4  # averaging over these cells evens out the density that a scanner leaves
_FIT_RADIUS = 1.6  # scales: some fifty of those cells, and little beyond the next keypoint
_FEWEST_NEIGHBOURS = 3  # a point with fewer, itself included, has no plane and is taken for a stray
_MOST_NEIGHBOURS = 512  # more than there are cells in the ball
_SEEDS_AT_ONCE = 1000  # for one thread


class Surface(NamedTuple):
    """Lengths are in scales, so keypoints are one apart.

    Attributes:
        normals: Unit vectors of either sign.
        traits: (n, 3): the distance of the neighbours from their plane; how far their centre lies to one side, which
            marks the rim of a scan; and how much more they spread along one direction than across it.
    """

    points: np.ndarray
    normals: np.ndarray
    traits: np.ndarray


class PlaneFitter:
    """Fits planes to a cloud at the scale `unit`. Points go in and come out in multiples of it."""

    def __init__(self, points: np.ndarray, unit: float) -> None:
        self.points = voxel_means(points, _EVEN_CELL * unit) / unit
        self._index = balls(self.points, _FIT_RADIUS)

    def at(self, seeds: np.ndarray) -> tuple[Surface, np.ndarray]:
        """(each seed dropped onto the plane of its neighbours; whether it has enough of them)."""
        fitted = Surface(np.empty(seeds.shape), np.empty(seeds.shape), np.empty((len(seeds), len(TRAITS))))

        def fit(first: int) -> np.ndarray:
            some = slice(first, first + _SEEDS_AT_ONCE)
            return _fit_planes(self.points, self._index, seeds[some], selected(fitted, some))

        counts = np.concatenate(in_parallel(fit, range(0, len(seeds) + 1, _SEEDS_AT_ONCE)))
        return fitted, counts >= _FEWEST_NEIGHBOURS


def surface_of(points: np.ndarray, unit: float) -> Surface:
    """The surface through `points` at the scale `unit`."""
    fitter = PlaneFitter(points, unit)
    fitted, supported = fitter.at(fitter.points[spread(fitter.points, 1.0)])
    return selected(fitted, supported) if supported.any() else fitted


def spread(points: np.ndarray, radius: float) -> np.ndarray:
    """Indices of points at least `radius` apart, whichever way they face."""
    return thin(points, np.ones(points.shape), radius)


@kernel
def _fit_planes(points: np.ndarray, index: Balls, seeds: np.ndarray, fitted: Surface) -> np.ndarray:
    counts, near = np.empty(len(seeds), np.int32), np.empty(_MOST_NEIGHBOURS, np.int32)
    for i in range(len(seeds)):
        seed = row(seeds, i)
        counts[i] = gather(index, seed, near)
        total, mean, scatter = 1e-12, ZERO, (ZERO, ZERO, ZERO)
        for k in range(counts[i]):
            offset = subtract(row(points, near[k]), seed)
            weight = 1 - dot(offset, offset) / _FIT_RADIUS**2
            total, mean, scatter = total + weight, add(mean, scale(offset, weight)), add_outer(scatter, offset, weight)
        mean = scale(mean, 1 / total)
        scatter = add_outer(scatter, mean, -total)
        normal = weakest_axis(scatter)
        across = dot(normal, (dot(scatter[0], normal), dot(scatter[1], normal), dot(scatter[2], normal)))
        along = scatter[0][0] + scatter[1][1] + scatter[2][2] - across
        squares = dot(scatter[0], scatter[0]) + dot(scatter[1], scatter[1]) + dot(scatter[2], scatter[2]) - across**2
        set_row(fitted.points, i, add(seed, scale(normal, dot(mean, normal))))
        set_row(fitted.normals, i, normal)
        fitted.traits[i, ROUGHNESS] = np.sqrt(max(across, 0.0) / total)
        fitted.traits[i, LOPSIDEDNESS] = length(cross(mean, normal))
        fitted.traits[i, ELONGATION] = np.sqrt(max(2 * squares - along**2, 0.0)) / (along + 1e-9)
    return counts
