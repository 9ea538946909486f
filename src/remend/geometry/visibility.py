"""Which side of each point is the outside.

Outwards is where a point can be seen from. Unlike spreading one sign over the surface, that cannot leak through a
wall or around a sharp edge.
"""

import numpy as np

from remend.geometry.compiled import kernel
from remend.geometry.points import even_directions, squared_lengths
from remend.geometry.vectors import add, cross, dot, perpendicular, row, subtract

_PIXEL = 2.4  # spacings: a pixel then holds about six points of the near side, so the far side rarely shows
_GRAZING = 0.4  # cosine: a view that is less square, as on an outline, says nothing
_OFF_PLANE = 0.6  # spacings at which a neighbour counts for half: it may be on the other side of a thin wall
_SIGHT_WEIGHT, _NEIGHBOUR_WEIGHT = 2.0, 0.4  # so that one square sighting outweighs a few neighbours, but not all
_DECIDED = 0.3  # belief
_SETTLING_SWEEPS, _MOST_SWEEPS = 12, 300  # belief has to travel to where no view reaches, as inside a bottle


def sightings(points: np.ndarray, normals: np.ndarray, spacing: float, views: int) -> tuple[np.ndarray, np.ndarray]:
    """How squarely and how often each point is the nearest in its pixel, seen from the front and from the back."""
    in_pixels = points / (_PIXEL * spacing)
    side = 2 * int(np.sqrt(squared_lengths(in_pixels).max())) + 3
    front, back = np.zeros((2, len(points)))
    _look(in_pixels, normals, even_directions(views), np.full((side, side), -1, np.int32), front, back)
    return front, back


@kernel
def _look(
    points: np.ndarray, normals: np.ndarray, views: np.ndarray, image: np.ndarray, front: np.ndarray, back: np.ndarray
) -> None:
    middle = len(image) / 2
    for view in range(len(views)):
        towards = row(views, view)
        right = perpendicular(towards)
        up = cross(towards, right)
        for i in range(len(points)):
            x, y = int(dot(row(points, i), right) + middle), int(dot(row(points, i), up) + middle)
            if image[x, y] < 0 or dot(subtract(row(points, i), row(points, image[x, y])), towards) > 0:
                image[x, y] = i
        for x in range(len(image)):
            for y in range(len(image)):
                seen = image[x, y]
                if seen >= 0:
                    facing = dot(row(normals, seen), towards)
                    front[seen] += max(0.0, facing - _GRAZING)
                    back[seen] += max(0.0, -facing - _GRAZING)
                    image[x, y] = -1


def oriented(points: np.ndarray, normals: np.ndarray, seen: np.ndarray, near: np.ndarray, spacing: float) -> np.ndarray:
    """The normals, turned outwards. `seen` is front less back sightings, and `near` each point's neighbours."""
    return np.where(_settle_signs(points / spacing, normals, seen, near)[:, None] < 0, -normals, normals)


@kernel
def _settle_signs(points: np.ndarray, normals: np.ndarray, seen: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Each point's belief that its normal points outwards, from its sightings and from neighbours in its plane."""
    coupling, belief = np.empty(near.shape, np.float32), np.zeros(len(points))
    for i in range(len(points)):
        for k in range(near.shape[1]):
            own, other = row(normals, i), row(normals, near[i, k])
            cosine = dot(own, other)
            shared = add(own, other) if cosine > 0 else subtract(own, other)
            height = dot(subtract(row(points, near[i, k]), row(points, i)), shared) / 2
            coupling[i, k] = cosine * abs(cosine) / (1 + (height / _OFF_PLANE) ** 4)
    for sweep in range(_MOST_SWEEPS):
        newly_reached = 0
        for i in range(len(points)):
            support = _SIGHT_WEIGHT * seen[i]
            for k in range(1, near.shape[1]):
                support += _NEIGHBOUR_WEIGHT * coupling[i, k] * belief[near[i, k]]
            updated = support / (1 + abs(support))
            newly_reached += (abs(belief[i]) < _DECIDED) & (abs(updated) >= _DECIDED)
            belief[i] = updated
        if sweep >= _SETTLING_SWEEPS and newly_reached == 0:
            break
    return belief
