"""Outward normals for the scan of a solid piece, thin walls included.

Outwards is where a point can be seen from. Unlike spreading one sign over the surface, that cannot leak through a
wall or around a sharp edge.
"""

import numpy as np

from remend.geometry.compiled import add, cross, dot, kernel, perpendicular, row, subtract
from remend.geometry.neighbours import k_nearest
from remend.geometry.normals import plane_normals
from remend.geometry.poses import normalised

_NEIGHBOURS = 16
_NOISY_NEIGHBOURS = 36
_PROBES = 500
_PIXEL = 2.4  # spacings: a pixel then holds about six points of the near side, so the far side rarely shows
_VIEWS_TO_CHECK = 20
_VIEWS_TO_ORIENT = 120
_TRUSTED_COSINE = 0.7  # between given normals and fitted planes, median
_TRUSTED_AGREEMENT = 0.96  # share of sightings from the front
_OPEN_SHEET = 0.3  # share of points seen from both sides, above which a scan has no inside
_SETTLING_SWEEPS = 12
_MOST_SWEEPS = 300


def outward_normals(points: np.ndarray, given: np.ndarray | None, spacing: float) -> np.ndarray:
    """Unit normals for centred points: the `given` ones as far as they deserve trust, or else estimates."""
    if given is None or not _fit_the_surface(points, given):
        return _estimated(points, spacing)
    front, back = _sightings(points, given, spacing, _VIEWS_TO_CHECK)
    agreement = front.sum() / max(front.sum() + back.sum(), 1e-9)
    if max(agreement, 1 - agreement) > _TRUSTED_AGREEMENT:
        return given if agreement > 0.5 else -given
    front, back = _sightings(points, given, spacing, _VIEWS_TO_ORIENT)
    if np.mean(np.minimum(front, back)[front + back > 0] > 0) > _OPEN_SHEET:
        return given
    return _oriented(points, given, front - back, k_nearest(points, points, _NEIGHBOURS)[1], spacing)


def noise_level(points: np.ndarray, normals: np.ndarray) -> float:
    """The standard deviation of points about the surface, judged where it is smoothest."""
    probes = np.arange(0, len(points), max(1, len(points) // _PROBES))
    near = k_nearest(points, points[probes], _NEIGHBOURS)[1][:, 1:]
    same_side = np.einsum("nd,nkd->nk", normals[probes], normals[near]) > 0
    # Along the mean of two normals, curvature cancels and only noise is left.
    heights = ((points[near] - points[probes, None]) * (normals[near] + normals[probes, None])).sum(axis=2) / 2
    mean = (heights * same_side).sum(axis=1, keepdims=True) / same_side.sum(axis=1, keepdims=True).clip(1)
    variance = (np.square(heights - mean) * same_side).sum(axis=1) / same_side.sum(axis=1).clip(1)
    return 1.2 * float(np.sqrt(np.quantile(variance, 0.25)))  # the lower quartile falls a sixth short


def _fit_the_surface(points: np.ndarray, normals: np.ndarray) -> bool:
    stride = max(1, len(points) // _PROBES)
    near = k_nearest(points, points[::stride], _NEIGHBOURS)[1]
    cosines = np.abs((plane_normals(points, near, np.ones(near.shape)) * normals[::stride]).sum(axis=1))
    return bool(np.median(cosines) > _TRUSTED_COSINE)


def _estimated(points: np.ndarray, spacing: float) -> np.ndarray:
    """Fit planes, orient them, then fit again on each point's own side of the wall, as widely as the noise needs."""
    distances, near = k_nearest(points, points, _NEIGHBOURS)
    normals = plane_normals(points, near, np.exp(-((distances / (2 * spacing)) ** 2)))
    front, back = _sightings(points, normals, spacing, _VIEWS_TO_ORIENT)
    normals = _oriented(points, normals, front - back, near, spacing)
    width = 0.9 * spacing + 2.5 * noise_level(points, normals)
    if width > 1.3 * spacing:
        distances, near = k_nearest(points, points, _NOISY_NEIGHBOURS)
    # Sparse spots widen their own window, so that every plane rests on several points.
    nearness = np.exp(-((distances / np.maximum(width, 0.8 * distances[:, 5:6])) ** 2))
    same_side = np.clip(1.5 * np.einsum("nd,nkd->nk", normals, normals[near]) + 0.3, 1e-3, 1)
    refitted = plane_normals(points, near, nearness * same_side)
    return np.where((refitted * normals).sum(axis=1, keepdims=True) < 0, -refitted, refitted)


def _sightings(points: np.ndarray, normals: np.ndarray, spacing: float, views: int) -> tuple[np.ndarray, np.ndarray]:
    """How squarely and how often each point is the nearest in its pixel, seen from the front and from the back."""
    height, azimuth = (2 * np.arange(views) + 1) / views - 1, np.arange(views) * np.pi * (3 - np.sqrt(5))
    directions = np.c_[np.sqrt(1 - height**2) * np.cos(azimuth), np.sqrt(1 - height**2) * np.sin(azimuth), height]
    in_pixels = points / (_PIXEL * spacing)
    side = 2 * int(np.linalg.norm(in_pixels, axis=1).max()) + 3
    front, back = np.zeros((2, len(points)))
    _look(in_pixels, normals, normalised(directions), np.full((side, side), -1, np.int32), front, back)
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
                    # A grazing view, as on an outline, says nothing.
                    front[seen] += max(0.0, facing - 0.4)
                    back[seen] += max(0.0, -facing - 0.4)
                    image[x, y] = -1


def _oriented(
    points: np.ndarray, normals: np.ndarray, seen: np.ndarray, near: np.ndarray, spacing: float
) -> np.ndarray:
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
            coupling[i, k] = cosine * abs(cosine) / (1 + (height / 0.6) ** 4)
    for sweep in range(_MOST_SWEEPS):
        newly_reached = 0
        for i in range(len(points)):
            support = 2 * seen[i]
            for k in range(1, near.shape[1]):
                support += 0.4 * coupling[i, k] * belief[near[i, k]]
            updated = support / (1 + abs(support))
            newly_reached += (abs(belief[i]) < 0.3) & (abs(updated) >= 0.3)
            belief[i] = updated
        if sweep >= _SETTLING_SWEEPS and newly_reached == 0:
            break
    return belief
