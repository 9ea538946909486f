"""Rigid motions as 4×4 float64 matrices that act on column vectors."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from remend.geometry.points import centre_of


def rigid(rotation: np.ndarray | None = None, translation: np.ndarray | float = 0.0) -> np.ndarray:
    """The pose x ↦ rotation · x + translation."""
    pose = np.eye(4)
    if rotation is not None:
        pose[:3, :3] = rotation
    pose[:3, 3] = translation
    return pose


def identities(count: int) -> np.ndarray:
    return np.tile(np.eye(4), (count, 1, 1))


def nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    """To each of (..., 3, 3) matrices. For a covariance of target and source points, it is Kabsch's rotation."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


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


def twist_stiffness(points: np.ndarray) -> np.ndarray:
    """(6, 6) S such that a small twist t about the origin moves `points` by a mean squared distance of tᵀ S t."""
    second, (x, y, z) = points.T @ points / len(points), centre_of(points)
    stiffness = np.eye(6)
    stiffness[:3, :3] = np.trace(second) * np.eye(3) - second
    stiffness[:3, 3:] = [[0, -z, y], [z, 0, -x], [-y, x, 0]]
    stiffness[3:, :3] = stiffness[:3, 3:].T
    return stiffness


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
