"""Where a scan was taken from, and so which space it saw to be empty.

A file's origin cannot be relied on, so the viewpoint is guessed: it is the place from which the surface hides least
of itself. For a scan merged from many stations the guess is poor, and `View.hidden` says so.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter

from remend.descriptors.surface import Surface
from remend.geometry.bits import float_bits
from remend.geometry.compiled import helper, kernel
from remend.geometry.points import centre_of, even_directions, radius_of, squared_lengths
from remend.geometry.poses import normalised
from remend.geometry.tables import Columns, in_columns, selected
from remend.geometry.vectors import Vector, column, dot, length, row, subtract

_DISTANCES = (0.4, 1.0, 2.0, 3.5)  # of the first guesses from the centre, in root-mean-square radii
_DIRECTIONS = 40  # at each of those distances
_ROUGH_POINTS, _FINE_POINTS = 900, 3000  # to rank the first guesses, and to refine the best
_REFINEMENTS = (0.3, 0.2, 0.12, 0.06)  # step lengths, as shares of the distance from the surface
_TRIALS = 10  # at each step length
_SIDE_PROBES = 100  # that vote on whether two eyes are on one side of the surface
_COARSEST_MAP, _FINEST_MAP = 8, 400  # cells a side
_MAP_CELL = 1.4  # scales: wider than the keypoints are apart, so that a surface leaves no holes
_POINT_BITS = 32
_BEHIND = 1.5  # scales off the plane of the point in front
_GLANCING = 0.25  # cosine: scanners return little at flatter angles
_GLANCING_COST = 0.5  # of a point that is seen edge-on, against one that is hidden
_TOO_CLOSE = 0.25  # radii: a scanner has a least range


class View(NamedTuple):
    """`depths` is an octahedral map of the range to which each direction is known to be empty, or 0."""

    eye: Vector
    depths: np.ndarray
    hidden: float  # the share of the surface that could not have been seen from `eye`


def views_of(surface: Surface) -> tuple[View, View]:
    """The likeliest view, and the likeliest from the other side: a relief seen from behind hides little as well."""
    rng = np.random.default_rng(0)
    centre, radius = centre_of(surface.points), radius_of(surface.points)
    rough, fine = (selected(surface, rng.permutation(len(surface.points))[:n]) for n in (_ROUGH_POINTS, _FINE_POINTS))
    front = np.empty(_FINEST_MAP**2, np.int64)

    def costs(sample: Surface, eyes: np.ndarray) -> np.ndarray:
        spacing = np.sqrt(len(surface.points) / len(sample.points))
        return _hidden_shares(in_columns(sample), eyes.astype(np.float32), spacing, radius, front)

    def refined(eye: np.ndarray) -> View:
        for share in _REFINEMENTS:
            steps = share * np.hypot(radius, np.linalg.norm(eye - centre)) * normalised(rng.normal(size=(_TRIALS, 3)))
            eyes = np.r_[[eye], eye + steps]
            hidden = costs(fine, eyes)
            eye = eyes[hidden.argmin()]
        return View((eye[0], eye[1], eye[2]), _depth_map(surface.points, eye), float(hidden.min()))

    eyes = centre + radius * np.concatenate([d * even_directions(_DIRECTIONS, d) for d in _DISTANCES])
    eyes = eyes[np.argsort(costs(rough, eyes))]
    probes = selected(rough, slice(_SIDE_PROBES))
    sides = np.sign(np.einsum("end,nd->en", eyes[:, None] - probes.points, probes.normals))
    first, second = refined(eyes[0]), refined(eyes[np.argmax(sides @ sides[0] < 0)])
    return (first, second) if first.hidden <= second.hidden else (second, first)


@helper
def map_cell(direction: Vector, side: int) -> tuple[int, int]:
    """Where a direction falls on an octahedral map of `side` × `side` cells."""
    norm = abs(direction[0]) + abs(direction[1]) + abs(direction[2]) + 1e-9
    u, v = direction[0] / norm, direction[1] / norm
    folded_u, folded_v = np.copysign(1 - abs(v), u), np.copysign(1 - abs(u), v)
    u, v = (folded_u, folded_v) if direction[2] < 0 else (u, v)
    return min(int(np.int32((u + 1) * side / 2)), side - 1), min(int(np.int32((v + 1) * side / 2)), side - 1)


@helper
def _map_side(typical_range: float, spacing: float) -> int:
    """So that a cell is about `spacing` wide at the typical range."""
    return max(_COARSEST_MAP, min(int(np.sqrt(4 * np.pi) * typical_range / spacing), _FINEST_MAP))


def _depth_map(points: np.ndarray, eye: np.ndarray) -> np.ndarray:
    nearest = _nearest_ranges(points, (eye[0], eye[1], eye[2]), np.sqrt(np.median(squared_lengths(points - eye))))
    return np.where(np.isfinite(nearest), minimum_filter(nearest, 3), 0)


@kernel
def _nearest_ranges(points: np.ndarray, eye: Vector, typical_range: float) -> np.ndarray:
    side = _map_side(typical_range, _MAP_CELL)
    nearest = np.full((side, side), np.inf, np.float32)
    for i in range(len(points)):
        ray = subtract(row(points, i), eye)
        u, v = map_cell(ray, side)
        nearest[u, v] = min(nearest[u, v], length(ray))
    return nearest


@kernel
def _hidden_shares(sample: Columns, eyes: np.ndarray, spacing: float, radius: float, front: np.ndarray) -> np.ndarray:
    """For each eye, the share of points that lie behind another, are seen edge-on, or are implausibly close."""
    points, normals, count = sample.points, sample.normals, sample.points.shape[1]
    shares, ranges, cells = np.empty(len(eyes)), np.empty(count, np.float32), np.empty(count, np.uint32)
    for k in range(len(eyes)):
        eye, total, cost = row(eyes, k), 0.0, 0.0
        for i in range(count):
            ranges[i] = length(subtract(column(points, i), eye))
            total += ranges[i]
        side = _map_side(total / count, spacing)
        for i in range(count):
            ray = subtract(column(points, i), eye)
            u, v = map_cell(ray, side)
            cells[i] = u * side + v
            cost += _GLANCING_COST * max(0.0, 1 - abs(dot(ray, column(normals, i))) / (_GLANCING * ranges[i]))
            cost += ranges[i] < _TOO_CLOSE * radius
        for i in range(count):
            front[cells[i]] = np.iinfo(np.int64).max
        for i in range(count):  # a range and its point in one number, so that no branch is needed
            front[cells[i]] = min(front[cells[i]], float_bits(ranges[i]) << _POINT_BITS | i)
        hidden = 0
        for i in range(count):
            first = front[cells[i]] & ((1 << _POINT_BITS) - 1)
            offset = subtract(column(points, i), column(points, first))
            hidden += abs(dot(offset, column(normals, first))) > _BEHIND * spacing
        shares[k] = (cost + hidden) / count
    return shares
