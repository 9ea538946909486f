"""The last ICP, down to the resolution of the scans.

Both scans are fitted with a plane around each probe, and the gap between the two planes is closed. Every point
takes part through those fits, noise averages out, and the bias that curvature gives a plane is the same on both
sides and cancels.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from remend.descriptors.cloud import resolves
from remend.descriptors.surface import LOPSIDEDNESS, PlaneFitter, Surface
from remend.geometry.compiled import kernel
from remend.geometry.icp import FREEDOMS, SYSTEM_SHAPE, add_plane, clear, restart, robust_weight, take_step
from remend.geometry.points import strided
from remend.geometry.poses import inverse, moved, rescaled
from remend.geometry.tables import selected
from remend.geometry.vectors import ZERO, dot, move, row, subtract, turn
from remend.geometry.voxels import voxel_means
from remend.jobs.threads import in_parallel
from remend.registration.levelling import Upright

_UNITS = (0.8, 0.4, 0.2)  # scales; finer ones are used as far as both scans are dense enough
_PROBE_CELL = 1.5  # units: probes any closer would share most of their points
_MOST_PROBES = 20_000  # their noise averages out to under a hundredth
_ROUNDS = 6  # of fitting the target's planes afresh
_STEPS = 3  # in a round
_STILL = 0.02  # units: a round that moves no probe farther is the last
_SAME_FACE = 0.8  # cosine: the pose is nearly right, so only noise parts the normals
_WIDEST, _NARROWEST = 0.6, 0.01  # units: limits of the robust kernel's width
_WIDTH_PER_MEDIAN = 5.0  # the kernel keeps 95% of least squares' efficiency on Gaussian gaps
_SAME_RIM = 0.3  # units: where only one scan ends, the two planes are fitted to different ground
_DAMPING = 1e-3  # only keeps the equations solvable


class Polished(NamedTuple):
    """`pose` and `residual` are in the unit of the scans.

    Attributes:
        residual: The root mean square gap between the two surfaces where they overlap.
        information: (6, 6) the stiffness of the fit against a twist about the target's origin, in scales.
    """

    pose: np.ndarray
    residual: float
    information: np.ndarray


def polish(
    source: np.ndarray, target: np.ndarray, pose: np.ndarray, scale: float, upright: Upright | None = None
) -> Polished:
    """Refine a target_from_source `pose` that is right to about one `scale`."""
    result = Polished(pose, float("nan"), np.zeros((FREEDOMS, FREEDOMS)))
    for unit in scale * np.array(_UNITS):
        if unit < scale * _UNITS[0] and not all(in_parallel(partial(resolves, scale=unit), (source, target))):
            break
        own, other = in_parallel(partial(PlaneFitter, unit=unit), (source, target))
        result = _polish_at(own, other, result, unit, scale, upright)
    return result


def _polish_at(
    source: PlaneFitter, target: PlaneFitter, start: Polished, unit: float, scale: float, upright: Upright | None
) -> Polished:
    pose = rescaled(start.pose, 1 / unit)
    if len(source.points) <= len(target.points):
        probes = voxel_means(source.points, _PROBE_CELL)
    else:
        probes = moved(inverse(pose), voxel_means(target.points, _PROBE_CELL))
    probes = np.ascontiguousarray(strided(probes, _MOST_PROBES))
    own, supported = source.at(probes)
    own, width, system = selected(own, supported), _WIDEST, np.zeros(SYSTEM_SHAPE)
    probes, restraint = probes[supported], upright.restraint() if upright else np.zeros(SYSTEM_SHAPE)
    for _ in range(_ROUNDS):
        before = moved(pose, probes)
        other, supported = target.at(before)
        gaps = _close_gaps(selected(own, supported), selected(other, supported), pose, width, restraint, system)
        gaps = np.abs(gaps[np.isfinite(gaps)])
        if len(gaps) < FREEDOMS:
            return start
        wanted = _WIDTH_PER_MEDIAN * float(np.median(gaps))
        settled, width = width < _WIDEST or wanted > _WIDEST, min(max(wanted, _NARROWEST), _WIDEST)
        if settled and np.abs(moved(pose, probes) - before)[supported].max() < _STILL:
            break
    to_scales = np.repeat([unit / scale, 1], 3) * unit / scale  # the second factor weighs each probe by its area
    information = system[:, :FREEDOMS] * np.outer(to_scales, to_scales)
    return Polished(rescaled(pose, unit), unit * float(np.sqrt(np.mean(gaps[gaps < 2 * width] ** 2))), information)


@kernel
def _close_gaps(
    own: Surface, other: Surface, pose: np.ndarray, width: float, restraint: np.ndarray, system: np.ndarray
) -> np.ndarray:
    """Updates `pose`, and leaves its normal equations in `system`. Returns the gaps; NaN where the faces differ."""
    gaps = np.empty(len(own.points))
    for step in range(_STEPS + 1):
        if step < _STEPS:
            restart(system, restraint)
        else:
            clear(system)
        for i in range(len(gaps)):
            point, normal = move(pose, row(own.points, i)), row(other.normals, i)
            gaps[i] = np.nan
            if abs(dot(turn(pose, row(own.normals, i)), normal)) > _SAME_FACE:
                gaps[i] = dot(subtract(point, row(other.points, i)), normal)
                rims = own.traits[i, LOPSIDEDNESS] - other.traits[i, LOPSIDEDNESS]
                add_plane(
                    system, point, normal, gaps[i], robust_weight(gaps[i], width) * robust_weight(rims, _SAME_RIM)
                )
        if step < _STEPS:
            take_step(system, pose, ZERO, _DAMPING)
    return gaps
