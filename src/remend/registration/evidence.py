"""Measurements for and against candidate poses, which the verdict weighs. Lengths are in scales."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from remend.descriptors.surface import LOPSIDEDNESS, ROUGHNESS
from remend.geometry.compiled import helper, kernel
from remend.geometry.grid import NOTHING, nearest
from remend.geometry.icp import FREEDOMS
from remend.geometry.points import radius_of
from remend.geometry.poses import inverse
from remend.geometry.vectors import Vector, cross, dot, length, move, row, scale, subtract, turn
from remend.jobs.threads import in_parallel
from remend.registration.scan import Indexed
from remend.registration.settling import SAME_FACE
from remend.registration.support import INLIER, Support
from remend.registration.viewpoint import View, map_cell

_PROBES = 2000  # of the smaller scan; the larger gives the same share of its keypoints
_QUICK_PROBES = 400  # enough for two counts
# The verdict was trained on these measurements, so changing a number below means training it again.
_TOUCHING, _TIGHT = 0.6, 0.2  # gaps: what a depth camera's distortion leaves, and what a laser's does
_OVER = 1.0  # a point this close to a keypoint along the surface lies over that surface
_RIM = 0.3  # lopsidedness from which a keypoint is at the edge of its scan
_SMOOTH = 0.15  # roughness below which a keypoint's plane can be trusted
_ACROSS = 0.5  # cosine below which two directions cross
_ALIKE, _VERY_ALIKE, _UNLIKE = 0.6, 0.8, 0.3  # cosines of descriptors
_IN_FRONT, _FAR_IN_FRONT = 2.5, 8.0  # beyond the depth map's own error; and beyond that of a guessed viewpoint
_FEW = 10  # touching points, added so that a share of almost none stays small
_LARGEST_RATIO = 3  # of the root of a count to the root of the touching points


class Tally(IntEnum):
    """Sums over the keypoints of one scan, placed in the other."""

    NEAR = 0
    TOUCHING = 1
    TIGHT = 2
    HOVERING = 3  # over the other surface, but off it
    HOVERING_SMOOTH = 4
    CROSSING = 5
    LIKENESS = 6  # from here on, of touching points only
    ALIKE = 7
    VERY_ALIKE = 8
    DISTINCTIVE = 9  # ρ
    DISTINCTIVE_ALIKE = 10
    DISTINCTIVE_UNLIKE = 11
    BOTH_ROUGH = 12
    ONE_ROUGH = 13
    BOTH_RIMS = 14
    OPPOSED = 15  # the two scanners would have seen it from opposite sides
    DISTINCTIVE_MISSED = 16  # ρ of points that are near but do not touch


class Sight(IntEnum):
    """Where keypoints lie in the other scan's depth map."""

    IN_VIEW = 0
    IN_FRONT = 1
    FAR_IN_FRONT = 2
    IN_FRONT_FACING = 3


FEATURES = 2 * (len(Tally) + 2 * len(Sight)) + 17  # counts and their shares; then the scans, the matches and the grip


class Evidence(NamedTuple):
    """For k poses.

    Attributes:
        features: (k, 2, f) float32: the verdict's input, from the source's side and from the target's.
        overlaps: (k, 2): the share of the source that touches the target, and the reverse.
        grip: How firmly the overlap resists its easiest motion: 0 if it can slide, ⅓ at most.
    """

    features: np.ndarray
    overlaps: np.ndarray
    grip: np.ndarray


class Clash(NamedTuple):
    """Keypoints of one scan that touch another, and that lie well inside space which the other saw to be empty."""

    contact: float
    conflict: float


class _Sums(NamedTuple):
    tallies: np.ndarray  # (k, Tally)
    sights: np.ndarray  # (k, views, Sight)
    stiffness: np.ndarray  # (k, 6, 6) against a twist
    moments: np.ndarray  # (k, 4): of the touching points, x y z and the squared distance from the origin


def weigh(poses: np.ndarray, source: Indexed, target: Indexed, support: Support) -> Evidence:
    """`source` is the scan with fewer keypoints."""
    share = min(1.0, _PROBES / len(source.surface.points))
    sides = [(poses, source, target), (inverse(poses), target, source)]
    sums = in_parallel(lambda side: _summed(*side, share), sides)
    grips, holds, spreads = _grip(sums[0])
    shared = np.c_[
        _logarithms(_agreement(poses, support)), np.log(grips + 1e-4), np.log(holds + 1e-4), np.log1p(spreads)
    ]
    features = [np.c_[_side_features(each, share, *side), shared] for each, side in zip(sums, sides, strict=True)]
    touching = np.column_stack([each.tallies[:, Tally.TOUCHING] for each in sums]) / share
    overlaps = touching / (len(source.surface.points), len(target.surface.points))
    return Evidence(np.stack(features, axis=1).astype(np.float32), overlaps.clip(max=1), grips[:, 0])


