"""Rigid motions as 4×4 float64 matrices that act on column vectors."""

import numpy as np
from scipy.spatial.distance import cdist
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


def separations(poses: np.ndarray, others: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each pose and each other pose, the root-mean-square distance between where the two put `points`."""
    homogeneous = np.c_[points, np.ones(len(points))]
    variances, axes = np.linalg.eigh(homogeneous.T @ homogeneous / len(points))
    root = axes * np.sqrt(variances.clip(0))
    return cdist((poses[:, :3] @ root).reshape(-1, 12), (others[:, :3] @ root).reshape(-1, 12))


def distinct(close: np.ndarray) -> list[int]:
    """The poses that are not close to an earlier one that is kept, given which are `close` to which."""
    covered, kept = np.zeros(len(close), bool), []
    for index in range(len(close)):
        if not covered[index]:
            kept.append(index)
            covered |= close[index]
    return kept


def rescaled(poses: np.ndarray, factor: float) -> np.ndarray:
    """The same (..., 4, 4) motions, for coordinates that are `factor` times as large."""
    poses = poses.copy()
    poses[..., :3, 3] *= factor
    return poses


def normalised(vectors: np.ndarray) -> np.ndarray:
    """(..., d) vectors at length one. Zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
