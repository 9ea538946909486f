"""From the parts of a file to pieces."""

from dataclasses import replace

import numpy as np

from remend.geometry.points import means_by
from remend.geometry.shape import Shape
from remend.io.checks import MAX_PIECES
from remend.io.merging import merged
from remend.io.naming import numbered

_SHARED_BORDER = 3  # points: parts that share as many on their open borders are one surface
_SPECK_SHARE = 0.005  # of the faces of the largest island: a smaller one is no piece
_FEWEST_FACES = 4  # which can enclose a piece


def separate_pieces(parts: list[Shape]) -> list[Shape]:
    """Rejoin the parts that continue each other across open borders, and give each piece a unique `part`.

    Exporters cut one surface into parts, by material or to keep indices short. Pieces of an object may touch, but
    they are closed where they do.
    """
    if len(parts) == 1:
        return parts
    labels = _surfaces(parts)
    pieces = [merged([parts[index] for index in np.flatnonzero(labels == label)]) for label in dict.fromkeys(labels)]
    names = numbered([piece.part or "part" for piece in pieces])
    return [replace(piece, part=name) for piece, name in zip(pieces, names, strict=True)]


def islands(shape: Shape) -> list[Shape]:
    """The separate surfaces of one mesh, as the parts "island-1" and so on. A speck stays with the nearest."""
    if shape.faces is None:
        return [shape]
    from remend.geometry.grouping import components, distinct_rows

    faces = distinct_rows(shape.points)[1][shape.faces]
    of_face = components(len(shape.points), faces[:, :2].ravel(), faces[:, 1:].ravel())[faces[:, 0]]
    of_face = np.unique(of_face, return_inverse=True)[1]
    sizes, corners = np.bincount(of_face), shape.points[shape.faces[:, 0]]
    large = np.flatnonzero(sizes >= max(_SPECK_SHARE * sizes.max(), _FEWEST_FACES))
    if not 1 < len(large) <= MAX_PIECES:
        return [shape]
    from scipy.spatial import cKDTree

    centres = means_by(of_face, corners)
    owners = cKDTree(centres[large]).query(centres)[1]
    owners[large] = np.arange(len(large))
    order = np.argsort(owners[of_face], kind="stable")
    pieces = []
    for number, chosen in enumerate(np.split(order, np.cumsum(np.bincount(owners, sizes), dtype=int)[:-1]), 1):
        used, renumbered = np.unique(shape.faces[chosen], return_inverse=True)
        piece = shape.with_faces(chosen).with_points(used, renumbered.reshape(-1, 3).astype(np.int32))
        pieces.append(replace(piece, name=f"island-{number}", part=f"island-{number}"))
    return pieces


def compacted(shape: Shape) -> Shape:
    """Weld a mesh of loose triangles, as STL stores them, which takes it to under a third of the memory."""
    if shape.faces is None or len(shape.points) != shape.faces.size:
        return shape
    joined = welded(shape)
    values = [
        (shape.colors, joined.colors),
        *((shape.attributes[key], joined.attributes[key]) for key in shape.attributes),
    ]
    unchanged = all(old is None or np.array_equal(old[shape.faces], new[joined.faces]) for old, new in values)  # type: ignore[index]
    return joined if unchanged else shape


def welded(shape: Shape) -> Shape:
    """A mesh with one point for each position. Normals that differ at a position, as flat shading's do, are dropped."""
    from remend.geometry.grouping import distinct_rows

    first, inverse = distinct_rows(shape.points)
    if shape.normals is not None and not np.array_equal(shape.normals[first][inverse], shape.normals):
        shape = replace(shape, normals=None)
    return shape.with_points(first, inverse[shape.faces])


def _surfaces(parts: list[Shape]) -> np.ndarray:
    from scipy.sparse import coo_array

    from remend.geometry.grouping import components, distinct_rows
    from remend.geometry.repair import border_points

    borders = [np.empty((0, 3)) if part.faces is None else border_points(part.points, part.faces) for part in parts]
    owners = np.repeat(np.arange(len(parts)), [len(border) for border in borders])
    first, positions = distinct_rows(np.concatenate(borders))
    holds = coo_array((np.ones(len(owners)), (owners, positions)), shape=(len(parts), len(first) + 1)).tocsr()
    return components(len(parts), *(holds @ holds.T >= _SHARED_BORDER).nonzero())
