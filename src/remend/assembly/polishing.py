"""The last refinement of all poses together, on the scans' own points instead of the thinned surface."""

from functools import partial
from typing import NamedTuple

import numpy as np

from remend.assembly.bench import Bench
from remend.assembly.proximity import Pair, neighbours
from remend.assembly.refining import DAMPING, OPPOSED
from remend.assembly.settling import seam_links
from remend.assembly.sites import LIKELY, Model
from remend.geometry.compiled import kernel
from remend.geometry.grid import NOTHING, nearest
from remend.geometry.grouping import components
from remend.geometry.icp import SYSTEM_SHAPE, add_plane, robust_weight
from remend.geometry.neighbours import tree_of
from remend.geometry.points import strided
from remend.geometry.pose_graph import Layout, Link, between, relaxed
from remend.geometry.poses import displacement, moved, rigid
from remend.geometry.vectors import dot, move, row, subtract, turn, unit
from remend.jobs.cache import Cache, digest
from remend.jobs.threads import in_parallel

_WIDTHS = (0.4, 0.3, 0.3)  # of the robust kernel: the search has left the poses right to less than this
_PROBES = 20_000  # of a piece's fracture points are matched against all of its neighbours'
_PAIR_PROBES = 600  # of those, for one neighbour: their noise then averages out to a twenty-fifth
_REACH = 1.5  # units: a point with no partner so near lies over a hole or a chip
_FINER = 1.5  # times the points of its cloud, from which a scan's own points are worth using
_FINEST = 16  # times those points: beyond that, the error is in the cloud's normals
_VOTE = 2  # so that the full scans outvote the thinned ones
_UNMOVED, _STRIDE = 1.0, 100  # units between two poses that polish to the same; and between the points that show it


class _Points(NamedTuple):
    points: np.ndarray
    normals: np.ndarray


class _Detail:
    """The points of a scan that lie on fracture, in working units. Their normals are those of its cloud."""

    def __init__(self, bench: Bench, piece: int) -> None:
        shape, cloud, model = bench.shapes[piece], bench.clouds[piece], bench.pieces[piece].model
        self._normals, self._cloud = cloud.normals, None
        if len(shape.points) > _FINER * len(cloud.points):
            to_working = np.diag([*[1 / bench.unit] * 3, 1]) @ rigid(None, -cloud.centre)
            points = np.ascontiguousarray(strided(shape.points, _FINEST * len(cloud.points)))
            points = moved(to_working, points.compress(_on_fracture(points, to_working, model), axis=0))
            self._cloud = tree_of(cloud.points / bench.unit)
        else:
            chosen = _on_fracture(cloud.points / bench.unit, np.eye(4), model)
            points, self._normals = cloud.points[chosen] / bench.unit, cloud.normals[chosen]
        self.tree = tree_of(points)
        self.probes = self.at(np.arange(0, len(points), len(points) // _PROBES + 1))
        self.probe_area = len(model.face.points) / max(1, len(self.probes.points))

    def at(self, chosen: np.ndarray) -> _Points:
        points = self.tree.data[chosen]
        return _Points(points, self._normals[chosen if self._cloud is None else self._cloud.query(points)[1]])


def polished_layout(bench: Bench, layout: Layout, cache: Cache) -> Layout:
    """The polish that these pieces got last time, if they still lie about so, and otherwise a new one."""
    pairs, members = neighbours(bench.pieces, layout), sorted(layout, key=lambda piece: bench.pieces[piece].key)
    key = digest("polished", [bench.pieces[piece].key for piece in members])
    if (kept := cache.load(key)) and pairs:
        earlier = dict(zip(members, kept[0], strict=True))
        moves = (
            displacement(
                between(earlier, *pair), between(layout, *pair), bench.pieces[pair[0]].sites.solid.points[::_STRIDE]
            )
            for pair in pairs
        )
        connected = len(set(components(len(bench.pieces), *np.transpose(pairs))[members])) == 1
        if connected and max(moves) < _UNMOVED:
            return earlier
    layout = _polished(bench, layout, pairs)
    cache.store(key, [[layout[piece] for piece in members]])
    return layout


def _polished(bench: Bench, layout: Layout, pairs: list[Pair]) -> Layout:
    """Seams still count as they did, since they alone hold a thin wall."""
    details = dict(zip(layout, in_parallel(partial(_Detail, bench), layout), strict=True))

    def link(pair: Pair, width: float) -> Link:
        source, target, pose = details[pair[0]], details[pair[1]], between(layout, *pair)
        against = np.flatnonzero(_on_fracture(source.probes.points, pose, bench.pieces[pair[1]].model))
        stride = len(against) // _PAIR_PROBES + 1
        points, normals = (column[against[::stride]] for column in source.probes)
        distances, partners = target.tree.query(moved(pose, points), distance_upper_bound=_REACH)
        found, system = np.isfinite(distances), np.zeros(SYSTEM_SHAPE)
        _accumulate(_Points(points[found], normals[found]), target.at(partners[found]), pose, width, system)
        return Link(*pair, _VOTE * stride * source.probe_area * system)

    for width in _WIDTHS:
        links = in_parallel(partial(link, width=width), pairs)
        layout = relaxed(layout, links + seam_links(bench.pieces, layout, pairs, width), damping=DAMPING)
    return layout


@kernel
def _on_fracture(points: np.ndarray, pose: np.ndarray, model: Model) -> np.ndarray:
    found = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        j = nearest(model.solid_grid, move(pose, row(points, i)))
        found[i] = j != NOTHING and model.solid.fractured[j] > LIKELY
    return found


@kernel
def _accumulate(source: _Points, target: _Points, pose: np.ndarray, width: float, system: np.ndarray) -> None:
    for i in range(len(source.points)):
        point = move(pose, row(source.points, i))
        own, other = turn(pose, row(source.normals, i)), row(target.normals, i)
        if dot(own, other) < OPPOSED:
            normal = unit(subtract(other, own))
            gap = dot(subtract(point, row(target.points, i)), normal)
            add_plane(system, point, normal, gap, dot(own, other) ** 4 * robust_weight(gap, width))
