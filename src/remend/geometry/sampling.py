"""Choosing points on a surface."""

import numpy as np

from remend.geometry.compiled import kernel
from remend.geometry.grouping import distinct_rows
from remend.geometry.neighbours import Balls, balls, gather, k_nearest
from remend.geometry.points import central_first, squared_lengths, sums_by
from remend.geometry.poses import normalised
from remend.geometry.shape import Shape
from remend.geometry.vectors import dot, length, row, subtract

SAME_SIDE = 0.5  # cosine: points whose normals differ by more lie on different faces
_SPACING_NEIGHBOURS = 6  # one ring of an even packing
_SPACING_PROBES = 1000  # only their median is used
_SURVEY_POINTS = 20_000  # few enough that they lie farther apart than a scanner's noise
_SURVEY_FACES = 200_000  # which give the area to a fraction of a percent


def face_vectors(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Each triangle's normal, at the length of its area."""
    corner = points[faces[:, 0]]
    return np.cross(points[faces[:, 1]] - corner, points[faces[:, 2]] - corner) / 2


def mesh_area(points: np.ndarray, faces: np.ndarray) -> float:
    return float(np.sqrt(squared_lengths(face_vectors(points, faces))).sum())


def vertex_normals(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The area-weighted mean normal of the triangles around each vertex."""
    vectors = np.repeat(face_vectors(points, faces), 3, axis=0)
    return normalised(sums_by(faces.ravel(), vectors, len(points)))


def sample_mesh(
    points: np.ndarray, faces: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(points, normals, face indices) of `count` samples, spread by area."""
    vectors = face_vectors(points, faces)
    area = np.cumsum(np.linalg.norm(vectors, axis=1))
    chosen = np.searchsorted(area, (np.arange(count) + rng.random(count)) * (area[-1] / count)).clip(max=len(area) - 1)
    weights = rng.dirichlet(np.ones(3), count)
    return np.einsum("nk,nkd->nd", weights, points[faces[chosen]]), normalised(vectors[chosen]), chosen


def spacing(points: np.ndarray) -> float:
    """The side of the square of surface that a typical point has to itself."""
    probes = points[:: max(1, len(points) // _SPACING_PROBES)]
    reach = k_nearest(points, probes, _SPACING_NEIGHBOURS + 1)[0][:, -1]
    return float(np.sqrt(np.pi * np.median(reach) ** 2 / _SPACING_NEIGHBOURS))


def area_of(shape: Shape) -> float:
    """Estimated from some of its faces, or of its points."""
    if shape.faces is not None:
        faces = shape.faces[some_of(len(shape.faces), _SURVEY_FACES)]
        return mesh_area(shape.points, faces) * len(shape.faces) / len(faces)
    points = shape.points[some_of(len(shape.points), _SURVEY_POINTS)]
    points = points[distinct_rows(points)[0]]
    return len(points) * spacing(points) ** 2


def some_of(total: int, count: int) -> np.ndarray:
    """At most `count` indices below `total`, ascending, drawn at random but always the same."""
    return np.arange(total) if total <= count else np.sort(np.random.default_rng(0).choice(total, count, replace=False))


def thin(points: np.ndarray, normals: np.ndarray, radius: float) -> np.ndarray:
    """Indices of a subset with no two points on the same side of a wall within `radius`."""
    return clusters(points, normals, radius)[0]


def clusters(points: np.ndarray, normals: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """(the indices that `thin` keeps, and for each point the position among them of the nearest on its side).

    Points are taken from the centre outwards, so their order and pose do not matter.
    """
    if not len(points):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    order = central_first(points)
    cluster, distance = np.empty(len(points), np.intp), np.full(len(points), np.inf)
    count = _keep_apart(
        points, normals, balls(points, radius), order, cluster, distance, np.empty(len(points), np.int32)
    )
    return order[:count], cluster


@kernel
def _keep_apart(
    points: np.ndarray,
    normals: np.ndarray,
    index: Balls,
    order: np.ndarray,
    cluster: np.ndarray,
    distance: np.ndarray,
    near: np.ndarray,
) -> int:
    """Moves the kept points to the front of `order`, and returns how many they are."""
    count = 0
    for position in range(len(order)):
        point = order[position]
        if distance[point] == np.inf:
            for k in range(gather(index, row(points, point), near)):
                apart = length(subtract(row(points, point), row(points, near[k])))
                if apart < distance[near[k]] and dot(row(normals, point), row(normals, near[k])) > SAME_SIDE:
                    cluster[near[k]], distance[near[k]] = count, apart
            cluster[point], order[count] = count, point
            count += 1
    return count
