"""Least squares over many poses at once."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from remend.geometry.icp import FREEDOMS
from remend.geometry.poses import inverse

Layout = dict[int, np.ndarray]  # member → group_from_member
Veto = Callable[[Layout, Collection[int]], bool]  # whether these members may not lie so against the others


class Link(NamedTuple):
    """The normal equations (see `icp`) for moving `source` against `target`, about the origin of the target."""

    source: int
    target: int
    system: np.ndarray


def carried(pose: np.ndarray, layout: Layout) -> Layout:
    return {member: pose @ own for member, own in layout.items()}


def unfused(members: Sequence[Layout], layout: Layout) -> Layout:
    """A layout of wholes as one of their `members`."""
    return {member: pose @ own for whole, pose in layout.items() for member, own in members[whole].items()}


def relax(poses: np.ndarray, links: Sequence[Link], *, fixed: int, damping: float = 1e-6) -> np.ndarray:
    """One Gauss–Newton step on (n, 4, 4) world_from_node poses. Node `fixed` does not move."""
    if not links:
        return poses
    sources, targets, systems = (np.array(column) for column in zip(*links, strict=True))
    # Each node is perturbed in its own frame, which keeps the system well conditioned far from the world's origin.
    jacobians = np.concatenate(
        [_adjoint(inverse(poses[targets]) @ poses[sources]), np.tile(-np.eye(FREEDOMS), (len(links), 1, 1))], axis=2
    )
    unknowns = (np.c_[sources, targets][:, :, None] * FREEDOMS + np.arange(FREEDOMS)).reshape(len(links), -1)
    blocks = jacobians.mT @ systems[:, :, :FREEDOMS] @ jacobians
    size = len(poses) * FREEDOMS
    rows, columns = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None, :])
    hessian = sparse.csc_array((blocks.ravel(), (rows.ravel(), columns.ravel())), shape=(size, size))
    gradient = np.bincount(unknowns.ravel(), (jacobians.mT @ systems[:, :, FREEDOMS:]).ravel(), size)
    free = np.flatnonzero(np.arange(size) // FREEDOMS != fixed)
    twists = np.zeros(size)
    twists[free] = spsolve((hessian + damping * sparse.eye_array(size, format="csc"))[free][:, free], -gradient[free])
    return poses @ _motions(twists.reshape(-1, FREEDOMS))


def _adjoint(poses: np.ndarray) -> np.ndarray:
    """(n, 6, 6) matrices that carry a twist from each pose's source frame to its target frame."""
    rotations = poses[:, :3, :3]
    result = np.zeros((len(poses), FREEDOMS, FREEDOMS))
    result[:, :3, :3] = result[:, 3:, 3:] = rotations
    result[:, 3:, :3] = np.cross(poses[:, None, :3, 3], rotations.mT).mT
    return result


def _motions(twists: np.ndarray) -> np.ndarray:
    motions = np.tile(np.eye(4), (len(twists), 1, 1))
    motions[:, :3, :3] = Rotation.from_rotvec(twists[:, :3]).as_matrix()
    motions[:, :3, 3] = twists[:, 3:]
    return motions
