"""Outward normals for the scan of a solid piece, thin walls included."""

import numpy as np

from remend.geometry.neighbours import k_nearest
from remend.geometry.normals import plane_normals
from remend.geometry.visibility import oriented, sightings

_NEIGHBOURS, _NOISY_NEIGHBOURS = 16, 36  # two rings of points, or three where the window must be wide
_PROBES = 500  # for a median or a quartile
_TRUSTED_COSINE = 0.7  # between given normals and fitted planes, median
_TRUSTED_AGREEMENT = 0.96  # share of sightings from the front
_OPEN_SHEET = 0.3  # share of points seen from both sides, above which a scan has no inside
_VIEWS_TO_CHECK, _VIEWS_TO_ORIENT = 20, 120  # a check needs only some points to be seen; orienting needs most
_QUARTILE_TO_TYPICAL = 1.2  # the lower quartile of the measured noise falls a sixth short

# The windows that planes are fitted in, in spacings.
_FIRST_WINDOW = 2.0
_CLEAN_WINDOW, _WINDOW_FOR_NOISE = 0.9, 2.5  # the least that holds a ring of points; and what each noise level adds
_WIDE_WINDOW = 1.3  # beyond which it reaches past the first neighbours
_SPARSE_RANK, _SPARSE_WINDOW = 5, 0.8  # a sparse spot widens its own to this share of the way to that neighbour
_SIDE_WEIGHT = (1.5, 0.3)  # slope and offset by the normals' cosine: it fades out just beyond a right angle


def outward_normals(points: np.ndarray, given: np.ndarray | None, spacing: float) -> np.ndarray:
    """Unit normals for centred points: the `given` ones as far as they deserve trust, or else estimates."""
    if given is None or not _fit_the_surface(points, given):
        return _estimated(points, spacing)
    front, back = sightings(points, given, spacing, _VIEWS_TO_CHECK)
    agreement = front.sum() / max(front.sum() + back.sum(), 1e-9)
    if max(agreement, 1 - agreement) > _TRUSTED_AGREEMENT:
        return given if front.sum() > back.sum() else -given
    front, back = sightings(points, given, spacing, _VIEWS_TO_ORIENT)
    if np.mean(np.minimum(front, back)[front + back > 0] > 0) > _OPEN_SHEET:
        return given
    return oriented(points, given, front - back, k_nearest(points, points, _NEIGHBOURS)[1], spacing)


def noise_level(points: np.ndarray, normals: np.ndarray) -> float:
    """The standard deviation of points about the surface, judged where it is smoothest."""
    probes = np.arange(0, len(points), max(1, len(points) // _PROBES))
    near = k_nearest(points, points[probes], _NEIGHBOURS)[1][:, 1:]
    same_side = np.einsum("nd,nkd->nk", normals[probes], normals[near]) > 0
    # Along the mean of two normals, curvature cancels and only noise is left.
    heights = ((points[near] - points[probes, None]) * (normals[near] + normals[probes, None])).sum(axis=2) / 2
    mean = (heights * same_side).sum(axis=1, keepdims=True) / same_side.sum(axis=1, keepdims=True).clip(1)
    variance = (np.square(heights - mean) * same_side).sum(axis=1) / same_side.sum(axis=1).clip(1)
    return _QUARTILE_TO_TYPICAL * float(np.sqrt(np.quantile(variance, 0.25)))


def _fit_the_surface(points: np.ndarray, normals: np.ndarray) -> bool:
    stride = max(1, len(points) // _PROBES)
    near = k_nearest(points, points[::stride], _NEIGHBOURS)[1]
    cosines = np.abs((plane_normals(points, near, np.ones(near.shape)) * normals[::stride]).sum(axis=1))
    return bool(np.median(cosines) > _TRUSTED_COSINE)


def _estimated(points: np.ndarray, spacing: float) -> np.ndarray:
    """Fit planes, orient them, then fit again on each point's own side of the wall, as widely as the noise needs."""
    distances, near = k_nearest(points, points, _NEIGHBOURS)
    normals = plane_normals(points, near, np.exp(-((distances / (_FIRST_WINDOW * spacing)) ** 2)))
    front, back = sightings(points, normals, spacing, _VIEWS_TO_ORIENT)
    normals = oriented(points, normals, front - back, near, spacing)
    width = _CLEAN_WINDOW * spacing + _WINDOW_FOR_NOISE * noise_level(points, normals)
    if width > _WIDE_WINDOW * spacing:
        distances, near = k_nearest(points, points, _NOISY_NEIGHBOURS)
    nearness = np.exp(-((distances / np.maximum(width, _SPARSE_WINDOW * distances[:, [_SPARSE_RANK]])) ** 2))
    same_side = np.polyval(_SIDE_WEIGHT, np.einsum("nd,nkd->nk", normals, normals[near])).clip(1e-3, 1)
    refitted = plane_normals(points, near, nearness * same_side)
    return np.where((refitted * normals).sum(axis=1, keepdims=True) < 0, -refitted, refitted)
