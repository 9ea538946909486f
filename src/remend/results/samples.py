"""A thinned copy of each surface, for the picture and the report to draw and measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from remend.geometry.neighbours import tree_of
from remend.geometry.normals import plane_normals
from remend.geometry.orientation import outward_normals
from remend.geometry.poses import normalised
from remend.geometry.sampling import area_of, sample_mesh, some_of
from remend.geometry.shape import Shape
from remend.jobs.threads import in_parallel

_CLOUD_SAMPLES = 200_000  # for all clouds together: a page of 4 MB
_MESH_SAMPLES = 60_000  # for all meshes together, which are drawn as triangles and sampled only to be measured
_FEWEST_SAMPLES = 800  # for one cloud: fewer would not show a chip's faces
_FEWEST_MESH_SAMPLES = 1500  # for one mesh: fewer would barely find the edges of a thin sherd
_FACES_PER_SAMPLE = 10  # a large mesh is sampled from a random share of its faces
_NEIGHBOURS = 10  # a point itself among them
_PROBES = 200  # for the median spacing
# In spacings, for points that lie at random and for evenly spread ones: how near the nearest neighbour is, and the
# radius at which discs leave hardly a hole.
_NEAREST, _COVERING_RADIUS = (0.47, 0.75), (1.4, 1.0)
_DISC_RANGE = (0.5, 3.0)  # times the typical one
_ENOUGH_NORMALS = 0.5  # of the points: a picture is better with the scan's own
_NEARLY_ALL = 0.98  # of the points
_STRAY = 3.0  # times as far out as nearly all other points
_FINEST_SPACING = 1e-3  # of the radius; repeated points would otherwise make it zero


@dataclass(frozen=True, eq=False)
class Samples:
    """Points on a surface, in its file's coordinates and in random order, so that any first few cover it.

    Attributes:
        points: (n, 3).
        normals: (n, 3) of length one. They point outwards on a solid piece, and either way on an open scan.
        radii: (n,) of discs that cover the surface.
        spacing: The side of the square of surface that a typical point stands for.
        sources: (n,), the index of a point of the shape at or beside each sample.
        tree: Finds the nearest of `points`.
    """

    points: np.ndarray
    normals: np.ndarray
    radii: np.ndarray
    spacing: float
    sources: np.ndarray
    tree: cKDTree


def samples_of(shapes: Sequence[Shape], *, solid: bool) -> list[Samples]:
    """Samples of each shape. `solid` says that the shapes are pieces, which have an outside."""
    rng = np.random.default_rng(0)
    sizes = [0.0 if shape.faces is None else area_of(shape) for shape in shapes]
    cloud_points = sum(len(shape.points) for shape, size in zip(shapes, sizes, strict=True) if not size)
    drawn = []
    for shape, size in zip(shapes, sizes, strict=True):
        if size:
            drawn.append(_on_faces(shape, max(int(_MESH_SAMPLES * size / sum(sizes)), _FEWEST_MESH_SAMPLES), rng))
        else:
            drawn.append(
                _of_points(shape, max(_CLOUD_SAMPLES * len(shape.points) // cloud_points, _FEWEST_SAMPLES), rng)
            )
    return in_parallel(lambda raw: _completed(*raw, solid=solid), drawn)


def _on_faces(mesh: Shape, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    assert mesh.faces is not None
    faces = mesh.faces[some_of(len(mesh.faces), max(_FACES_PER_SAMPLE * count, _MESH_SAMPLES))]
    points, normals, chosen = sample_mesh(mesh.points, faces, count, rng)
    order = rng.permutation(count)
    return points[order], normals[order], faces[chosen[order], 0]


def _of_points(cloud: Shape, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    chosen = rng.choice(len(cloud.points), min(count, len(cloud.points)), replace=False)
    normals = None if cloud.normals is None else normalised(cloud.normals[chosen])
    return cloud.points[chosen].astype(float), normals, chosen


def _completed(points: np.ndarray, normals: np.ndarray | None, sources: np.ndarray, *, solid: bool) -> Samples:
    """Without strays, and with the normals that the file did not give."""
    centre = np.median(points[:_FEWEST_SAMPLES], axis=0)
    distances = np.linalg.norm(points - centre, axis=1)
    radius = np.quantile(distances, _NEARLY_ALL) or distances.max() or 1.0
    kept = distances <= _STRAY * radius
    points, sources = points[kept], sources[kept]
    normals = normals[kept] if normals is not None and normals.any(axis=1).mean() > _ENOUGH_NORMALS else None
    tree = tree_of(points)
    is_solid = solid and len(points) > _NEIGHBOURS
    needs_planes = normals is None and not is_solid
    ranks = np.minimum(np.arange(1, _NEIGHBOURS + 1), len(points)).tolist()
    reaches, neighbours = tree.query(points if needs_planes else points[:_PROBES], ranks)
    spacings = reaches[:, -1] * np.sqrt(np.pi / (_NEIGHBOURS - 1))
    typical = max(float(np.median(spacings)), _FINEST_SPACING * radius)
    radii = np.full(len(points), typical * np.interp(np.median(reaches[:, 1]) / typical, _NEAREST, _COVERING_RADIUS))
    if is_solid:
        normals = outward_normals(points - centre, normals, typical)
    elif normals is None:
        normals = plane_normals(points, neighbours, np.ones(neighbours.shape))
        radii *= np.clip(spacings / typical, *_DISC_RANGE)  # a range scan thins out with distance
    return Samples(points, normals, radii, typical, sources, tree)
