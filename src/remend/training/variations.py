"""Makes many breaks of one. A linear map of all the pieces, or relief on their skin, leaves them fitting together."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from remend.datasets.patterns import Pattern
from remend.geometry.poses import normalised
from remend.geometry.small_clouds import farthest_first
from remend.phformer.published import POINTS
from remend.simulate.solids import log_uniform, waves

_STRETCHED, _STRETCH = 0.6, 0.25  # of the objects, and the logarithm of the factor along an axis, at most
_DISTORTION = 1.2  # the same logarithm
_NOISY, _NOISE = 0.25, 0.15  # spacings, at most
_EVEN = 0.1  # of the objects have evenly spread points, as scanners give them
_EMBOSSED = 0.3  # so that "rough" alone does not mean "broken"
_STYLE_CHANCES = (0.65, 0.6, 0.6)  # that relief is ribbed, only on the sides, and sharp
_PITCH, _RELIEF, _HIGHEST = (0.04, 0.3), (0.04, 0.25), 0.025  # of the object's length; of the pitch; of the length
_DIFFERENCE = 0.002  # of the length: the step over which slopes are taken


def varied(pattern: Pattern, pieces: Sequence[int], rng: np.random.Generator) -> Pattern:
    """These `pieces` with POINTS points each, perhaps embossed, mirrored, stretched, or noisy."""
    if rng.random() < _EVEN:
        chosen = np.array([rng.permutation(farthest_first(pattern.points[piece], POINTS)) for piece in pieces])
    else:
        chosen = np.array([rng.permutation(pattern.points.shape[1])[:POINTS] for _ in pieces])
    category, adjacency, areas, *columns = pattern
    rows = np.array(pieces)[:, None]
    pattern = Pattern(category, adjacency[rows, pieces], areas[pieces], *(each[rows, chosen] * 1.0 for each in columns))
    pattern = _stretched(_embossed(pattern, rng) if rng.random() < _EMBOSSED else pattern, rng)

    noise = rng.uniform(0, _NOISE) * (rng.random() < _NOISY) * np.sqrt(pattern.areas / POINTS)
    shifts = noise[:, None, None] * rng.normal(size=pattern.points.shape)
    return pattern._replace(points=pattern.points + shifts, to_rim=pattern.to_rim - shifts)


def distorted(pattern: Pattern, rng: np.random.Generator) -> Pattern:
    """Stretched far beyond what `varied` does, along slanting axes, which makes slivers and oblique cracks."""
    axes = Rotation.random(rng=rng).as_matrix()
    return _mapped(pattern, axes * np.exp(rng.uniform(-1, 1, 3) * rng.uniform(0, _DISTORTION)) @ axes.T)


def _stretched(pattern: Pattern, rng: np.random.Generator) -> Pattern:
    stretch = np.exp(rng.uniform(-_STRETCH, _STRETCH, 3) * (rng.random() < _STRETCHED)) * rng.choice([-1, 1], 3)
    return _mapped(pattern, np.diag(stretch))


def _mapped(pattern: Pattern, matrix: np.ndarray) -> Pattern:
    """By a symmetric matrix."""
    across = np.linalg.inv(matrix)
    rim_normals = normalised(pattern.rim_normals @ across)
    return pattern._replace(
        areas=pattern.areas * np.abs(np.linalg.det(matrix)) ** (2 / 3),
        points=pattern.points @ matrix,
        normals=normalised(pattern.normals @ across),
        to_rim=pattern.to_rim @ matrix,
        rim_normals=rim_normals,
        rim_outwards=normalised(_along(pattern.rim_outwards @ across, rim_normals)),
    )


def _embossed(pattern: Pattern, rng: np.random.Generator) -> Pattern:
    """Ribs or bumps, everywhere or only on the sides. Fracture faces stay as they are, a little short of the rim."""
    pitch = log_uniform(rng, *_PITCH)
    height = min(_HIGHEST, pitch * rng.uniform(*_RELIEF))
    across = normalised(rng.normal(size=3) * [[1, 1, 1], [1, 1, 0], [0, 0, 1]][rng.integers(3)])
    ribbed, only_sides, sharp = rng.random(3) < _STYLE_CHANCES

    points = np.stack([pattern.points, pattern.points + pattern.to_rim]).astype(float)
    normals = np.stack([pattern.normals, pattern.rim_normals]).astype(float)
    probes = (points[..., None, :] + _DIFFERENCE * np.eye(4, 3)).reshape(-1, 3)
    field = np.sin(np.pi * probes @ across / pitch) if ribbed else waves(probes, 2 * pitch, rng) / 2
    heights = height * (np.abs(field) if sharp else field**2).reshape(*points.shape[:-1], 4)
    heights *= ((1 - pattern.fractured) * normals.any(axis=-1) * (1 - only_sides * normals[..., 2] ** 2))[..., None]
    beside, here = np.split(heights, [3], axis=-1)
    points += here * normals
    normals = normalised(normals - _along((beside - here) / _DIFFERENCE, normals))
    return pattern._replace(points=points[0], normals=normals[0], to_rim=points[1] - points[0], rim_normals=normals[1])


def _along(vectors: np.ndarray, normals: np.ndarray) -> np.ndarray:
    return vectors - normals * (vectors * normals).sum(axis=-1, keepdims=True)
