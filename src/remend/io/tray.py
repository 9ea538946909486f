"""What shows only when pieces are compared: copies, and a piece in another unit."""

from collections.abc import Iterator, Sequence
from functools import cache
from statistics import median_low

import numpy as np

from remend.geometry.points import centre_of, squared_lengths, strided
from remend.geometry.shape import Shape

_ROUNDING = 1e-4  # of a piece's size: how far saving it as text or float32 may move a point
_PROBES = 500  # of a piece: different pieces do not share as many points
_BULK = (0.03, 0.97)  # quantiles between which a piece is measured, so that floating specks do not count
_UNIT_STEP = 7.0  # a little under the smallest step between units in use: millimetres to centimetres
_NO_CHIP = 200.0  # times smaller than the typical piece


def twins(shapes: Sequence[Shape]) -> dict[int, int]:
    """The pieces that were saved twice: the index of each copy → the index of the first.

    A copy holds the same points, in any order, format and pose.
    """
    bounds = np.array([shape.bounds for shape in shapes])
    # What no motion changes, to rule out nearly all pairs at once.
    counts = np.array([len(shape.points) for shape in shapes])
    radii = np.array([shape.radius for shape in shapes])
    outline = cache(lambda index: _outline(shapes[index].points))
    copies: dict[int, int] = {}
    for index, shape in enumerate(shapes):
        slack = _ROUNDING * float(np.linalg.norm(bounds[index, 1] - bounds[index, 0]))
        in_place = np.abs(bounds[:index] - bounds[index]).max(axis=(1, 2)) <= slack
        alike = (counts[:index] == counts[index]) & (np.abs(radii[:index] - radii[index]) <= slack)
        for earlier in [other for other in np.flatnonzero(in_place | alike).tolist() if other not in copies]:
            points = shape.points if in_place[earlier] else _laid_onto(shape.points, outline(index), outline(earlier))
            if _coincide(points, shapes[earlier].points, slack):
                copies[index] = earlier
                break
    return copies


def oddities(shapes: Sequence[Shape], copies: dict[int, int]) -> Iterator[tuple[int, str]]:
    """(index, notice) for each copy, and for each piece that seems to be in another unit than the rest."""
    for copy, first in copies.items():
        yield copy, f"{shapes[copy].name} is a copy of {shapes[first].name}."
    for index, ratio in _out_of_scale(shapes):
        size = f"{ratio:,.0f} times as large as" if ratio > 1 else f"{1 / ratio:,.0f} times smaller than"
        yield index, f"{shapes[index].name} is {size} the typical piece; check that it is in the same unit."


def _outline(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(the centre, and offsets to two points: the farthest from it, and the farthest from the line through those)."""
    centre = centre_of(points)
    offsets = points - centre
    tip = offsets[squared_lengths(offsets).argmax()]
    return centre, np.array([tip, offsets[squared_lengths(np.cross(offsets, tip)).argmax()]])


def _laid_onto(points: np.ndarray, outline: tuple[np.ndarray, ...], target: tuple[np.ndarray, ...]) -> np.ndarray:
    """`points` moved so that their outline meets the target's as well as it can."""
    (centre, landmarks), (target_centre, target_landmarks) = outline, target
    left, _, right = np.linalg.svd(landmarks.T @ target_landmarks)
    left[:, 2] *= np.linalg.det(left @ right)  # a mirror image is another piece
    return (points - centre) @ (left @ right) + target_centre


def _coincide(one: np.ndarray, other: np.ndarray, slack: float) -> bool:
    from remend.geometry.neighbours import tree_of  # loads numba

    def covers(points: np.ndarray, probes: np.ndarray) -> bool:
        tree = tree_of(points)
        return bool(np.isfinite(tree.query(strided(probes, _PROBES), distance_upper_bound=slack)[0]).all())

    return np.array_equal(one, other) or (covers(one, other) and covers(other, one))


def _out_of_scale(shapes: Sequence[Shape]) -> Iterator[tuple[int, float]]:
    """A unit scales a piece's size and its point spacing alike, whereas a chip is small but as finely scanned."""
    probes = [strided(shape.points, _PROBES) for shape in shapes]
    sizes = [float(np.linalg.norm(np.diff(np.quantile(points, _BULK, axis=0), axis=0))) for points in probes]
    usual = median_low(sizes)
    for index, size in enumerate(sizes):
        if not size or not usual or 1 / _UNIT_STEP < size / usual < _UNIT_STEP:
            continue
        # On a surface, spacing goes as size / √count.
        spacing = size / usual * np.sqrt(len(shapes[sizes.index(usual)].points) / len(shapes[index].points))
        if size > usual:
            if spacing > _UNIT_STEP or size > usual * _NO_CHIP:
                yield index, size / usual
        elif spacing < 1 / _UNIT_STEP or size < usual / _NO_CHIP:
            yield index, size / usual
