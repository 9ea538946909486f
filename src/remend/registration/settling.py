"""Quick ICP on many candidate poses. Lengths are in scales."""

import numpy as np

from remend.descriptors.surface import Surface
from remend.geometry.compiled import kernel
from remend.geometry.grid import NOTHING, NearestGrid, nearest
from remend.geometry.icp import SYSTEM_SHAPE, add_plane, restart, robust_weight, take_step
from remend.geometry.vectors import dot, move, origin_of, row, subtract, turn
from remend.jobs.threads import in_parallel, lots_of
from remend.registration.levelling import Upright

SAME_FACE = 0.75  # cosine: allows for noisy normals and a pose that is still some degrees off
_PROBES_AT_ONCE = 10_000  # for one thread
_BESIDE = 1.6  # a point farther along the surface from its nearest keypoint lies beyond the rim
_DAMPING = 1.0  # one point's worth, so that a direction which the surfaces leave free stays where the matches put it


def settle(
    poses: np.ndarray,
    source: Surface,
    target: Surface,
    grid: NearestGrid,
    widths: tuple[float, ...],
    upright: Upright | None,
) -> tuple[np.ndarray, np.ndarray]:
    """(the poses after a robust point-to-plane step at each of the `widths`; the weight of the points that fit)."""
    poses, fits = poses.copy(), np.zeros(len(poses))
    restraint = upright.restraint() if upright else np.zeros(SYSTEM_SHAPE)
    parts = lots_of(np.arange(len(poses)), _PROBES_AT_ONCE // len(source.points) + 1)
    in_parallel(lambda part: _settle(part, poses, source, target, grid, np.array(widths), restraint, fits), parts)
    return poses, fits


@kernel
def _settle(
    chosen: np.ndarray,
    poses: np.ndarray,
    source: Surface,
    target: Surface,
    grid: NearestGrid,
    widths: np.ndarray,
    restraint: np.ndarray,
    fits: np.ndarray,
) -> None:
    system = np.empty(SYSTEM_SHAPE)
    for k in chosen:
        pose = poses[k]
        for width in widths:
            restart(system, restraint)
            pivot, fit = origin_of(pose), 0.0
            for i in range(len(source.points)):
                point = move(pose, row(source.points, i))
                j = nearest(grid, point)
                if j == NOTHING:
                    continue
                normal, offset = row(target.normals, j), subtract(point, row(target.points, j))
                gap = dot(offset, normal)
                alike = abs(dot(turn(pose, row(source.normals, i)), normal)) > SAME_FACE
                if alike and dot(offset, offset) - gap**2 < _BESIDE**2:
                    add_plane(system, subtract(point, pivot), normal, gap, robust_weight(gap, width))
                    fit += robust_weight(gap, width)
            take_step(system, pose, pivot, _DAMPING)
            fits[k] = fit
