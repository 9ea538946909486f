"""How well poses agree with matches, and the poses that agree best with weighted ones. Lengths are in scales."""

import numpy as np

from remend.geometry.points import squared_lengths
from remend.geometry.poses import identities, nearest_rotation
from remend.registration.matching import Matches

INLIER = 2.0  # scales: two keypoints of one spot lie up to one apart, and a rough pose adds as much


class Support:
    """The squared error of a match from p to q is linear in these terms: q pᵀ, p, q, 1, and |p|² + |q|²."""

    def __init__(self, matches: Matches) -> None:
        p, q = matches.source.points.T, matches.target.points.T
        squares = squared_lengths(p.T) + squared_lengths(q.T)
        self.matches = matches
        self._terms = np.vstack([*(q[:, None] * p), p, q, np.ones(len(squares)), squares], dtype=np.float32)

    def weights(self, poses: np.ndarray, reach: float = INLIER) -> np.ndarray:
        """(poses, matches): 1 - |R p + t - q|² / reach², or 0."""
        rotations, shifts = poses[:, :3, :3], poses[:, :3, 3]
        back, constant = np.einsum("kji,kj->ki", rotations, shifts), squared_lengths(shifts) - reach**2
        factors = np.column_stack([-2 * rotations.reshape(-1, 9), 2 * back, -2 * shifts, constant, np.ones(len(poses))])
        weights = (factors / -(reach**2)).astype(np.float32) @ self._terms
        return np.maximum(weights, 0, out=weights)

    def fit(self, weights: np.ndarray) -> np.ndarray:
        """Kabsch's pose for each row of (poses, matches) weights."""
        return _fitted(weights @ self._terms.T)

    def fit_sets(self, members: np.ndarray, present: np.ndarray) -> np.ndarray:
        """The same for (poses, k) indices of matches, of which those count that are `present`."""
        return _fitted(np.einsum("tnk,nk->nt", self._terms[:, members], present))


def _fitted(sums: np.ndarray) -> np.ndarray:
    outer, p, q, total, _ = np.split(sums.astype(float), np.cumsum([9, 3, 3, 1]), axis=1)
    p, q = p / (total + 1e-9), q / (total + 1e-9)
    poses = identities(len(sums))
    poses[:, :3, :3] = nearest_rotation(outer.reshape(-1, 3, 3) - total[:, :, None] * q[:, :, None] * p[:, None, :])
    poses[:, :3, 3] = q - np.einsum("kij,kj->ki", poses[:, :3, :3], p)
    return poses
