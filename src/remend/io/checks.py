"""What every shape must satisfy, wherever it comes from."""

from dataclasses import replace

import numpy as np

from remend.geometry.shape import Shape

MAX_POINTS = 500_000_000  # in one file or array; the same for faces
MAX_PIECES = 10_000  # ten times the largest trays that people bring
_LARGEST_FRACTION = 1.5  # of a colour: exporters overshoot 1 a little
MAX_COORDINATE = 1e15  # beyond any unit on Earth, and below where the fourth power of a length overflows


class Fault(Exception):
    """What is wrong with an input, worded to follow its name: "is empty"."""


def check_count(claimed: int, found: int | None = None, what: str = "points") -> None:
    """Refuse a header's count if the file has `found` room for fewer, or if it is beyond the limit."""
    if found is not None and found < claimed:
        raise Fault(f"is cut off: its header promises {claimed:,} {what}, but it holds at most {max(found, 0):,}")
    if claimed > MAX_POINTS:
        raise Fault(f"claims {claimed:,} {what}, more than the limit of {MAX_POINTS:,}")


def standardised(shape: Shape) -> Shape:
    """`shape` with arrays of the types that `Shape` documents. Arrays that already conform are not copied."""
    points = _rows_of_three(shape.points, "points", np.float64)
    normals = None if shape.normals is None else _rows_of_three(shape.normals, "normals", np.float64)
    colors = None if shape.colors is None else _rows_of_three(color_bytes(shape.colors), "colours", np.uint8)
    for what, values in ("normals", normals), ("colours", colors):
        if values is not None and len(values) != len(points):
            raise Fault(f"has {len(values):,} {what} for {len(points):,} points")
    if shape.faces is None or not len(shape.faces):
        return replace(shape, points=points, normals=normals, colors=colors, faces=None, texture=None)
    given = np.asarray(shape.faces)
    # A packed int32 copy is much quicker to scan than a file's records, but wider numbers could wrap in it.
    faces = _rows_of_three(given, "faces", np.int32 if given.itemsize <= 4 else np.int64)
    if given.dtype.kind not in "iu" or faces.min() < 0 or faces.max() >= len(points):
        raise Fault("has faces that refer to points which it does not hold")
    return replace(shape, points=points, normals=normals, colors=colors, faces=faces.astype(np.int32, copy=False))


def usable(shape: Shape, label: str) -> Shape:
    """A standardised `shape` without its non-finite points, which a notice counts. Refuses one that has no extent."""
    check_count(len(shape.points))
    if not _ordinary(shape.points):
        shape = _without_non_finite(shape, label)
    if not len(shape.points):
        raise Fault("holds no points")
    if (shape.points[-1] == shape.points[0]).all() and (shape.points == shape.points[0]).all():
        raise Fault("has all its points in one spot")
    if shape.normals is not None and not _ordinary(shape.normals):
        sound = (np.abs(shape.normals) < MAX_COORDINATE).all(axis=1, keepdims=True)
        shape = replace(shape, normals=np.where(sound, shape.normals, 0.0))
    return shape


def color_bytes(colors: np.ndarray) -> np.ndarray:
    """RGB or RGBA, as fractions or as 8-bit or 16-bit numbers, as (n, 3) uint8."""
    colors = np.asarray(colors)
    if colors.ndim == 2 and colors.shape[1] == 4:
        colors = colors[:, :3]
    if colors.dtype == np.uint8 or not colors.size:
        return colors
    if colors.dtype.kind == "f":
        colors = np.nan_to_num(colors, posinf=0, neginf=0)
        if colors.max() < _LARGEST_FRACTION:
            colors = colors * 255
        colors = np.rint(colors)
    return (colors // 256 if colors.max() > 255 else colors).clip(0, 255).astype(np.uint8)


def _ordinary(values: np.ndarray) -> bool:
    """One fast pass that proves all values finite and within MAX_COORDINATE, or else asks for a closer look."""
    with np.errstate(all="ignore"):
        return bool(np.vdot(values, values) < MAX_COORDINATE**2)


def _rows_of_three(values: np.ndarray, what: str, dtype: type) -> np.ndarray:
    values = np.asarray(values)
    if values.ndim != 2 or values.shape[1] != 3 or values.dtype.kind not in "iuf":
        raise Fault(f"needs its {what} as (n, 3) numbers, but they are {values.dtype} of shape {values.shape}")
    return np.ascontiguousarray(values, dtype)


def _without_non_finite(shape: Shape, label: str) -> Shape:
    finite = np.isfinite(shape.points).all(axis=1)
    if not finite.any():
        raise Fault("holds no finite points")
    if not finite.all():
        if shape.faces is not None:
            shape = shape.with_faces(finite[shape.faces].all(axis=1))
        renumbered = np.cumsum(finite, dtype=np.int32) - 1
        faces = renumbered[shape.faces] if shape.faces is not None and len(shape.faces) else None
        notice = f"{label}: dropped {(~finite).sum():,} of {len(finite):,} points that are not finite."
        shape = replace(shape.with_points(np.flatnonzero(finite), faces), notices=(*shape.notices, notice))
    if (reach := np.abs(shape.bounds).max()) > MAX_COORDINATE:
        raise Fault(f"has coordinates as large as {reach:.0e}, which no scan has; it is probably damaged")
    return shape
