"""From scans as they come to oriented points, and the one length in which a whole tray is measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from remend.geometry.orientation import noise_level, outward_normals
from remend.geometry.poses import normalised
from remend.geometry.repair import clean_mesh
from remend.geometry.sampling import face_vectors, sample_mesh, spacing
from remend.geometry.shape import Shape
from remend.geometry.voxels import voxel_labels
from remend.jobs.threads import in_parallel

_TRAY_POINTS = 40_000  # working points: about 0.6% of the diagonal apart on one object
_PIECE_POINTS = 2_200  # on average, where that makes more
_OVERSAMPLING = 5  # cloud points for each working point, where the scan has them
_SURVEY_POINTS = 20_000  # few enough that they lie farther apart than a scanner's noise
_FEWEST_SAMPLES = 100
_POINTS_ACROSS_A_WALL = 2.0
_FINEST_FOR_WALLS = 0.65  # of the budget's unit
_SPECK = 0.05  # of the points of the largest connected part
_WALL_PROBES = 32


class Cloud(NamedTuple):
    """One piece, in its file's unit, moved by −`centre`."""

    points: np.ndarray
    normals: np.ndarray
    centre: np.ndarray
    spacing: float
    noise: float
    wall: float

    @property
    def area(self) -> float:
        return len(self.points) * self.spacing**2


def clouds_of(shapes: Sequence[Shape]) -> tuple[list[Cloud], float]:
    """Each shape as a cloud, and the working unit: the spacing at which the tray is matched."""
    area = sum(in_parallel(_area, shapes))
    unit = np.sqrt(area / max(_TRAY_POINTS, _PIECE_POINTS * len(shapes)))
    clouds = in_parallel(lambda shape: cloud_of(shape, unit / np.sqrt(_OVERSAMPLING)), shapes, label="Reading surfaces")

    def typical(values: list[float]) -> float:
        return float(np.quantile(values, 0.5, weights=[cloud.area for cloud in clouds], method="inverted_cdf"))

    unit = np.clip(typical([cloud.wall for cloud in clouds]) / _POINTS_ACROSS_A_WALL, _FINEST_FOR_WALLS * unit, unit)
    return clouds, float(max(unit, 0.85 * typical([cloud.spacing for cloud in clouds])))


def cloud_of(shape: Shape, finest: float) -> Cloud:
    """The shape's surface as points no closer than `finest`, without specks, and with outward normals."""
    points, normals = _samples(shape, finest)
    centre = np.median(points, axis=0)
    points = points - centre
    step = spacing(points)
    attached = _attached(points, max(3 * step, 4 * finest))
    points = points[attached]
    normals = outward_normals(points, None if normals is None else normals[attached], step)
    return Cloud(points, normals, centre, step, noise_level(points, normals), _wall(points, normals, step))


def _area(shape: Shape) -> float:
    if shape.faces is not None:
        return float(np.linalg.norm(face_vectors(shape.points, shape.faces), axis=1).sum())
    points = shape.points[_some(len(shape.points), _SURVEY_POINTS)]
    points = points[_distinct(points)]
    return len(points) * spacing(points) ** 2


def _samples(shape: Shape, finest: float) -> tuple[np.ndarray, np.ndarray | None]:
    count = max(_FEWEST_SAMPLES, int(_area(shape) / finest**2))
    if shape.faces is not None:
        mesh = clean_mesh(shape)
        assert mesh.faces is not None
        return sample_mesh(mesh.points, mesh.faces, count, np.random.default_rng(0))[:2]
    chosen = _some(len(shape.points), count)
    chosen = chosen[_distinct(shape.points[chosen])]
    if shape.normals is not None:
        normals = normalised(np.nan_to_num(shape.normals[chosen], posinf=0, neginf=0))
        present = normals.any(axis=1)
        if present.mean() > 0.95:
            return shape.points[chosen[present]], normals[present]
    return shape.points[chosen], None


def _some(total: int, count: int) -> np.ndarray:
    return np.arange(total) if total <= count else np.sort(np.random.default_rng(0).choice(total, count, replace=False))


def _distinct(points: np.ndarray) -> np.ndarray:
    """Indices without repeats of a point, such as the corners of unwelded triangles."""
    return np.sort(np.unique((points - points[0]) @ np.sqrt([2, 3, 5]), return_index=True)[1])


def _attached(points: np.ndarray, gap: float) -> np.ndarray:
    """Which points belong to the piece itself and not to a speck that floats more than about `gap` away."""
    cell = voxel_labels(points, gap)[0]
    corners = np.empty((cell.max() + 1, 3))
    corners[cell] = points
    pairs = cKDTree(corners).query_pairs(2.2 * gap, output_type="ndarray")
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(corners),) * 2)
    part = sparse.csgraph.connected_components(graph, directed=False)[1][cell]
    sizes = np.bincount(part)
    return sizes[part] > _SPECK * sizes.max()


def _wall(points: np.ndarray, normals: np.ndarray, step: float) -> float:
    """The median distance from the surface, straight inwards, to the far side."""
    probes = _some(len(points), _WALL_PROBES)
    depth = (points[probes] * normals[probes]).sum(axis=1)[:, None] - normals[probes] @ points.T
    squares = np.square(points).sum(axis=1)
    aside = squares[probes, None] + squares - 2 * points[probes] @ points.T - depth**2
    behind = (depth > 0) & (aside < (1.5 * step) ** 2) & (normals[probes] @ normals.T < 0)
    return float(np.median(np.where(behind, depth, np.inf).min(axis=1)))
