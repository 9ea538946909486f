"""From the parts of a file to pieces."""

from dataclasses import replace

import numpy as np

from remend.geometry.shape import Shape
from remend.io.merging import merged
from remend.io.naming import numbered

_SHARED_BORDER = 3  # points: parts that share as many on their open borders are one surface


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
    from remend.geometry.repair import distinct_rows

    first, inverse = distinct_rows(shape.points)
    if shape.normals is not None and not np.array_equal(shape.normals[first][inverse], shape.normals):
        shape = replace(shape, normals=None)
    return shape.with_points(first, inverse[shape.faces])


def _surfaces(parts: list[Shape]) -> np.ndarray:
    from scipy.sparse import coo_array

    from remend.geometry.repair import border_points, components, distinct_rows

    borders = [np.empty((0, 3)) if part.faces is None else border_points(part.points, part.faces) for part in parts]
    owners = np.repeat(np.arange(len(parts)), [len(border) for border in borders])
    first, positions = distinct_rows(np.concatenate(borders))
    holds = coo_array((np.ones(len(owners)), (owners, positions)), shape=(len(parts), len(first) + 1)).tocsr()
    return components(len(parts), *(holds @ holds.T >= _SHARED_BORDER).nonzero())
