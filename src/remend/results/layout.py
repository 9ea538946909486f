"""Which way to look at things, and where to put them in a picture.

A view is a rotation whose rows are the picture's right, down and away, in the shape's own frame.
"""

import numpy as np

_LOW_TILT, _HIGH_TILT = np.radians(20), np.radians(58)  # looking down on a tall thing, and on a flat one
_TURN = np.radians(25)  # about the vertical, so that a box shows two sides
_NEAR_AXIS = 0.3  # of the spread across it: a vessel has surface there only at its base
_SHELF_TRIALS = 24  # widths of a row


def group_view(probes: list[np.ndarray]) -> np.ndarray:
    """The view of a group, from points in random order on each member: one piece lies, and several stand."""
    if len(probes) == 1:
        return flat_view(probes[0])
    # A small member's points are thinned, so that it does not outweigh a large one.
    areas = np.array([points.var(axis=0).sum() for points in probes]) + np.finfo(float).tiny
    counts = (max(map(len, probes)) * areas / areas.max()).astype(int) + 1
    return standing_view(np.concatenate([points[:count] for points, count in zip(probes, counts, strict=True)]))


def flat_view(points: np.ndarray) -> np.ndarray:
    """As a piece lies on a tray, seen from above: broad side up, and its bulge towards the eye."""
    _, (away, _, right), centred = _axes(points)
    if np.mean((centred @ away) * (np.square(centred).sum(axis=1))) < 0:
        away = -away
    return np.array([right, np.cross(away, right), away])


def standing_view(points: np.ndarray) -> np.ndarray:
    """As an object stands, seen from a little above: its odd axis upright, and its more open end on top."""
    spreads, axes, centred = _axes(points)
    is_tall = spreads[2] * spreads[0] > spreads[1] ** 2
    up, right = (axes[2], axes[1]) if is_tall else (axes[0], axes[2])
    heights = centred @ up
    near_axis = np.linalg.norm(centred - np.outer(heights, up), axis=1) < _NEAR_AXIS * spreads[1]
    if heights[near_axis].sum() > 0:
        up = -up
    right = np.cos(_TURN) * right + np.sin(_TURN) * np.cross(up, right)
    flatness = 0.0 if is_tall else 1 - spreads[0] / max(spreads[1], np.finfo(float).tiny)
    tilt = _LOW_TILT + flatness * (_HIGH_TILT - _LOW_TILT)
    away = np.cos(tilt) * np.cross(up, right) - np.sin(tilt) * up
    return np.array([right, np.cross(away, right), away])


def shelve(sizes: np.ndarray, room: tuple[float, float]) -> tuple[np.ndarray, float]:
    """Set (k, 2) boxes in centred rows, in order, as large as fits in `room`. Returns (their centres, the scale)."""
    widths = np.geomspace(sizes[:, 0].max(), sizes[:, 0].sum(), _SHELF_TRIALS) * (1 + 1e-9)
    trials = [_rows(sizes, width) for width in widths]
    centres, extent = max(trials, key=lambda trial: (room / trial[1]).min())
    scale = float((room / extent).min())
    return (centres - (0, extent[1] / 2)) * scale + np.divide(room, 2), scale


def _axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(the spreads, ascending; their axes, as rows; the points about their centre)."""
    centred = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(points))
    return np.sqrt(np.maximum(variances, 0)), axes.T, centred


def _rows(sizes: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """(centres, extent) of the boxes in rows up to `width` long, which hang centred below the origin."""
    centres, ends = np.empty_like(sizes), np.cumsum(sizes[:, 0])
    start, top, widest = 0, 0.0, 0.0
    while start < len(sizes):
        left = ends[start] - sizes[start, 0]
        stop = max(int(np.searchsorted(ends, left + width)), start + 1)
        length, height = ends[stop - 1] - left, sizes[start:stop, 1].max()
        centres[start:stop, 0] = ends[start:stop] - sizes[start:stop, 0] / 2 - left - length / 2
        centres[start:stop, 1] = top + height / 2
        start, top, widest = stop, top + height, max(widest, length)
    return centres, np.array([widest, top])
