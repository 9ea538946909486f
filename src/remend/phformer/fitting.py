"""ICP between sparse groups, in which each residual counts by the rim finder's own estimate of its error.

`slack` is how far a pose may still be off, in spacings of the coarser of two sites.
"""

from typing import NamedTuple

import numpy as np

from remend.geometry.compiled import kernel, routine
from remend.geometry.icp import SYSTEM_SHAPE, add_equation, add_plane, clear, robust_weight, take_step
from remend.geometry.vectors import (
    ZERO,
    Vector,
    add,
    cross,
    dot,
    length,
    move,
    move_back,
    origin_of,
    row,
    scale,
    subtract,
    turn,
    turn_back,
    unit,
)
from remend.phformer.groups import MARGIN, Exposed
from remend.phformer.lookup import Lookup, cropped, nearest_site, probe, probe_count
from remend.phformer.outlines import Rim, Shell

DAMPING = 0.02  # far below one site's weight: it only holds what no surface does
_OUTLYING = 3.0  # errors at which a residual counts for a quarter
_WANDER, _CURVE = 0.25, 0.08  # slopes by which a rim, and the skin, leave their tangents
_ROUGHNESS, _FACE_ERROR = 0.1, 0.06  # the same for a fracture face; and its least error, in spacings
_FOLD_FOR_STEP, _FOLD_FOR_SLACK = 1.6, 0.25  # radians of error for each spacing of either
_LEAST_FOLD_VARIANCE = 0.002  # no normal from so few points is better than 2.5°
_FACING, _ALIGNED, _OPPOSED = 0.3, 0.5, 0.4  # the least cosines at which rims, their skins, and faces can meet
_REACH = 1.5  # spacings along the surface at which a partner counts for a quarter
_NEGLIGIBLE = 0.01  # a fit that is not worth its equations


class Seam(NamedTuple):
    """How two rim sites meet. The directions are at right angles, in the target's frame."""

    up: Vector
    across: Vector
    along: Vector
    step: float  # the source's offset along each of those
    gap: float
    slide: float
    fold: float  # the turn of the source's normal about `along`, and
    twist: float  # about `across`
    facing: float  # the cosine between its outwards and the other's inwards
    aligned: float  # the cosine between the normals
    spacing: float


def fitted(source: Exposed, target: Exposed, poses: np.ndarray, slacks: np.ndarray, most: int) -> np.ndarray:
    """(n, 4, 4) target_from_source after one step for each slack, on at most `most` sites of each kind and group."""
    poses = poses.copy()
    _descend(source, target, poses, slacks, most, True, np.empty((len(poses), *SYSTEM_SHAPE)))
    return poses


def equations(source: Exposed, target: Exposed, poses: np.ndarray, slack: float, most: int) -> np.ndarray:
    """The normal equations at each of (n, 4, 4) poses, about the target's origin."""
    systems = np.empty((len(poses), *SYSTEM_SHAPE))
    _descend(source, target, poses, np.array([slack]), most, False, systems)
    return systems


@routine
def seam_at(source: Rim, target: Rim, pose: np.ndarray, i: int, j: int) -> Seam:
    own, other = turn(pose, row(source.normals, i)), row(target.normals, j)
    towards, back = turn(pose, row(source.outwards, i)), row(target.outwards, j)
    aligned = dot(own, other)
    own = scale(own, 1.0 if aligned >= 0 else -1.0)  # on a thin wall, the side is often unknown
    up = unit(add(own, other))
    along = unit(cross(up, subtract(back, towards)))
    across, turning = cross(along, up), cross(other, own)
    offset = subtract(move(pose, row(source.points, i)), row(target.points, j))
    offsets = dot(offset, up), dot(offset, across), dot(offset, along)
    turns, spacing = (dot(turning, along), dot(turning, across)), max(source.spacing[i], target.spacing[j])
    return Seam(up, across, along, *offsets, *turns, -dot(towards, back), aligned, spacing)


@routine
def _add_seam(
    source: Rim,
    target: Rim,
    pose: np.ndarray,
    i: int,
    j: int,
    pivot: Vector,
    slack: float,
    weight: float,
    system: np.ndarray,
) -> None:
    seam = seam_at(source, target, pose, i, j)
    if seam.facing < _FACING or seam.aligned < _ALIGNED:
        return
    loose, steps = (slack * seam.spacing) ** 2, source.step_error[i] ** 2 + target.step_error[j] ** 2
    gap_variance = source.gap_error[i] ** 2 + target.gap_error[j] ** 2 + (_WANDER * seam.slide) ** 2 + loose
    step_variance = steps + _CURVE**2 * (seam.slide**2 + seam.gap**2) + loose / 2
    bends = (source.step_error[i] / source.spacing[i]) ** 2 + (target.step_error[j] / target.spacing[j]) ** 2
    fold_variance = _FOLD_FOR_STEP**2 * bends + (_FOLD_FOR_SLACK * slack) ** 2 + _LEAST_FOLD_VARIANCE
    misfit = seam.gap**2 / gap_variance + seam.step**2 / step_variance + (seam.fold**2 + seam.twist**2) / fold_variance
    fit = robust_weight(np.sqrt(misfit), _OUTLYING) * robust_weight(seam.slide, (_REACH + 2 * slack) * seam.spacing)
    if fit > _NEGLIGIBLE:
        weight *= fit * source.chance[i] * target.chance[j] * seam.facing
        arm = subtract(move(pose, row(source.points, i)), pivot)
        add_plane(system, arm, seam.across, seam.gap, weight / gap_variance)
        add_plane(system, arm, seam.up, seam.step, weight / step_variance)
        add_equation(system, seam.along, ZERO, seam.fold, weight / fold_variance)
        add_equation(system, seam.across, ZERO, seam.twist, weight / fold_variance)


