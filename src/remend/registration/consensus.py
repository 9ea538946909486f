"""Rigid motions that many matches agree on, when as few as one match in a hundred is right.

Two right matches keep the distance and the angles between their keypoints. From each match, a set of pairwise
compatible ones is grown, preferring those that share most compatible partners with it (after SC²-PCR, Chen et al.
2022). Nothing is drawn at random.
"""

from typing import Any, NamedTuple

import numpy as np

from remend.geometry.bits import bit_count, lowest_bit
from remend.geometry.compiled import helper, kernel
from remend.geometry.tables import Columns, in_columns
from remend.geometry.vectors import column, dot, length, subtract
from remend.jobs.threads import in_parallel, lots_of
from remend.registration.matching import Matches
from remend.registration.support import INLIER, Support

_SAME_LENGTH = np.float32(1.5)  # scales: keypoints of one spot lie up to one apart
_SAME_COSINE = np.float32(0.3)  # allows for normals that are some 15° off
_SMALLEST_SET = 3  # which fixes a pose
_LARGEST_SET = 24  # its pose is good enough to find the other inliers
_SETS_PER_MATCH = 2  # a match that is in so many sets starts none of its own
_FITTED_SETS = 500  # the largest
_ROUGH_REACH = 1.5 * INLIER  # a pose from one set is least right far from it
_PARTS = 2  # fixed, so that the result does not depend on the number of cores
_ROWS_AT_ONCE, _SETS_AT_ONCE = 128, 64  # so that their tables stay in the processor's cache
_WORD = 64  # bits
_LINE = 512  # bits: rows are whole vectors long


class _PairShape(NamedTuple):
    """What no motion changes about two keypoints. The cosines ignore the normals' signs."""

    distance: float
    between_normals: float
    at_first: Any  # between its normal and the line to the other
    at_second: Any


def propose(support: Support) -> np.ndarray:
    """(k, 4, 4) target_from_source poses, best supported first. Many are nearly the same."""
    members, sizes = _sets_in(_compatibility(support.matches))
    largest = np.argsort(-sizes, kind="stable")[: min(_FITTED_SETS, np.count_nonzero(sizes >= _SMALLEST_SET))]

    def refitted(sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rough = support.fit_sets(members[sets], np.arange(_LARGEST_SET) < sizes[sets, None])
        weights = support.weights(rough, _ROUGH_REACH)
        return support.fit(weights), weights.sum(axis=1)

    poses, totals = map(np.concatenate, zip(*in_parallel(refitted, lots_of(largest, _SETS_AT_ONCE)), strict=True))
    return poses[np.argsort(-totals)[: np.count_nonzero(totals > 1)]]


def _compatibility(matches: Matches) -> np.ndarray:
    """A row of words for each match, with a bit for each other."""
    source, target, count = in_columns(matches.source), in_columns(matches.target), len(matches.mutual)

    def bits_of(rows: np.ndarray) -> np.ndarray:
        compatible = np.zeros((len(rows), count + -count % _LINE), np.bool_)
        _mark_compatible(source, target, rows, compatible)
        return np.packbits(compatible, axis=1, bitorder="little").view("<u8")

    return np.concatenate(in_parallel(bits_of, lots_of(np.arange(count), _ROWS_AT_ONCE)))


def _sets_in(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(members, sizes) of the set that each match starts. A size counts those that could still have joined."""
    members, sizes = np.zeros((len(bits), _LARGEST_SET), np.int32), np.zeros(len(bits), np.int32)
    in_parallel(lambda part: _grow_sets(bits, part, members, sizes), range(_PARTS))
    return members, sizes


@helper
def _pair_shape(side: Columns, i: int, j: int) -> _PairShape:
    line = subtract(column(side.points, j), column(side.points, i))
    first, second, distance = column(side.normals, i), column(side.normals, j), length(line)
    per_length = np.float32(1) / (distance + _SAME_LENGTH)
    return _PairShape(
        distance, abs(dot(first, second)), abs(dot(first, line)) * per_length, abs(dot(second, line)) * per_length
    )


@kernel
def _mark_compatible(source: Columns, target: Columns, rows: np.ndarray, compatible: np.ndarray) -> None:
    for k in range(len(rows)):
        i = rows[k]
        for j in range(source.points.shape[1]):
            a, b = _pair_shape(source, i, j), _pair_shape(target, i, j)
            lengths = (abs(a.distance - b.distance) < _SAME_LENGTH) & (a.distance > 0) & (b.distance > 0)
            ends = (abs(a.at_first - b.at_first) < _SAME_COSINE) & (abs(a.at_second - b.at_second) < _SAME_COSINE)
            compatible[k, j] = lengths & ends & (abs(a.between_normals - b.between_normals) < _SAME_COSINE)


@kernel
def _grow_sets(bits: np.ndarray, part: int, members: np.ndarray, sizes: np.ndarray) -> None:
    count = len(bits)
    open_, shared, uses = np.empty(count, np.uint32), np.empty(count, np.int32), np.zeros(count, np.int32)
    for seed in range(part, count, _PARTS):
        if uses[seed] >= _SETS_PER_MATCH:
            continue
        left = _list_partners(bits, seed, open_, shared)
        members[seed, 0], size = seed, 1
        while left and size < _LARGEST_SET:
            newest, kept = open_[_first_greatest(shared, left)], 0
            members[seed, size], size = newest, size + 1
            uses[newest] += 1
            for k in range(left):
                other = open_[k]
                open_[np.uintp(kept)], shared[np.uintp(kept)] = other, shared[k]
                kept += _is_set(bits, newest, other)
            left = kept
        for k in range(left):
            uses[open_[k]] += 1
        sizes[seed] = size + left


@helper
def _list_partners(bits: np.ndarray, seed: int, partners: np.ndarray, shared: np.ndarray) -> int:
    """Write the partners of `seed`, and how many partners each shares with it. Returns their number."""
    count = 0
    for word in range(bits.shape[1]):
        rest = bits[seed, word]
        while rest:
            partners[count] = word * _WORD + lowest_bit(rest)
            count, rest = count + 1, rest & (rest - np.uint64(1))
    for k in range(count):
        total = 0
        for word in range(bits.shape[1]):
            total += bit_count(bits[np.uintp(seed), word] & bits[partners[k], word])
        shared[k] = total
    return count


@helper
def _is_set(bits: np.ndarray, match: int, other: np.uint32) -> bool:
    return bool(bits[match, other // np.uint32(_WORD)] >> (other % np.uint32(_WORD)) & np.uint64(1))


@helper
def _first_greatest(values: np.ndarray, count: int) -> int:
    """In two loops, since a maximum vectorises and an argmax does not."""
    greatest, k = np.int32(0), 0
    for each in range(count):
        greatest = max(greatest, values[each])
    while values[k] < greatest:
        k += 1
    return k
