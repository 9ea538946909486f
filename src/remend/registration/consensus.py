"""Rigid motions that many matches agree on, when as few as one match in a hundred is right.

Two right matches keep the distance and the angles between their keypoints. From each match, a set of pairwise
compatible ones is grown, preferring those that share most compatible partners with it (after SC²-PCR, Chen et al.
2022). Nothing is drawn at random.
"""

import numpy as np

from remend.geometry.compiled import helper, kernel
from remend.jobs.threads import in_parallel
from remend.registration.matching import Matches

INLIER = 2.0  # scales
_SAME_LENGTH = np.float32(1.5)  # scales
_SAME_COSINE = np.float32(0.3)
_SMALLEST_SET, _LARGEST_SET = 3, 24
_SETS_PER_MATCH = 2  # a match that is in so many sets starts none of its own
_FITTED_SETS = 500
_PARTS = 2  # fixed, so that the result does not depend on the number of cores
_WORD = 64


class Support:
    """How well poses agree with matches, and fits to weighted matches. Both are linear in a match's `terms`."""

    def __init__(self, matches: Matches) -> None:
        p, q = matches.source.points, matches.target.points
        outer = (q[:, :, None] * p[:, None, :]).reshape(-1, 9)
        self.terms = np.c_[outer, p, q, np.ones(len(p)), np.square(p).sum(1) + np.square(q).sum(1)]
        self._single = np.ascontiguousarray(self.terms.T, np.float32)

    def weights(self, poses: np.ndarray, reach: float = INLIER) -> np.ndarray:
        """(poses, matches): 1 - |R p + t - q|² / reach², or 0."""
        rotations, shifts = poses[:, :3, :3], poses[:, :3, 3]
        back = np.einsum("kji,kj->ki", rotations, shifts)
        constant = np.square(shifts).sum(1) - reach**2
        factors = np.c_[-2 * rotations.reshape(-1, 9), 2 * back, -2 * shifts, constant, np.ones(len(poses))]
        weights = (factors / -(reach**2)).astype(np.float32) @ self._single
        return np.maximum(weights, 0, out=weights)

    def fit(self, weights: np.ndarray) -> np.ndarray:
        """Kabsch's pose for each row of (poses, matches) weights."""
        outer, p, q, total, _ = np.split((weights @ self._single.T).astype(float), [9, 12, 15, 16], axis=1)
        p, q = p / (total + 1e-9), q / (total + 1e-9)
        left, _, right = np.linalg.svd(outer.reshape(-1, 3, 3) - total[:, :, None] * q[:, :, None] * p[:, None, :])
        left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
        poses = np.tile(np.eye(4), (len(weights), 1, 1))
        poses[:, :3, :3] = left @ right
        poses[:, :3, 3] = q - np.einsum("kij,kj->ki", poses[:, :3, :3], p)
        return poses


def propose(matches: Matches) -> np.ndarray:
    """(k, 4, 4) target_from_source poses, best supported first. Many are nearly the same."""
    count = len(matches.mutual)
    source, target = (np.ascontiguousarray(np.c_[side.points, side.normals].T, np.float32) for side in matches[:2])
    compatible = np.zeros((count, count + -count % _WORD), np.bool_)
    in_parallel(lambda part: _mark_compatible(source, target, part, compatible), range(_PARTS))
    bits = np.packbits(compatible, axis=1).view(np.uint64)
    members, sizes = np.zeros((count, _LARGEST_SET), np.int32), np.zeros(count, np.int32)
    in_parallel(lambda part: _grow_sets(compatible, bits, part, members, sizes), range(_PARTS))

    largest = np.argsort(-sizes, kind="stable")[: min(_FITTED_SETS, np.count_nonzero(sizes >= _SMALLEST_SET))]
    membership = np.zeros((len(largest), count), np.float32)
    sets, places = np.nonzero(np.arange(_LARGEST_SET) < sizes[largest, None])
    membership[sets, members[largest[sets], places]] = 1
    support = Support(matches)
    weights = support.weights(support.fit(membership), 1.5 * INLIER)
    totals = weights.sum(axis=1)
    return support.fit(weights)[np.argsort(-totals)[: np.count_nonzero(totals > 1)]]


@helper
def _pair_shape(side: np.ndarray, i: int, j: int) -> tuple[float, float, float, float]:
    """The distance of two keypoints, and three cosines that ignore the normals' signs."""
    x, y, z = side[0, j] - side[0, i], side[1, j] - side[1, i], side[2, j] - side[2, i]
    distance = np.sqrt(x * x + y * y + z * z)
    per_length = np.float32(1) / (distance + _SAME_LENGTH)
    between = side[3, i] * side[3, j] + side[4, i] * side[4, j] + side[5, i] * side[5, j]
    first, second = side[3, i] * x + side[4, i] * y + side[5, i] * z, side[3, j] * x + side[4, j] * y + side[5, j] * z
    return distance, abs(between), abs(first) * per_length, abs(second) * per_length


@kernel
def _mark_compatible(source: np.ndarray, target: np.ndarray, part: int, compatible: np.ndarray) -> None:
    """`source` and `target` are (6, n) float32 points and normals, laid out so that the inner loop vectorises."""
    for i in range(part, len(compatible), _PARTS):
        for j in range(len(compatible)):
            a, b = _pair_shape(source, i, j), _pair_shape(target, i, j)
            angles = (abs(a[1] - b[1]) < _SAME_COSINE) & (abs(a[2] - b[2]) < _SAME_COSINE)
            lengths = (abs(a[0] - b[0]) < _SAME_LENGTH) & (a[0] > 0) & (b[0] > 0)
            compatible[i, j] = angles & (abs(a[3] - b[3]) < _SAME_COSINE) & lengths


@helper
def _bit_count(word: np.uint64) -> np.uint64:
    """The form that LLVM turns into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def _grow_sets(compatible: np.ndarray, bits: np.ndarray, part: int, members: np.ndarray, sizes: np.ndarray) -> None:
    """A set's size counts the matches that could still have joined when it was full."""
    count = len(compatible)
    open_, shared, uses = np.empty(count + 1, np.int32), np.empty(count, np.int32), np.zeros(count, np.int32)
    for seed in range(part, count, _PARTS):
        if uses[seed] >= _SETS_PER_MATCH:
            continue
        left = 0
        for j in range(count):
            open_[left] = j
            left += compatible[seed, j]
        for k in range(left):
            other, total = open_[k], np.uint64(0)
            for word in range(bits.shape[1]):
                total += _bit_count(bits[seed, word] & bits[other, word])
            shared[k] = total
        members[seed, 0], size = seed, 1
        while left and size < _LARGEST_SET:
            best = 0
            for k in range(left):
                best = k if shared[k] > shared[best] else best
            newest, kept = open_[best], 0
            members[seed, size], size = newest, size + 1
            uses[newest] += 1
            for k in range(left):
                open_[kept], shared[kept] = open_[k], shared[k]
                kept += compatible[newest, open_[k]]
            left = kept
        for k in range(left):
            uses[open_[k]] += 1
        sizes[seed] = size + left
