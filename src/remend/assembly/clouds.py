"""From scans as they come to oriented points, and the one length in which a whole tray is measured."""

from collections.abc import Sequence
from dataclasses import replace
from threading import Semaphore
from typing import NamedTuple

import numpy as np

from remend.geometry.grouping import components, distinct_rows
from remend.geometry.neighbours import tree_of
from remend.geometry.orientation import noise_level, outward_normals
from remend.geometry.points import squared_lengths
from remend.geometry.poses import normalised
from remend.geometry.repair import clean_mesh
from remend.geometry.sampling import area_of, sample_mesh, some_of, spacing
from remend.geometry.shape import Shape
from remend.geometry.voxels import voxel_labels
from remend.io.textures import point_colors

_TRAY_POINTS = 40_000  # working points: about 0.6% of the diagonal apart on one object
_PIECE_POINTS = 2_200  # on average, where that makes more
_OVERSAMPLING = 5  # cloud points for each working point, where the scan has them
_FEWEST_SAMPLES = 100  # so that even a speck has neighbours to fit planes to
_POINTS_ACROSS_A_WALL = 2.0  # with fewer, its fracture face is lost
_FINEST_FOR_WALLS = 0.65  # of the budget's unit
_FINEST_FOR_SCANS = 0.85  # of their spacing
_ENOUGH_NORMALS = 0.95  # share of the points
_SPECK = 0.05  # of the points of the largest connected part
_GAP_FOR_SCAN, _GAP_FOR_TRAY = 3, 4  # spacings of either: points at random leave no wider hole in a surface
_NEXT_CELL = 2.2  # cells: reaches from any point that stands for a cell to those of its neighbours
_WALL_PROBES = 32  # only their median is used
_WALL_RAY = 1.5  # spacings: a ray so wide seldom slips between the points of the far side

_meshes_at_once = Semaphore(2)  # cleaning a large mesh takes several times its size in memory


class Cloud(NamedTuple):
    """One piece, in its file's unit, moved by −`centre`."""

    points: np.ndarray
    normals: np.ndarray
    colors: np.ndarray  # from 0 to 1; empty if the scan has none
    centre: np.ndarray
    spacing: float
    noise: float
    wall: float

    @property
    def area(self) -> float:
        return len(self.points) * self.spacing**2


def finest_spacing(areas: Sequence[float]) -> float:
    """How closely the tray's clouds need to be sampled."""
    return float(np.sqrt(sum(areas) / max(_TRAY_POINTS, _PIECE_POINTS * len(areas)) / _OVERSAMPLING))


def working_unit(clouds: Sequence[Cloud], finest: float) -> float:
    """The spacing at which the tray is matched: finer for thin walls, but never much finer than the scans."""

    def typical(values: list[float]) -> float:
        return float(np.quantile(values, 0.5, weights=[cloud.area for cloud in clouds], method="inverted_cdf"))

    unit = finest * np.sqrt(_OVERSAMPLING)
    unit = np.clip(typical([cloud.wall for cloud in clouds]) / _POINTS_ACROSS_A_WALL, _FINEST_FOR_WALLS * unit, unit)
    return float(max(unit, _FINEST_FOR_SCANS * typical([cloud.spacing for cloud in clouds])))


def cloud_of(shape: Shape, finest: float, area: float | None = None) -> Cloud:
    """The shape's surface as points no closer than `finest`, without specks, and with outward normals."""
    samples = _samples(shape, max(_FEWEST_SAMPLES, int((area or area_of(shape)) / finest**2)))
    points, normals = samples.points, samples.normals
    centre = np.median(points, axis=0)
    points = points - centre
    step = spacing(points)
    attached = _attached(points, max(_GAP_FOR_SCAN * step, _GAP_FOR_TRAY * finest))
    points = points[attached]
    normals = outward_normals(points, None if normals is None else normals[attached], step)
    colors = np.empty((0, 3), np.float32)
    # One flat colour is a viewer's label for the piece, not the object's own.
    if samples.colors is not None and (samples.colors != samples.colors[0]).any():
        colors = samples.colors[attached] / np.float32(255)
    return Cloud(points, normals, colors, centre, step, noise_level(points, normals), _wall(points, normals, step))


def _samples(shape: Shape, count: int) -> Shape:
    if shape.faces is not None:
        with _meshes_at_once:
            mesh = clean_mesh(Shape(shape.points, faces=shape.faces, colors=point_colors(shape)))
            assert mesh.faces is not None
            points, normals, faces = sample_mesh(mesh.points, mesh.faces, count, np.random.default_rng(0))
            return Shape(points, normals, colors=None if mesh.colors is None else mesh.colors[mesh.faces[faces, 0]])
    chosen = some_of(len(shape.points), count)
    samples = shape.with_points(chosen[distinct_rows(shape.points[chosen])[0]])
    if samples.normals is not None:
        normals = normalised(samples.normals)
        present = np.flatnonzero(normals.any(axis=1))
        if len(present) > _ENOUGH_NORMALS * len(normals):
            return replace(samples, normals=normals).with_points(present)
    return replace(samples, normals=None)


def _attached(points: np.ndarray, gap: float) -> np.ndarray:
    """Which points belong to the piece itself and not to a speck that floats more than about `gap` away."""
    cell = voxel_labels(points, gap)[0]
    corners = np.empty((cell.max() + 1, 3))
    corners[cell] = points
    pairs = tree_of(corners).query_pairs(_NEXT_CELL * gap, output_type="ndarray")
    part = components(len(corners), pairs[:, 0], pairs[:, 1])[cell]
    sizes = np.bincount(part)
    return sizes[part] > _SPECK * sizes.max()


def _wall(points: np.ndarray, normals: np.ndarray, step: float) -> float:
    """The median distance from the surface, straight inwards, to the far side."""
    probes = some_of(len(points), _WALL_PROBES)
    depth = (points[probes] * normals[probes]).sum(axis=1)[:, None] - normals[probes] @ points.T
    squares = squared_lengths(points)
    aside = squares[probes, None] + squares - 2 * points[probes] @ points.T - depth**2
    behind = (depth > 0) & (aside < (_WALL_RAY * step) ** 2) & (normals[probes] @ normals.T < 0)
    return float(np.median(np.where(behind, depth, np.inf).min(axis=1)))
