"""Tells fracture surface from original surface, with a graph network over five levels of detail."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit

from remend.assembly.surfaces import Surface
from remend.geometry.compiled import kernel
from remend.geometry.neighbours import k_nearest
from remend.geometry.points import means_by
from remend.geometry.poses import normalised
from remend.geometry.sampling import clusters
from remend.geometry.vectors import ZERO, add, cross, dot, length, perpendicular, row, scale, store, subtract, unit
from remend.inference.network import load_network

if TYPE_CHECKING:
    from torch import nn

NAME = "fracture_surface"
LEVELS = 5  # each twice as coarse as the last
NEIGHBOURS = 10  # a ring and a half
_SHAPE_FEATURES = 9
_EDGE_FEATURES = 5
_ROUGHNESS = slice(0, 3)  # the shape features that are also given relative to the piece's median
_CLUSTER = 1.7  # spacings of a level, which leaves about a quarter of its points
_COPLANAR = 0.9995  # cosine: only a mesh's flat facet or a sawn face has such neighbours
_OPPOSED = -0.5  # cosine: a neighbour on the other side of a thin wall


class Level(NamedTuple):
    """The network's input at one level. Nothing in it changes with the piece's pose."""

    nodes: np.ndarray  # (n, 14) float32
    edges: np.ndarray  # (n, NEIGHBOURS, 5) float32
    neighbours: np.ndarray  # (n, NEIGHBOURS)
    seeds: np.ndarray  # the nodes that go on to the next level
    parents: np.ndarray  # (n,) each node's cluster on the next level


def fracture_probability(surface: Surface) -> np.ndarray:
    """For each point, the probability that it lies on a fracture."""
    return expit(load_network(NAME, _build)(*network_inputs(levels_of(surface)))[0].astype(float))


def network_inputs(levels: list[Level]) -> list[np.ndarray]:
    """All levels in turn. The last has no next level to link to."""
    return [array for level in levels for array in level][:-2]


def levels_of(surface: Surface) -> list[Level]:
    points, normals, log_wall = surface.points, surface.normals, np.log(surface.wall)[:, None]
    coherence = np.ones(len(points))
    levels = []
    for level in range(LEVELS):
        near = k_nearest(points, points, NEIGHBOURS + 1)[1][:, 1:].copy()
        shape, edges = _describe(points / 2**level, normals, near)
        relative = shape[:, _ROUGHNESS] - np.median(shape[:, _ROUGHNESS], axis=0)
        nodes = np.c_[shape, relative, log_wall - 2, np.log(1.0003 - coherence) / 2 + 2].astype(np.float32)
        seeds, parents = clusters(points, normals, _CLUSTER * 2**level)
        levels.append(Level(nodes, edges, near, seeds, parents))
        points, normals, log_wall = (means_by(parents, each) for each in (points, normals, log_wall))
        coherence, normals = np.linalg.norm(normals, axis=1), normalised(normals)
    return levels


def _build() -> nn.Module:
    from remend.networks.fracture_surface import FractureSurfaceNet

    return FractureSurfaceNet()


@kernel
def _describe(points: np.ndarray, normals: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Roughness and curvature around each point, from a linear fit of how its normals turn; and pair features.

    The factors and offsets only bring each feature to about zero mean and unit spread.
    """
    shape = np.empty((len(points), _SHAPE_FEATURES), np.float32)
    edges = np.empty((len(points), NEIGHBOURS, _EDGE_FEATURES), np.float32)
    for i in range(len(points)):
        normal = row(normals, i)
        east = perpendicular(normal)
        north = cross(normal, east)
        count, turning, bumps, coplanar, opposed = 1e-3, 0.0, 0.0, 0, 0
        xx, xy, yy, turn_by_x, turn_by_y = 0.05, 0.0, 0.05, ZERO, ZERO
        for k in range(NEIGHBOURS):
            offset, other = subtract(row(points, near[i, k]), row(points, i)), row(normals, near[i, k])
            turn, cosine = subtract(other, normal), dot(normal, other)
            rises = 2 * dot(unit(offset), normal), 2 * dot(unit(offset), other)
            store(edges[i, k], (length(offset) - 1.5, *rises, cosine - 1, np.log(length(turn) + 0.02) / 2 + 1))
            coplanar += cosine > _COPLANAR
            opposed += cosine < _OPPOSED
            if cosine > 0:
                x, y = dot(offset, east), dot(offset, north)
                count += 1
                turning += dot(turn, turn)
                bumps += (dot(offset, add(normal, other)) / 2) ** 2
                xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
                turn_by_x, turn_by_y = add(turn_by_x, scale(turn, x)), add(turn_by_y, scale(turn, y))
        per_x = scale(subtract(scale(turn_by_x, yy), scale(turn_by_y, xy)), 1 / (xx * yy - xy * xy))
        per_y = scale(subtract(scale(turn_by_y, xx), scale(turn_by_x, xy)), 1 / (xx * yy - xy * xy))
        unexplained = max(0.0, turning - dot(per_x, turn_by_x) - dot(per_y, turn_by_y))
        mean = (dot(per_x, east) + dot(per_y, north)) / 2
        spread = np.hypot(dot(per_x, east) - dot(per_y, north), dot(per_x, north) + dot(per_y, east)) / 2
        features = (
            np.log(turning / count + 1e-4) / 2 + 2,
            np.log(unexplained / count + 1e-4) / 2 + 2.5,
            np.log(bumps / count + 1e-4) / 2 + 3,
            np.arcsinh(20 * (mean + spread)) / 2,
            np.arcsinh(20 * (mean - spread)) / 2,
            np.log(spread + 0.003) / 2 + 1.5,
            2 * coplanar / NEIGHBOURS,
            2 * opposed / NEIGHBOURS,
            2 * count / NEIGHBOURS - 2,
        )
        store(shape[i], features)
    return shape, edges
