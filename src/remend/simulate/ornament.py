"""Relief for outer surfaces, so that "rough" alone does not mean "broken"."""

import numpy as np
from manifold3d import Manifold

from remend.geometry.neighbours import k_nearest
from remend.geometry.sampling import thin, vertex_normals
from remend.simulate.solids import log_uniform, mesh_of, solid_from, waves

_EDGE = 0.0055  # of the diagonal: fine enough for the smallest studs


def ornamented(solid: Manifold, rng: np.random.Generator) -> Manifold:
    """A solid of unit diagonal with one or two kinds of raised relief, each on part of its surface."""
    points, faces, _ = mesh_of(solid.simplify(0.0003).refine_to_length(_EDGE))
    normals = vertex_normals(points, faces)
    facing_out = np.clip(3 * (normals * points).sum(axis=1) / np.linalg.norm(points, axis=1), 0, 1)
    height = np.zeros(len(points))
    for kind in rng.choice(len(_KINDS), rng.integers(1, 3)):
        region = np.clip(4 * (waves(points, 0.8, rng) + rng.uniform(-0.3, 1.5)), 0, 1)
        height += region * _KINDS[kind](points, normals, rng) * (facing_out if rng.random() < 0.6 else 1)
    return solid_from(points + height[:, None] * normals, faces)


def _studs(points: np.ndarray, normals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    pitch = log_uniform(rng, 0.016, 0.05)
    distance = k_nearest(points[thin(points, normals, pitch)], points, 1)[0][:, 0]
    return rng.uniform(0.15, 0.45) * pitch * np.clip(1 - (distance / (0.6 * pitch)) ** 2, 0, 1)


def _carving(points: np.ndarray, _: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    wavelength = log_uniform(rng, 0.08, 0.4)
    return rng.uniform(0.003, 0.014) * np.tanh(rng.uniform(2, 5) * np.abs(waves(points, wavelength, rng)))


def _ribs(points: np.ndarray, _: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    pitch = log_uniform(rng, 0.018, 0.08)
    along = points[:, 2] + rng.choice([0, 0.05]) * waves(points, 0.5, rng)
    return rng.uniform(0.03, 0.2) * pitch * np.abs(np.sin(np.pi * along / pitch))


def _grain(points: np.ndarray, _: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    wavelength = log_uniform(rng, 0.02, 0.15)
    return log_uniform(rng, 0.004, 0.025) * wavelength * (waves(points, wavelength, rng) + 1)


_KINDS = (_studs, _carving, _ribs, _grain)
