"""The input of the rim finder: a piece's points as graphs on three levels, each edge in its point's own frame.

As in DIP, a local reference frame makes the input independent of the piece's pose. Lengths are in point spacings.
The factors and offsets in a feature only bring it to about zero mean and unit spread.
"""

from typing import NamedTuple

import numpy as np

from remend.geometry.compiled import helper, kernel
from remend.geometry.normals import plane_normals
from remend.geometry.points import centre_of
from remend.geometry.small_clouds import few_nearest, spread_first
from remend.geometry.vectors import (
    ZERO,
    Vector,
    add,
    cross,
    dot,
    flattened,
    length,
    row,
    scale,
    set_row,
    store,
    subtract,
    unit,
)

EDGE_FEATURES = 12
NODE_FEATURES = 10
_THINNING = 4  # from one level to the next
_FRAME_NEIGHBOURS = 24  # enough to show which way is out at an edge
_SPACING_NEIGHBOURS = 12  # two rings
_HEIGHT_GAIN = 5.0  # heights are small beside distances, and tell the two sides of a thin wall apart
_X, _Y, _Z = range(3)


class Link(NamedTuple):
    """Each point of level `to` hears its nearest `neighbours` on level `source`, which lie about `reach` away."""

    to: int
    source: int
    neighbours: int
    reach: float


LINKS = (
    Link(0, 0, 16, 1.3),
    Link(1, 0, 24, 1.6),
    Link(1, 1, 16, 2.6),
    Link(2, 1, 12, 2.4),
    Link(2, 2, 32, 7.0),
    Link(1, 2, 4, 3.0),
    Link(0, 1, 5, 1.6),
)


class Graphs(NamedTuple):
    """Each level is the first so many of the points."""

    order: np.ndarray  # of the given points
    spacing: float  # in their unit
    frames: np.ndarray  # (n, 3, 3): the rows are each point's x, y and z
    inputs: list[np.ndarray]  # (n, NODE_FEATURES); then for each link, (m, k, EDGE_FEATURES) and (m, k) indices


def graphs_of(points: np.ndarray) -> Graphs:
    sizes = [max(1, len(points) // _THINNING**level) for level in range(3)]
    points = points - centre_of(points)
    points = points[order := spread_first(points, sizes[1])]
    near = few_nearest(points, points, _FRAME_NEIGHBOURS)
    reaches = np.linalg.norm(points[near[:, _SPACING_NEIGHBOURS]] - points, axis=1)
    spacing = max(float(np.median(reaches) * np.sqrt(np.pi / _SPACING_NEIGHBOURS)), 1e-30)
    points /= spacing

    weights = np.tile(np.linspace(1, 0.1, _FRAME_NEIGHBOURS) ** 2, (len(points), 1))
    frames, nodes = _framed(points, near, plane_normals(points, near, weights))
    extents = np.log(np.linalg.eigvalsh(points.T @ points / len(points))[[0, 2]].clip(0) + 0.1) / 2 - 1
    inputs = [np.c_[nodes, np.tile(extents, (len(points), 1))].astype(np.float32)]
    for to, source, count, reach in LINKS:
        heard = (
            few_nearest(points[: sizes[source]], points[: sizes[to]], count) if source else near[: sizes[to], :count]
        )
        heard = np.ascontiguousarray(heard)
        inputs += [_edges(points / reach, frames, heard), heard]
    return Graphs(order, spacing, frames, inputs)


@helper
def _axis(frames: np.ndarray, point: int, axis: int) -> Vector:
    return frames[point, axis, 0], frames[point, axis, 1], frames[point, axis, 2]


@helper
def in_frame(frames: np.ndarray, point: int, a: Vector) -> Vector:
    return dot(_axis(frames, point, _X), a), dot(_axis(frames, point, _Y), a), dot(_axis(frames, point, _Z), a)


@helper
def softened(height: float) -> float:
    return 2 * _HEIGHT_GAIN * height / (1 + _HEIGHT_GAIN * abs(height) / 2)


@kernel
def _framed(points: np.ndarray, near: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """z is the plane's normal and x lies in it. Both point away from the neighbours, which is outwards at an edge."""
    frames, nodes = np.empty((len(points), 3, 3)), np.empty((len(points), NODE_FEATURES - 2))
    for i in range(len(points)):
        point, z, away, heights = row(points, i), row(normals, i), ZERO, 0.0
        for k in range(near.shape[1]):
            offset = subtract(point, row(points, near[i, k]))
            away = add(away, scale(offset, 1 / near.shape[1]))
            heights += dot(offset, z) ** 2 / near.shape[1]
        z = scale(z, 1.0 if dot(away, z) >= 0 else -1.0)
        x = unit(flattened(away, z))
        set_row(frames[i], _X, x)
        set_row(frames[i], _Y, cross(z, x))
        set_row(frames[i], _Z, z)
        from_centre = in_frame(frames, i, unit(point))
        features = (
            2 * dot(away, x) - 1,
            softened(dot(away, z)) - 1,
            np.log(heights + 1e-3) / 2 + 1,
            length(subtract(point, row(points, near[i, -1]))) * 2 - 5.5,
            np.log(length(point) + 1) - 2,
            *from_centre,
        )
        store(nodes[i], features)
    return frames, nodes


@kernel
def _edges(points: np.ndarray, frames: np.ndarray, near: np.ndarray) -> np.ndarray:
    edges = np.empty((*near.shape, EDGE_FEATURES), np.float32)
    for i in range(len(near)):
        for k in range(near.shape[1]):
            j = near[i, k]
            offset = in_frame(frames, i, subtract(row(points, j), row(points, i)))
            z, x = in_frame(frames, i, _axis(frames, j, _Z)), in_frame(frames, i, _axis(frames, j, _X))
            side = 1.0 if z[_Z] >= 0 else -1.0
            # Along the mean of the two normals, curvature cancels.
            rise = (offset[_Z] + side * dot(offset, z)) / 2
            features = (
                *offset,
                2 * length(offset) - 2,
                softened(offset[_Z]),
                softened(rise),
                2 * side * z[_X],
                2 * side * z[_Y],
                3 * side * z[_Z] - 2.5,
                side,
                x[_X],
                x[_Y],
            )
            store(edges[i, k], features)
    return edges
