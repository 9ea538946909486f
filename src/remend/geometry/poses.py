"""Rigid motions as 4×4 float64 matrices that act on column vectors."""

import numpy as np
from scipy.spatial.transform import Rotation


def rigid(rotation: np.ndarray | None = None, translation: np.ndarray | float = 0.0) -> np.ndarray:
    """The pose x ↦ rotation · x + translation."""
    pose = np.eye(4)
    if rotation is not None:
        pose[:3, :3] = rotation
    pose[:3, 3] = translation
    return pose


def moved(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ pose[:3, :3].T + pose[:3, 3]


def turned(pose: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return directions @ pose[:3, :3].T


def inverse(poses: np.ndarray) -> np.ndarray:
    """Invert (..., 4, 4) rigid motions."""
    result = np.zeros_like(poses)
    result[..., :3, :3] = np.swapaxes(poses[..., :3, :3], -1, -2)
    result[..., :3, 3:] = -result[..., :3, :3] @ poses[..., :3, 3:]
    result[..., 3, 3] = 1
    return result


def random_pose(rng: np.random.Generator, reach: float = 1.0) -> np.ndarray:
    """A uniformly random rotation, and a shift of about `reach` along each axis."""
    return rigid(Rotation.random(rng=rng).as_matrix(), rng.normal(scale=reach, size=3))


def displacement(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> float:
    """The mean distance between where two poses put `points`."""
    return float(np.linalg.norm(moved(first - second, points), axis=1).mean())


def normalised(vectors: np.ndarray) -> np.ndarray:
    """(..., d) vectors at length one. Zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
