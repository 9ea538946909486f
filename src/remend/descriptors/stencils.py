"""The input of the fast DIP: nested patches on three levels, in terms that no rotation changes.

The published frame has three axes, and on real scans two frames of one spot seldom agree. Here a frame is the
normal alone, of either sign. Neighbours are described by products that survive a flip of any normal, and their
directions about the normal enter only through moments, whose invariants the network takes.
"""

from typing import NamedTuple

import numpy as np

from remend.descriptors.surface import Surface, spread
from remend.geometry.compiled import helper, kernel
from remend.geometry.neighbours import Balls, balls, gather
from remend.geometry.tables import selected
from remend.geometry.vectors import cross, dot, perpendicular, row, scale, store, subtract
from remend.jobs.threads import in_parallel

PAIR_FEATURES = 16
_PARALLEL = 7  # the pair feature that is 1 for parallel normals and -1 for perpendicular ones
MOMENTS = 6  # 1, height, and the first two harmonics of the angle about the normal
_MOST_FOUND = 256  # more keypoints than fit in any of the balls
_FLAT = 0.03  # of the radius: a patch whose mean height is well below this has no clear inner side
_ON_AXIS = 0.05  # of the radius: nearer to the normal, a neighbour's direction fades, since it is undefined
_SHALLOW, _STRETCHED_LIMIT = 0.15, 1.5  # a value that is stretched to half of the limit, and that limit
_TRAIT_FLOOR = 0.05  # traits enter as logarithms, and differences below this are noise


class Reach(NamedTuple):
    """Which level's points gather from which; level k has points 2ᵏ scales apart. A flat patch nearly fills `room`."""

    centres: int
    neighbours: int
    radius: float
    room: int


REACHES = (
    Reach(centres=0, neighbours=0, radius=2.6, room=16),
    Reach(centres=1, neighbours=0, radius=3.6, room=32),
    Reach(centres=1, neighbours=1, radius=7.2, room=32),
    Reach(centres=2, neighbours=2, radius=15.0, room=32),
    Reach(centres=1, neighbours=2, radius=10.0, room=16),
    Reach(centres=0, neighbours=1, radius=5.0, room=16),
)


class Stencil(NamedTuple):
    neighbours: np.ndarray  # (centres, room)
    pairs: np.ndarray  # (centres, room, PAIR_FEATURES)
    moments: np.ndarray  # (centres, MOMENTS, room) weights; zero where a patch has no more neighbours


def network_input(surface: Surface) -> list[np.ndarray]:
    """The arguments of `FastDip.forward`."""
    middle = spread(surface.points, 2.0)
    coarse = spread(surface.points[middle], 4.0)
    levels = [surface, selected(surface, middle), selected(surface, middle[coarse])]
    stencils = in_parallel(lambda reach: _stencil(levels[reach.centres], levels[reach.neighbours], reach), REACHES)
    traits = (np.log1p(surface.traits / _TRAIT_FLOOR) - 1).astype(np.float32)
    return [traits, middle, coarse, *(array for stencil in stencils for array in stencil)]


def bend(arrays: list[np.ndarray]) -> np.ndarray:
    """From a `network_input`: the mean squared sine between each keypoint's normal and those around it."""
    stencil = Stencil(*arrays[-len(Stencil._fields) :])
    return np.einsum("nk,nk->n", stencil.moments[:, 0], 1 - stencil.pairs[:, :, _PARALLEL]) / 2


def _stencil(centres: Surface, others: Surface, reach: Reach) -> Stencil:
    size = len(centres.points)
    stencil = Stencil(
        np.zeros((size, reach.room), np.int64),
        np.zeros((size, reach.room, PAIR_FEATURES), np.float32),
        np.zeros((size, MOMENTS, reach.room), np.float32),
    )
    _fill(centres, others, balls(others.points, reach.radius), stencil)
    return stencil


@kernel
def _fill(centres: Surface, others: Surface, index: Balls, stencil: Stencil) -> None:
    near = np.empty(_MOST_FOUND, np.int32)
    for i in range(len(centres.points)):
        centre, z_axis = row(centres.points, i), row(centres.normals, i)
        x_axis = perpendicular(z_axis)
        y_axis = cross(z_axis, x_axis)
        found = gather(index, centre, near)
        count = min(found, stencil.neighbours.shape[1])
        total, bulk = 1e-6, 0.0
        for k in range(count):
            stencil.neighbours[i, k] = near[k * found // count]
            offset = scale(subtract(row(others.points, stencil.neighbours[i, k]), centre), 1 / index.radius)
            weight = 1 - dot(offset, offset) ** 2
            total, bulk = total + weight, bulk + weight * dot(offset, z_axis)
        side = np.tanh(bulk / ((total + 1) * _FLAT))  # DIP's rule for the sign of z, made continuous
        for k in range(count):
            offset = scale(subtract(row(others.points, stencil.neighbours[i, k]), centre), 1 / index.radius)
            normal = row(others.normals, stencil.neighbours[i, k])
            x, y, z = dot(offset, x_axis), dot(offset, y_axis), dot(offset, z_axis)
            radial = np.sqrt(x * x + y * y)
            cos, sin = x / (radial + _ON_AXIS), y / (radial + _ON_AXIS)
            n_x, n_y, n_z = dot(normal, x_axis), dot(normal, y_axis), dot(normal, z_axis)
            n_out, n_round = n_x * cos + n_y * sin, n_y * cos - n_x * sin
            height, lean, twist = _stretched(z), _stretched(n_out * n_z), _stretched(n_round * n_z)
            features = (
                1.0, 2 * radial - 1, 2 * dot(offset, offset) - 1, 2 * abs(z), abs(height), 2 * side * z, side * height,
                2 * n_z**2 - 1, 2 * n_out**2, _stretched(1 - abs(n_z)), abs(_stretched(dot(normal, offset))),
                height * lean, side * lean, twist, 2 * height * n_out * n_round, 2 * side * n_out * n_round,
            )  # fmt: skip
            store(stencil.pairs[i, k], features)
            moments = (1.0, 4 * height, 4 * x, 4 * y, 4 * (cos * cos - sin * sin), 8 * cos * sin)
            for moment in range(MOMENTS):
                stencil.moments[i, moment, k] = moments[moment] * (1 - dot(offset, offset) ** 2) / total
        _centre(stencil.moments, i)


@helper
def _centre(moments: np.ndarray, i: int) -> None:
    """Make moments blind to what all neighbours share, or they would mostly measure how unevenly those are spread."""
    for moment in range(1, MOMENTS):
        total = np.float32(0)
        for k in range(moments.shape[2]):
            total += moments[i, moment, k]
        for k in range(moments.shape[2]):
            moments[i, moment, k] -= total * moments[i, 0, k]


@helper
def _stretched(value: float) -> float:
    """Magnifies shallow relief, which is all that tells one part of a wall from another."""
    return _STRETCHED_LIMIT * value / (abs(value) + _SHALLOW)