def clash_of(pose: np.ndarray, own: Indexed, other: Indexed) -> Clash:
    share = min(1.0, _QUICK_PROBES / len(own.surface.points))
    sums = _summed(pose[None], own, other, share)
    return Clash(sums.tallies[0, Tally.TOUCHING] / share, sums.sights[0, 0, Sight.FAR_IN_FRONT] / share)


def _logarithms(counts: np.ndarray) -> np.ndarray:
    return np.log1p(np.maximum(counts, 0))


def _summed(poses: np.ndarray, own: Indexed, other: Indexed, share: float) -> _Sums:
    shapes = (len(Tally),), (len(other.views), len(Sight)), (FREEDOMS, FREEDOMS), (4,)
    sums = _Sums(*(np.zeros((len(poses), *shape)) for shape in shapes))
    _tally(poses, own, other, int(share * len(own.surface.points)), sums)
    return sums


def _side_features(sums: _Sums, share: float, poses: np.ndarray, own: Indexed, other: Indexed) -> np.ndarray:
    counts = np.c_[sums.tallies, sums.sights.reshape(len(poses), -1)] / share
    touching = counts[:, [Tally.TOUCHING]] + _FEW
    eyes = poses[:, :3, :3] @ own.views[0].eye + poses[:, :3, 3]
    radius = radius_of(other.surface.points)
    baseline = np.linalg.norm(eyes - other.views[0].eye, axis=1) / (np.linalg.norm(other.views[0].eye) + radius)
    scans = np.log([len(own.surface.points), *(view.hidden + 0.01 for view in other.views)])
    scans = np.r_[scans, np.log(own.surface.traits[:, ROUGHNESS].mean() + 0.01), np.log(own.described.quality.mean())]
    return np.c_[
        _logarithms(counts),
        np.sqrt(counts.clip(0) / touching).clip(max=_LARGEST_RATIO),
        baseline,
        np.tile(scans, (len(poses), 1)),
    ]


def _agreement(poses: np.ndarray, support: Support) -> np.ndarray:
    """How many matches support each pose, and how far they spread along their three principal axes."""
    points = support.matches.source.points
    close, loose = support.weights(poses), support.weights(poses, 2 * INLIER)
    total = close.sum(axis=1, keepdims=True) + 1e-3
    centres = close @ points / total
    second = close @ (points[:, :, None] * points[:, None, :]).reshape(-1, 9) / total
    variances = np.linalg.eigvalsh(second.reshape(-1, 3, 3) - centres[:, :, None] * centres[:, None, :])
    return np.c_[total, loose.sum(axis=1), close @ support.matches.mutual, np.sqrt(variances.clip(0))]


