"""Measured poses between scans, and the layout that suits them all. Lengths are in the scans' unit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from remend.geometry.icp import FREEDOMS, SYSTEM_SHAPE
from remend.geometry.pose_graph import Layout, Link, between, relaxed, rescaled_layout
from remend.geometry.poses import inverse, moved, rescaled, twist_stiffness
from remend.geometry.voxels import voxel_labels
from remend.registration.levelling import vertical_of
from remend.registration.scan import Scan

_PROBES = 200  # of a scan, to measure how far a pose moves it
_OVERLAP_CELL = 3.0  # scales: wide enough for the drift along a chain of scans
_WIDTHS = (8.0, 4.0, 3.0, 2.0, 2.0, 2.0)  # scales: of the robust kernel at each step
_LEVEL_STIFFNESS = 1e8  # times that of the stiffest edge


class Edge(NamedTuple):
    """`information` is the (6, 6) stiffness of `pose` against a twist about the target's origin, in scales."""

    source: int
    target: int
    pose: np.ndarray
    confidence: float
    information: np.ndarray


def even_information(source: Scan, pose: np.ndarray) -> np.ndarray:
    """The stiffness of a pose that is equally sure of every point of the source, in every direction."""
    return twist_stiffness(moved(rescaled(pose, 1 / source.scale), source.surface.points[:_PROBES]))


def strain(edge: Edge, pose: np.ndarray, scans: Sequence[Scan]) -> float:
    """How far `pose` puts the smaller of the edge's scans from where the edge has it, in scales."""
    scan, poses = scans[edge.source], np.array([edge.pose, pose])
    if len(scans[edge.target]) < len(scan):
        scan, poses = scans[edge.target], inverse(poses)
    shifts = moved(rescaled(poses[0] - poses[1], 1 / scan.scale), scan.surface.points[:_PROBES])
    return float(np.sqrt(np.square(shifts).sum(axis=1).mean()))


def overlaps(layout: Layout, scans: Sequence[Scan]) -> dict[tuple[int, int], float]:
    """For each pair i < j that shares any space, the share of the smaller scan's."""
    members = sorted(layout)
    placed = [moved(rescaled(layout[k], 1 / scans[k].scale), scans[k].surface.points) for k in members]
    cells, _ = voxel_labels(np.concatenate(placed), _OVERLAP_CELL)
    owners = np.repeat(np.arange(len(members)), [len(points) for points in placed])
    occupied = sparse.csr_array((np.ones(len(cells)), (owners, cells))).sign()
    shared, sizes = sparse.triu(occupied @ occupied.T, 1), occupied.sum(axis=1)
    return {
        (members[i], members[j]): count / min(sizes[i], sizes[j])
        for i, j, count in zip(shared.row, shared.col, shared.data, strict=True)
    }


def reconciled(layout: Layout, edges: Sequence[Edge], scans: Sequence[Scan], *, level: bool) -> Layout:
    """Robust least squares over those of the `edges` that lie within the layout."""
    scale = scans[0].scale
    edges = [edge for edge in edges if edge.source in layout and edge.target in layout]
    stiffest = max((edge.information.max() for edge in edges), default=0.0)

    def link(edge: Edge, width: float) -> Link:
        pose = between(layout, edge.source, edge.target)
        error = rescaled(pose @ inverse(edge.pose), 1 / scale)
        twist = np.r_[Rotation.from_matrix(error[:3, :3]).as_rotvec(), error[:3, 3]]
        weight = 1 / (1 + (strain(edge, pose, scans) / width) ** 2)
        system = np.zeros(SYSTEM_SHAPE)
        system[:, :FREEDOMS], system[:, FREEDOMS] = weight * edge.information, weight * edge.information @ twist
        if level:
            up = vertical_of(scans[edge.target].cloud)
            system[:3, :3] += _LEVEL_STIFFNESS * stiffest * (np.eye(3) - np.outer(up, up))
        return Link(edge.source, edge.target, system)

    for width in _WIDTHS:
        in_scales = relaxed(rescaled_layout(layout, 1 / scale), [link(edge, width) for edge in edges])
        layout = rescaled_layout(in_scales, scale)
    return layout
