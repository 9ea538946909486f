"""Making a scanned mesh fit to compute on."""

from dataclasses import replace

import numpy as np

from remend.geometry.grouping import components, distinct_rows
from remend.geometry.points import centre_of, squared_lengths, sums_by
from remend.geometry.shape import Shape

_SPECK_AREA = 0.01  # of the mesh's area: a smaller island is a speck
_ALL_SPECKS_AREA = 0.2  # of the mesh's area: if small islands add up to more, they are the surface itself
_OPEN_AREA = 0.15  # of a patch's area: with larger holes its volume says little about its outside


def clean_mesh(shape: Shape) -> Shape:
    """`shape` welded and wound consistently, without degenerate faces, repeated faces, specks or unused points.

    Faces turn outwards where the mesh is closed enough to tell; elsewhere they follow the greater part of the area.
    The result has no normals or texture, since neither survives welding. A cloud comes back as it is, and a mesh
    without any area comes back as a cloud.
    """
    if shape.faces is None:
        return shape
    first, welded = distinct_rows(shape.points)
    points = shape.points.take(first, axis=0)
    points -= centre_of(points)
    faces = _proper_faces(welded[shape.faces])
    corners = [points.take(corner, axis=0) for corner in faces.T]
    vectors = np.cross(corners[1] - corners[0], corners[2] - corners[0]) / 2
    centres = (corners[0] + corners[1] + corners[2]) / 3
    del corners
    areas = np.sqrt(squared_lengths(vectors))
    if not areas.any():
        return shape.with_points(first)

    patches, flipped = _wind_alike(faces, areas)
    vectors[flipped] *= -1
    flipped ^= _inside_out(patches, centres, vectors, areas)[patches]
    faces[flipped] = faces[flipped, ::-1]

    kept = areas > 0
    if patches.any():
        kept &= ~_specks(faces, areas, len(points))
    faces = faces[kept]
    used = np.zeros(len(points), bool)
    used[faces] = True
    renumbered = np.cumsum(used, dtype=np.int32) - 1
    return replace(shape, normals=None, texture=None).with_points(first[used], renumbered[faces])


def border_points(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The distinct positions on edges that only one face uses."""
    first, welded = distinct_rows(points)
    faces = welded[faces]
    order, same_as_next = _sorted_edges(faces)
    alone = order[~same_as_next[1:] & ~same_as_next[:-1]]
    return points[first[np.union1d(faces.ravel()[alone], np.roll(faces, -1, axis=1).ravel()[alone])]]


def _proper_faces(faces: np.ndarray) -> np.ndarray:
    """Each face of three different corners, once."""
    ordered = np.sort(faces, axis=1)
    once = distinct_rows(ordered)[0]
    return faces[once[((ordered[:, 0] != ordered[:, 1]) & (ordered[:, 1] != ordered[:, 2]))[once]]]


def _sorted_edges(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of the 3m edges that puts equal ones together, and (3m + 1,) whether each gap lies between equals."""
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    keys = np.minimum(start, end).astype(np.int64) << 32 | np.maximum(start, end)
    order = np.argsort(keys).astype(np.int32)
    keys = keys[order]
    return order, np.r_[False, keys[1:] == keys[:-1], False]


def _wind_alike(faces: np.ndarray, areas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each face's patch, and whether to flip it to agree with most of that patch. Two-face edges connect patches."""
    order, same = _sorted_edges(faces)
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    one, other = order[pairs], order[pairs + 1]
    clash = faces.ravel()[one] == faces.ravel()[other]
    one, other = one // 3, other // 3
    regions = components(len(faces), one[~clash], other[~clash])

    # Each region appears twice, as it is and flipped. A clash ties each copy to the other region's opposite copy.
    count, one, other = regions.max() + 1, regions[one[clash]], regions[other[clash]]
    one, other = one[one != other], other[one != other]
    sides = components(2 * count, np.r_[one, one + count], np.r_[other + count, other])
    kept, turned = sides[:count], sides[count:]
    support = np.bincount(kept, np.bincount(regions, areas), sides.max() + 1)
    flipped = (support[turned] > support[kept]) | ((support[turned] == support[kept]) & (turned < kept))
    patches = np.unique(np.minimum(kept, turned), return_inverse=True)[1]
    return patches[regions], flipped[regions]


def _inside_out(patches: np.ndarray, centres: np.ndarray, vectors: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Whether each patch faces inwards. Open patches and the walls of cavities go along with the largest."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(patches, values)

    area = np.maximum(total(areas), np.finfo(float).tiny)
    middle = sums_by(patches, areas[:, None] * centres) / area[:, None]
    opening = sums_by(patches, vectors)
    volume = (total(np.einsum("ij,ij->i", centres, vectors)) - (middle * opening).sum(axis=1)) / 3
    spread = total(areas * squared_lengths(centres)) / area - np.square(middle).sum(axis=1)
    radius, holes = np.sqrt(np.maximum(spread, 0)), np.linalg.norm(opening, axis=1)
    # Closing the holes would change the volume by about holes · radius / 3.
    closed = (holes < _OPEN_AREA * area) & (holes * radius / 3 < np.abs(volume))
    largest = area.argmax()
    within = np.linalg.norm(middle - middle[largest], axis=1) < radius[largest]
    return np.where(closed & ~within, volume < 0, closed[largest] & (volume[largest] < 0))


def _specks(faces: np.ndarray, areas: np.ndarray, point_count: int) -> np.ndarray:
    islands = components(point_count, faces[:, :2].ravel(), faces[:, 1:].ravel())[faces[:, 0]]
    shares = np.bincount(islands, areas) / areas.sum()
    small = shares < _SPECK_AREA
    return small[islands] & (shares[small].sum() < _ALL_SPECKS_AREA)
