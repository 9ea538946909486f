"""Least squares over many poses at once."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from remend.geometry.compiled import kernel
from remend.geometry.icp import FREEDOMS
from remend.geometry.poses import identities, inverse, rescaled

type Layout = dict[int, np.ndarray]  # member → group_from_member
type Veto = Callable[[Layout, Collection[int]], bool]  # whether these members may not lie so against the others


class Link(NamedTuple):
    """The normal equations (see `icp`) for moving `source` against `target`, about the origin of the target."""

    source: int
    target: int
    system: np.ndarray


def carried(pose: np.ndarray, layout: Layout) -> Layout:
    return {member: pose @ own for member, own in layout.items()}


def joined(source: Layout, target: Layout, target_from_source: np.ndarray) -> Layout:
    """Both, in the target's frame."""
    return target | carried(target_from_source, source)


def rescaled_layout(layout: Layout, factor: float) -> Layout:
    return {member: rescaled(pose, factor) for member, pose in layout.items()}


def unfused(members: Sequence[Layout], layout: Layout) -> Layout:
    """A layout of wholes as one of their `members`."""
    return {member: pose @ own for whole, pose in layout.items() for member, own in members[whole].items()}


def between(layout: Layout, source: int, target: int) -> np.ndarray:
    """target_from_source."""
    return _relative(layout[source], layout[target])


def relaxed(layout: Layout, links: Sequence[Link], *, damping: float = 1e-6) -> Layout:
    """One Gauss–Newton step. The first member does not move."""
    if not links:
        return layout
    node, poses = {member: number for number, member in enumerate(layout)}, np.array(list(layout.values()))
    sources, targets = np.array([(node[link.source], node[link.target]) for link in links]).T
    systems = np.array([link.system for link in links])
    # Each node is perturbed in its own frame, which keeps the system well conditioned far from the world's origin.
    jacobians = np.concatenate(
        [_adjoint(inverse(poses[targets]) @ poses[sources]), np.tile(-np.eye(FREEDOMS), (len(links), 1, 1))], axis=2
    )
    unknowns = (np.c_[sources, targets][:, :, None] * FREEDOMS + np.arange(FREEDOMS)).reshape(len(links), -1)
    blocks = jacobians.mT @ systems[:, :, :FREEDOMS] @ jacobians
    gradient = np.bincount(unknowns.ravel(), (jacobians.mT @ systems[:, :, FREEDOMS:]).ravel(), len(poses) * FREEDOMS)
    twists = _solved(blocks, unknowns - FREEDOMS, -gradient[FREEDOMS:], damping).reshape(-1, FREEDOMS)
    return dict(zip(layout, [poses[0], *(poses[1:] @ _motions(twists))], strict=True))


def _solved(blocks: np.ndarray, unknowns: np.ndarray, right_side: np.ndarray, damping: float) -> np.ndarray:
    """For the sparse matrix that is the sum of (n, k, k) `blocks` at their (n, k) `unknowns`, negative ones aside."""
    rows, columns = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None, :])
    free, diagonal = (rows >= 0) & (columns >= 0), np.arange(len(right_side))
    values = np.concatenate([blocks[free], np.full(len(diagonal), damping)])
    places = np.concatenate([rows[free], diagonal]), np.concatenate([columns[free], diagonal])
    return spsolve(sparse.csc_array((values, places)), right_side, permc_spec="MMD_AT_PLUS_A")


@kernel
def _relative(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """inverse(target) @ source. It is needed for every pair, and numpy would hold the GIL ten times as long."""
    pose = np.zeros((4, 4))
    for i in range(3):
        for j in range(4):
            for k in range(3):
                pose[i, j] += target[k, i] * (source[k, j] - target[k, 3] * source[3, j])
    pose[3, 3] = 1
    return pose


def _adjoint(poses: np.ndarray) -> np.ndarray:
    """(n, 6, 6) matrices that carry a twist from each pose's source frame to its target frame."""
    rotations = poses[:, :3, :3]
    result = np.zeros((len(poses), FREEDOMS, FREEDOMS))
    result[:, :3, :3] = result[:, 3:, 3:] = rotations
    result[:, 3:, :3] = np.cross(poses[:, None, :3, 3], rotations.mT).mT
    return result


def _motions(twists: np.ndarray) -> np.ndarray:
    motions = identities(len(twists))
    motions[:, :3, :3] = Rotation.from_rotvec(twists[:, :3]).as_matrix()
    motions[:, :3, 3] = twists[:, 3:]
    return motions
