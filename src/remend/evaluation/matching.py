"""The measures of the 3DMatch and ETH benchmarks, for one pair of scans. Lengths are in metres."""

import numpy as np
from scipy.spatial.transform import Rotation

from remend.geometry.poses import inverse, moved
from remend.registration.matching import nearest_descriptors

INLIER_DISTANCE = 0.1  # τ₁
INLIER_RATIO = 0.05  # τ₂
_LARGEST_RMSE = 0.2  # 3DMatch's
_LARGEST_TURN_DEG, _LARGEST_SHIFT = 15.0, 0.3  # SC²-PCR's


def mutual_matches(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of the descriptors that are each other's nearest, by Euclidean distance."""

    def nearest(queries: np.ndarray, others: np.ndarray) -> np.ndarray:
        # The nearest has the greatest q·o − |o|²/2, which one more column turns into a plain product.
        padded = np.pad(queries, ((0, 0), (0, 1)), constant_values=1)
        return nearest_descriptors(padded, np.c_[others, -np.square(others).sum(axis=1) / 2])[0]

    forward, backward = nearest(source, target), nearest(target, source)
    mutual = np.flatnonzero(backward[forward] == np.arange(len(forward)))
    return mutual, forward[mutual]


def inlier_ratio(source: np.ndarray, target: np.ndarray, truth: np.ndarray) -> float:
    """The share of matched keypoints that the true target_from_source brings within τ₁."""
    return float((np.linalg.norm(moved(truth, source) - target, axis=1) < INLIER_DISTANCE).mean())


def right_by_pose(estimate: np.ndarray, truth: np.ndarray) -> bool:
    """Within 15° and 0.3 m, as SC²-PCR and later papers count."""
    turn = Rotation.from_matrix((inverse(truth) @ estimate)[:3, :3]).magnitude()
    return bool(np.degrees(turn) < _LARGEST_TURN_DEG and np.linalg.norm((estimate - truth)[:3, 3]) < _LARGEST_SHIFT)


def right_by_rmse(estimate: np.ndarray, truth: np.ndarray, information: np.ndarray) -> bool:
    """3DMatch's own test: an RMSE under 0.2 m, approximated through the pair's matrix in gt.info."""
    error = np.linalg.inv(truth) @ estimate
    twist = np.r_[error[:3, 3], Rotation.from_matrix(error[:3, :3]).as_quat(canonical=True)[:3]]
    return bool(twist @ information @ twist / information[0, 0] <= _LARGEST_RMSE**2)
