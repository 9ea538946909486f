"""Surfaces and gap maps, packed small for the page. page/data.js unpacks them."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from remend.geometry.grouping import distinct_rows
from remend.geometry.points import bounds_of, means_by
from remend.geometry.sampling import area_of
from remend.geometry.shape import Shape
from remend.io.textures import point_colors
from remend.results.contacts import Contact
from remend.results.samples import Samples

_TRIANGLES = 600_000  # for all meshes together: a page of 8 MB
_FEWEST_TRIANGLES = 1000  # for one mesh
_MOST_TRIANGLES = 100_000  # for one mesh, which then has indices of 16 bits
_TRIANGLES_PER_CELL = 2.8  # for each square of surface as wide as a cell, which a slanting surface cuts more of
_MAP_DISC = 1.2  # spacings: the radius of a gap map's discs
_STEPS = 2**16 - 1  # of a stored coordinate
_BYTE = 127  # a stored normal's length, and a stored size's or gap's limit


def packed_surfaces(shapes: Sequence[Shape], samples: Sequence[Samples]) -> list[dict[str, Any]]:
    """Each mesh as triangles, coarsened if need be, and each cloud as discs."""
    areas = [0.0 if shape.faces is None else area_of(shape) for shape in shapes]
    return [
        _triangles(shape, area, np.clip(_TRIANGLES * area / sum(areas), _FEWEST_TRIANGLES, _MOST_TRIANGLES))
        if area
        else _discs(shape, sampled)
        for shape, sampled, area in zip(shapes, samples, areas, strict=True)
    ]


def packed_contact(contact: Contact, widest_gap: float) -> dict[str, Any] | None:
    """Discs whose fourth value is the gap, as a share of `widest_gap`."""
    if not len(contact.points):
        return None
    normals = _with_share(contact.normals, contact.gaps / widest_gap)
    return _positions(contact.points) | {"normals": normals, "discRadius": _MAP_DISC * contact.spacing}


def _discs(cloud: Shape, samples: Samples) -> dict[str, Any]:
    """The fourth value is each disc's radius, as a share of the largest."""
    largest = samples.radii.max()
    return _positions(samples.points) | {
        "normals": _with_share(samples.normals, samples.radii / largest),
        "discRadius": largest,
        "colors": None if cloud.colors is None else _text(cloud.colors[samples.sources], "u1"),
    }


def _triangles(mesh: Shape, area: float, budget: float) -> dict[str, Any]:
    assert mesh.faces is not None
    points, faces, colors = mesh.points, mesh.faces, point_colors(mesh)
    if len(faces) > budget:
        # Vertex clustering (Rossignac and Borrel 1993): the points in each cell of a grid become their mean.
        first, cells = distinct_rows(np.floor((points - points[0]) / np.sqrt(_TRIANGLES_PER_CELL * area / budget)))
        points = means_by(cells, points)
        a, b, c = cells[faces.T]
        proper = (a != b) & (b != c) & (c != a)
        faces, colors = np.c_[a[proper], b[proper], c[proper]], None if colors is None else colors[first]
    return _positions(points) | {
        "faces": _text(faces, "<u2" if len(points) <= _STEPS else "<u4"),
        "colors": None if colors is None else _text(colors, "u1"),
    }


def _positions(points: np.ndarray) -> dict[str, Any]:
    """Whole steps from a corner, which keeps survey coordinates as exact as any others."""
    low, high = bounds_of(points)
    step = float((high - low).max() / _STEPS) or 1.0
    return {"corner": low.tolist(), "step": step, "positions": _text(np.rint((points - low) / step), "<u2")}


def _with_share(normals: np.ndarray, shares: np.ndarray) -> str:
    return _text(np.rint(_BYTE * np.column_stack([normals, shares]).clip(-1, 1)), "i1")


def _text(values: np.ndarray, dtype: str) -> str:
    return b64encode(values.astype(dtype).tobytes()).decode()
