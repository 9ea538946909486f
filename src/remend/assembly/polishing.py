"""The last refinement of all poses together, on the scans' own points instead of the thinned surface."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from remend.assembly.bench import Bench
from remend.assembly.bodies import Layout, between, relaxed, seam_links
from remend.assembly.clouds import Cloud
from remend.assembly.cuts import touches_of
from remend.assembly.pieces import Piece
from remend.assembly.refining import OPPOSED
from remend.assembly.sites import Model
from remend.geometry.compiled import dot, kernel, move, row, subtract, turn, unit
from remend.geometry.grid import NOTHING, nearest
from remend.geometry.icp import SYSTEM_SHAPE, add_plane, robust_weight
from remend.geometry.neighbours import k_nearest
from remend.geometry.pose_graph import Link
from remend.geometry.poses import moved
from remend.geometry.shape import Shape
from remend.jobs.threads import in_parallel

_WIDTHS = (0.4, 0.3, 0.3)
_PROBES = 1500  # points of one piece that are matched against all of its neighbour's
_REACH = 1.5


class _Detail(NamedTuple):
    """The points of a scan that lie on fracture, in working units."""

    points: np.ndarray
    normals: np.ndarray


def polished_layout(bench: Bench, layout: Layout) -> Layout:
    """Seams still count as they did, since they alone hold a thin wall."""
    shapes, clouds, pieces, working_unit = bench
    pairs = list(touches_of(pieces, layout))
    found = in_parallel(lambda k: _detail(shapes[k], clouds[k], pieces[k], working_unit), layout)
    details = dict(zip(layout, found, strict=True))
    trees = dict(
        zip(layout, in_parallel(lambda detail: cKDTree(detail.points, balanced_tree=False), found), strict=True)
    )

    def probes(pair: tuple[int, int]) -> tuple[_Detail, float]:
        """(some of the first piece's points that lie against the second, the area that each stands for)."""
        detail = details[pair[0]]
        against = np.flatnonzero(_on_fracture(detail.points, between(layout, *pair), pieces[pair[1]].model))
        stride = len(against) // _PROBES + 1
        area = stride * len(pieces[pair[0]].sites.face.points) / max(1, len(detail.points))
        return _Detail(detail.points[against[::stride]], detail.normals[against[::stride]]), area

    def link(pair: tuple[int, int], width: float) -> Link:
        (source, area), pose, system = sources[pair], between(layout, *pair), np.zeros(SYSTEM_SHAPE)
        partners = trees[pair[1]].query(moved(pose, source.points), distance_upper_bound=_REACH)[1]
        _accumulate(source, details[pair[1]], partners, pose, width, system)
        return Link(*pair, 2 * area * system)  # twice, so that the full scans outvote the thinned ones

    sources = dict(zip(pairs, in_parallel(probes, pairs), strict=True))
    for width in _WIDTHS:
        links = in_parallel(partial(link, width=width), pairs)
        layout = relaxed(layout, links + seam_links(pieces, layout, pairs, width))
    return layout


def _detail(shape: Shape, cloud: Cloud, piece: Piece, working_unit: float) -> _Detail:
    """All of the scan's points where it has more than its cloud kept, each with the normal of the nearest kept one."""
    finer = len(shape.points) > 1.5 * len(cloud.points)
    points = shape.points - cloud.centre if finer else cloud.points
    chosen = _on_fracture(points / working_unit, np.eye(4), piece.model)
    normals = cloud.normals[k_nearest(cloud.points, points[chosen], 1)[1][:, 0] if finer else chosen]
    return _Detail(points[chosen] / working_unit, normals)


@kernel
def _on_fracture(points: np.ndarray, pose: np.ndarray, model: Model) -> np.ndarray:
    found = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        j = nearest(model.solid_grid, move(pose, row(points, i)))
        found[i] = j != NOTHING and model.solid.fractured[j] > 0.5
    return found


@kernel
def _accumulate(
    source: _Detail, target: _Detail, partners: np.ndarray, pose: np.ndarray, width: float, system: np.ndarray
) -> None:
    for i in range(len(partners)):
        if partners[i] < len(target.points):
            point, own = move(pose, row(source.points, i)), turn(pose, row(source.normals, i))
            other = row(target.normals, partners[i])
            if dot(own, other) < OPPOSED:
                normal = unit(subtract(other, own))
                gap = dot(subtract(point, row(target.points, partners[i])), normal)
                add_plane(system, point, normal, gap, dot(own, other) ** 4 * robust_weight(gap, width))
