"""ICP for fragments: fracture faces meet with opposed normals, and the skin runs on smoothly across the seam."""

import numpy as np

from remend.assembly.sites import Model, Sites, nearest_rim, stride_for
from remend.geometry.compiled import helper, kernel
from remend.geometry.grid import NOTHING, nearest
from remend.geometry.icp import SYSTEM_SHAPE, add_equation, add_plane, clear, robust_weight, take_step
from remend.geometry.vectors import ZERO, Vector, add, cross, dot, move, origin_of, row, scale, subtract, turn, unit

OPPOSED = -0.4  # cosine below which two faces, or two rims, face each other
CONTINUOUS = 0.75  # cosine above which two skins may be one surface

_ASIDE = 1.6  # units along the surface at which a partner counts for a quarter
_SMOOTH_SKIN = 0.15  # summed roughness, in radians, at which a seam counts for half
_STEP_WEIGHT = 2.0  # the skin is the best-scanned surface, and it does not crumble
_GAP_WEIGHT = 0.3  # wear and chips move a rim back, so the gap across a seam says least
_FOLD_LEVER = 4.0  # units: a fold of one radian weighs as a step of this height
_GAP_SLACK, _STEP_SLACK, _FOLD_SLACK = 1.0, 0.2, 0.3  # units by which a traced rim errs, even at the true pose
DAMPING = 0.05  # a fraction of one site's weight: it only holds what no surface does


def refined(source: Sites, target: Model, poses: np.ndarray, widths: np.ndarray, most: int) -> np.ndarray:
    """(n, 4, 4) target_from_source after one step for each robust width, on at most `most` sites of each kind."""
    poses = poses.copy()
    _descend(source, target, poses, widths, most, np.empty(SYSTEM_SHAPE))
    return poses


def equations(source: Sites, target: Model, pose: np.ndarray, width: float, most: int) -> np.ndarray:
    """The normal equations at `pose`, about the target's origin."""
    system = np.zeros(SYSTEM_SHAPE)
    _accumulate(source, target, pose, ZERO, width, most, system)
    return system


@kernel
def _descend(
    source: Sites, target: Model, poses: np.ndarray, widths: np.ndarray, most: int, system: np.ndarray
) -> None:
    for pose in poses:
        for width in widths:
            pivot = origin_of(pose)
            clear(system)
            _accumulate(source, target, pose, pivot, width, most, system)
            take_step(system, pose, pivot, DAMPING)


@kernel
def _accumulate(
    source: Sites, target: Model, pose: np.ndarray, pivot: Vector, width: float, most: int, system: np.ndarray
) -> None:
    stride = stride_for(len(source.face.points), most)
    for i in range(0, len(source.face.points), stride):
        point = move(pose, row(source.face.points, i))
        j = nearest(target.face_grid, point)
        if j != NOTHING:
            _add_contact(source, target, pose, i, j, point, pivot, width, stride, system)
    stride = stride_for(len(source.rim.points), most // 2)
    for i in range(0, len(source.rim.points), stride):
        point = move(pose, row(source.rim.points, i))
        j = nearest_rim(target.rim_grid, point, turn(pose, row(source.rim.normals, i)))
        if j != NOTHING:
            _add_seam(source, target, pose, i, j, point, pivot, width, stride, system)


@helper
def _add_contact(
    source: Sites,
    target: Model,
    pose: np.ndarray,
    i: int,
    j: int,
    point: Vector,
    pivot: Vector,
    width: float,
    stride: int,
    system: np.ndarray,
) -> None:
    own, other = turn(pose, row(source.face.normals, i)), row(target.face.normals, j)
    if dot(own, other) < OPPOSED:
        normal, offset = unit(subtract(other, own)), subtract(point, row(target.face.points, j))
        gap = dot(offset, normal)
        weight = stride * source.face.fractured[i] * target.face.fractured[j] * dot(own, other) ** 2
        weight /= (1 + (dot(offset, offset) - gap**2) / (_ASIDE + width) ** 2) ** 2
        add_plane(system, subtract(point, pivot), normal, gap, weight * robust_weight(gap, width))


@helper
def _add_seam(
    source: Sites,
    target: Model,
    pose: np.ndarray,
    i: int,
    j: int,
    point: Vector,
    pivot: Vector,
    width: float,
    stride: int,
    system: np.ndarray,
) -> None:
    own, other = turn(pose, row(source.rim.normals, i)), row(target.rim.normals, j)
    towards, back = turn(pose, row(source.rim.outwards, i)), row(target.rim.outwards, j)
    if dot(own, other) > CONTINUOUS and dot(towards, back) < OPPOSED:
        up, across = unit(add(own, other)), unit(subtract(back, towards))
        offset, arm, along = subtract(point, row(target.rim.points, j)), subtract(point, pivot), cross(up, across)
        step, gap, fold = dot(offset, up), dot(offset, across), _FOLD_LEVER * dot(cross(other, own), along)
        weight = stride * robust_weight(gap, width + _GAP_SLACK) * robust_weight(step, width + _STEP_SLACK)
        weight *= robust_weight(dot(offset, along), _ASIDE + width)
        add_plane(system, arm, across, gap, _GAP_WEIGHT * weight)
        weight /= 1 + ((source.rim.roughness[i] + target.rim.roughness[j]) / _SMOOTH_SKIN) ** 2
        add_plane(system, arm, up, step, _STEP_WEIGHT * weight)
        add_equation(system, scale(along, _FOLD_LEVER), ZERO, fold, weight * robust_weight(fold, width + _FOLD_SLACK))
