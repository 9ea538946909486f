"""Which members of a layout come near each other, so that only those pairs are measured."""

from collections.abc import Sequence

import numpy as np

from remend.assembly.pieces import Piece
from remend.assembly.surfaces import SOLID_REACH
from remend.geometry.compiled import kernel
from remend.geometry.grid import NOTHING, NearestGrid, nearest
from remend.geometry.pose_graph import Layout
from remend.geometry.vectors import move, move_back, row

type Pair = tuple[int, int]


def neighbours(pieces: Sequence[Piece], layout: Layout) -> list[Pair]:
    """The pairs, lower member first, whose surfaces come within SOLID_REACH."""
    members = sorted(layout, key=lambda member: (pieces[member].radius, member))
    poses = np.array([layout[member] for member in members])
    centres, radii = poses[:, :3, 3], np.array([pieces[member].radius for member in members])
    near = np.tril(np.linalg.norm(centres[:, None] - centres, axis=2) < radii[:, None] + radii + SOLID_REACH, -1)
    probes = [pieces[member].probes for member in members]
    starts, points = np.cumsum([0, *map(len, probes)]), np.concatenate(probes)
    for larger in np.flatnonzero(near.any(axis=1)).tolist():
        _keep_reaching(points, starts, poses, larger, pieces[members[larger]].model.solid_grid, near[larger])
    return sorted((min(members[i], members[j]), max(members[i], members[j])) for i, j in np.argwhere(near).tolist())


@kernel
def _keep_reaching(
    probes: np.ndarray, starts: np.ndarray, poses: np.ndarray, target: int, grid: NearestGrid, near: np.ndarray
) -> None:
    """Clear `near` for each member none of whose probes is within reach of the target's `grid`."""
    into = poses[target]
    for member in range(len(near)):
        if near[member]:
            near[member], pose = False, poses[member]
            for i in range(starts[member], starts[member + 1]):
                if nearest(grid, move_back(into, move(pose, row(probes, i)))) != NOTHING:
                    near[member] = True
                    break