def _grip(sums: _Sums) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(the two least stiffnesses a point against any motion; those against shifts alone; the overlap's radius)."""
    count = sums.tallies[:, [Tally.TOUCHING]] + 1e-9
    centres, squares = np.split(sums.moments / count, [3], axis=1)
    radii = np.sqrt((squares[:, 0] - np.square(centres).sum(axis=1)).clip(1))
    about_centre = np.tile(np.eye(FREEDOMS), (len(count), 1, 1))
    about_centre[:, :3, 3:] = np.cross(centres[:, None], np.eye(3))
    about_centre[:, :3] /= radii[:, None, None]
    stiffness = about_centre @ (sums.stiffness + sums.stiffness.mT) @ about_centre.mT / (2 * count[:, :, None])
    return np.linalg.eigvalsh(stiffness)[:, :2].clip(0), np.linalg.eigvalsh(stiffness[:, 3:, 3:])[:, :2].clip(0), radii


@kernel
def _tally(poses: np.ndarray, own: Indexed, other: Indexed, probes: int, sums: _Sums) -> None:
    for k in range(len(poses)):
        pose, tally = poses[k], sums.tallies[k]
        own_eye = move(pose, own.views[0].eye)
        for i in range(probes):
            point, normal = move(pose, row(own.surface.points, i)), turn(pose, row(own.surface.normals, i))
            j, touching = nearest(other.grid, point), False
            if j != NOTHING:
                touching = _compare(point, normal, own, i, other, j, tally)
            if touching:
                towards = dot(normal, subtract(own_eye, point)) * dot(normal, subtract(other.views[0].eye, point))
                tally[Tally.OPPOSED.value] += towards < 0
                _add_contact(point, normal, row(other.surface.normals, j), sums, k)
            else:
                _look(point, normal, other.views[0], sums.sights, k, 0)
                _look(point, normal, other.views[1], sums.sights, k, 1)


@helper
def _compare(point: Vector, normal: Vector, own: Indexed, i: int, other: Indexed, j: int, tally: np.ndarray) -> bool:
    """Tally keypoint i, which has moved to `point`, against keypoint j. Returns whether they touch."""
    offset, other_normal = subtract(point, row(other.surface.points, j)), row(other.surface.normals, j)
    gap, cosine = abs(dot(offset, other_normal)), abs(dot(normal, other_normal))
    if dot(offset, offset) - gap**2 > _OVER**2:
        return False
    roughness, other_roughness = own.surface.traits[i, ROUGHNESS], other.surface.traits[j, ROUGHNESS]
    on_rim, other_on_rim = own.surface.traits[i, LOPSIDEDNESS] > _RIM, other.surface.traits[j, LOPSIDEDNESS] > _RIM
    quality, other_quality = own.described.quality[i], other.described.quality[j]
    tally[Tally.NEAR.value] += 1
    if gap > _TOUCHING or cosine < SAME_FACE:
        clear = other_roughness < _SMOOTH and not other_on_rim
        tally[Tally.HOVERING.value] += gap > _TOUCHING and not other_on_rim
        tally[Tally.HOVERING_SMOOTH.value] += gap > 2 * _TOUCHING and clear
        tally[Tally.CROSSING.value] += cosine < _ACROSS and clear and roughness < _SMOOTH
        tally[Tally.DISTINCTIVE_MISSED.value] += quality
        return False
    likeness = np.float32(0)
    for d in range(own.described.descriptors.shape[1]):
        likeness += own.described.descriptors[i, d] * other.described.descriptors[j, d]
    tally[Tally.TOUCHING.value] += 1
    tally[Tally.TIGHT.value] += gap < _TIGHT
    tally[Tally.LIKENESS.value] += likeness
    tally[Tally.ALIKE.value] += likeness > _ALIKE
    tally[Tally.VERY_ALIKE.value] += likeness > _VERY_ALIKE
    tally[Tally.DISTINCTIVE.value] += quality
    tally[Tally.DISTINCTIVE_ALIKE.value] += min(quality, other_quality) * (likeness > _ALIKE)
    tally[Tally.DISTINCTIVE_UNLIKE.value] += max(quality, other_quality) * (likeness < _UNLIKE)
    tally[Tally.BOTH_ROUGH.value] += min(roughness, other_roughness) > _SMOOTH
    tally[Tally.ONE_ROUGH.value] += roughness - other_roughness > _SMOOTH and not other_on_rim
    tally[Tally.BOTH_RIMS.value] += on_rim and other_on_rim
    return True


@helper
def _add_contact(point: Vector, normal: Vector, other_normal: Vector, sums: _Sums, k: int) -> None:
    """The two scans' normals are multiplied, not one squared, so that noise does not pass for grip."""
    other_normal = scale(other_normal, np.sign(dot(normal, other_normal)))
    first, second = cross(point, normal) + normal, cross(point, other_normal) + other_normal
    for a in range(FREEDOMS):
        for b in range(FREEDOMS):
            sums.stiffness[k, a, b] += first[a] * second[b]
    for a, value in enumerate((point[0], point[1], point[2], dot(point, point))):
        sums.moments[k, a] += value


@helper
def _look(point: Vector, normal: Vector, view: View, sights: np.ndarray, k: int, which: int) -> None:
    ray = subtract(point, view.eye)
    u, v = map_cell(ray, len(view.depths))
    lead = view.depths[u, v] - length(ray)
    sights[k, which, Sight.IN_VIEW.value] += view.depths[u, v] > 0
    sights[k, which, Sight.IN_FRONT.value] += lead > _IN_FRONT
    sights[k, which, Sight.FAR_IN_FRONT.value] += lead > _FAR_IN_FRONT
    sights[k, which, Sight.IN_FRONT_FACING.value] += (lead > _IN_FRONT) & (
        abs(dot(ray, normal)) > _ACROSS * length(ray)
    )