@routine
def _add_contact(
    source: Shell,
    target: Shell,
    pose: np.ndarray,
    i: int,
    j: int,
    pivot: Vector,
    slack: float,
    weight: float,
    system: np.ndarray,
) -> None:
    inwards, other = scale(turn(pose, row(source.normals, i)), -1), row(target.normals, j)
    if dot(inwards, other) > _OPPOSED:
        own_tilt, tilt, spacing = source.tilt_error[i], target.tilt_error[j], max(source.spacing[i], target.spacing[j])
        point, normal = move(pose, row(source.points, i)), unit(add(scale(inwards, tilt), scale(other, own_tilt)))
        offset = subtract(point, row(target.points, j))
        gap, slope = dot(offset, normal), _ROUGHNESS + min(own_tilt, tilt) / 2
        variance = slope**2 * (dot(offset, offset) - gap**2) + (_FACE_ERROR**2 + slack**2 / 2) * spacing**2
        weight *= source.fractured[i] * target.fractured[j] * dot(inwards, other) ** 2 / variance
        weight *= robust_weight(gap, _OUTLYING * np.sqrt(variance))
        weight *= robust_weight(length(offset), (_REACH + 2 * slack) * spacing)
        add_plane(system, subtract(point, pivot), normal, gap, weight)


@kernel
def _descend(
    source: Exposed,
    target: Exposed,
    poses: np.ndarray,
    slacks: np.ndarray,
    most: int,
    moving: bool,
    systems: np.ndarray,
) -> None:
    """One kernel serves for steps and for bare equations, since compiling it takes seconds."""
    for k in range(len(poses)):
        pose, system, radius = poses[k], systems[k], source.radius + MARGIN
        rims, faces = cropped(target.rims, origin_of(pose), radius), cropped(target.faces, origin_of(pose), radius)
        for slack in slacks:
            pivot = origin_of(pose) if moving else ZERO
            clear(system)
            _accumulate(source, target, rims, faces, pose, pivot, slack, most, system)
            if moving:
                take_step(system, pose, pivot, DAMPING)


@routine
def _accumulate(
    source: Exposed,
    target: Exposed,
    rims: Lookup,
    faces: Lookup,
    pose: np.ndarray,
    pivot: Vector,
    slack: float,
    most: int,
    system: np.ndarray,
) -> None:
    """From the source's sites to the target's `rims` and `faces`, and back. A finer site counts for less."""
    own, other = source.rim, target.rim
    for back in range(2 if len(source.rims.sites) and len(rims.sites) else 0):
        probes = rims if back else source.rims
        for number in range(probe_count(probes, most)):
            i = j = probe(probes, number, most)
            if back:
                normal = turn_back(pose, row(other.normals, j))
                i = nearest_site(source.rims, move_back(pose, row(other.points, j)), normal)
            else:
                j = nearest_site(rims, move(pose, row(own.points, i)), turn(pose, row(own.normals, i)))
            share = (other.spacing[j] if back else own.spacing[i]) / max(own.spacing[i], other.spacing[j])
            _add_seam(own, other, pose, i, j, pivot, slack, share * max(1.0, len(probes.sites) / most), system)
    near, far = source.shell, target.shell
    for back in range(2 if len(source.faces.sites) and len(faces.sites) else 0):
        probes = faces if back else source.faces
        for number in range(probe_count(probes, most)):
            i = j = probe(probes, number, most)
            if back:
                inwards = scale(turn_back(pose, row(far.normals, j)), -1)
                i = nearest_site(source.faces, move_back(pose, row(far.points, j)), inwards)
            else:
                j = nearest_site(faces, move(pose, row(near.points, i)), scale(turn(pose, row(near.normals, i)), -1))
            share = ((far.spacing[j] if back else near.spacing[i]) / max(near.spacing[i], far.spacing[j])) ** 2
            _add_contact(near, far, pose, i, j, pivot, slack, share * max(1.0, len(probes.sites) / most), system)
