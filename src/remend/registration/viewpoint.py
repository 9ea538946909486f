"""Where a scan was taken from, and so which space it saw to be empty.

A file's origin cannot be relied on, so the viewpoint is guessed: it is the place from which the surface hides least
of itself. For a scan merged from many stations the guess is poor, and `View.hidden` says so.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter

from remend.descriptors.surface import Surface
from remend.geometry.compiled import Vector, dot, helper, kernel, length, row, subtract
from remend.geometry.poses import normalised
from remend.geometry.tables import selected

_DISTANCES = (0.4, 1.0, 2.0, 3.5)  # of the first guesses from the centre, in root-mean-square radii
_DIRECTIONS = 40
_ROUGH_POINTS, _FINE_POINTS = 900, 3000
_REFINEMENTS = (0.3, 0.2, 0.12, 0.06)  # step lengths, as shares of the distance from the surface
_TRIALS = 10  # at each step length
_FINEST_MAP = 400  # cells a side
_BEHIND = 1.5  # scales off the plane of the point in front
_GLANCING = 0.25  # cosine: scanners return little at flatter angles
_GLANCING_COST = 0.5
_TOO_CLOSE = 0.25  # radii


class View(NamedTuple):
    """`depths` is an octahedral map of the range to which each direction is known to be empty, or 0."""

    eye: Vector
    depths: np.ndarray
    hidden: float  # the share of the surface that could not have been seen from `eye`


def views_of(surface: Surface) -> tuple[View, View]:
    """The likeliest view, and the likeliest from the other side: a relief seen from behind hides little as well."""
    rng = np.random.default_rng(0)
    centre = surface.points.mean(axis=0)
    radius = float(np.sqrt(surface.points.var(axis=0).sum()))
    rough, fine = (selected(surface, rng.permutation(len(surface.points))[:n]) for n in (_ROUGH_POINTS, _FINE_POINTS))
    front = np.empty(_FINEST_MAP**2, np.int32)

    def costs(sample: Surface, eyes: np.ndarray) -> np.ndarray:
        return _hidden_shares(sample, eyes, np.sqrt(len(surface.points) / len(sample.points)), radius, front)

    def refined(eye: np.ndarray) -> View:
        for share in _REFINEMENTS:
            steps = share * np.hypot(radius, np.linalg.norm(eye - centre)) * normalised(rng.normal(size=(_TRIALS, 3)))
            eyes = np.r_[[eye], eye + steps]
            hidden = costs(fine, eyes)
            eye = eyes[hidden.argmin()]
        return View((eye[0], eye[1], eye[2]), _depth_map(surface.points, eye), float(hidden.min()))

    eyes = centre + radius * np.concatenate([d * _spread_directions(_DIRECTIONS, d) for d in _DISTANCES])
    eyes = eyes[np.argsort(costs(rough, eyes))]
    sides = np.sign(np.einsum("end,nd->en", eyes[:, None] - rough.points[:100], rough.normals[:100]))
    first, second = refined(eyes[0]), refined(eyes[np.argmax(sides @ sides[0] < 0)])
    return (first, second) if first.hidden <= second.hidden else (second, first)


@helper
def map_cell(direction: Vector, side: int) -> tuple[int, int]:
    """Where a direction falls on an octahedral map of `side` × `side` cells."""
    norm = abs(direction[0]) + abs(direction[1]) + abs(direction[2]) + 1e-9
    u, v = direction[0] / norm, direction[1] / norm
    folded_u, folded_v = np.copysign(1 - abs(v), u), np.copysign(1 - abs(u), v)
    u, v = (folded_u, folded_v) if direction[2] < 0 else (u, v)
    return min(int((u + 1) * side / 2), side - 1), min(int((v + 1) * side / 2), side - 1)


def _spread_directions(count: int, twist: float) -> np.ndarray:
    """A Fibonacci lattice."""
    heights = (2 * np.arange(count) + 1) / count - 1
    across = np.sqrt(1 - heights**2) * np.exp(1j * (np.arange(count) * np.pi * (3 - np.sqrt(5)) + twist))
    return np.c_[across.real, across.imag, heights]


@helper
def _map_side(typical_range: float, spacing: float) -> int:
    """So that a cell is about `spacing` wide at the typical range."""
    return max(8, min(int(np.sqrt(4 * np.pi) * typical_range / spacing), _FINEST_MAP))


def _depth_map(points: np.ndarray, eye: np.ndarray) -> np.ndarray:
    nearest = _nearest_ranges(points, (eye[0], eye[1], eye[2]), np.median(np.linalg.norm(points - eye, axis=1)))
    return np.where(np.isfinite(nearest), minimum_filter(nearest, 3), 0)


@kernel
def _nearest_ranges(points: np.ndarray, eye: Vector, typical_range: float) -> np.ndarray:
    side = _map_side(typical_range, 1.4)
    nearest = np.full((side, side), np.inf, np.float32)
    for i in range(len(points)):
        ray = subtract(row(points, i), eye)
        u, v = map_cell(ray, side)
        nearest[u, v] = min(nearest[u, v], length(ray))
    return nearest


@kernel
def _hidden_shares(sample: Surface, eyes: np.ndarray, spacing: float, radius: float, front: np.ndarray) -> np.ndarray:
    """For each eye, the share of points that lie behind another, are seen edge-on, or are implausibly close."""
    count = len(sample.points)
    shares, ranges, cells = np.empty(len(eyes)), np.empty(count), np.empty(count, np.int32)
    for k in range(len(eyes)):
        eye, total, cost = row(eyes, k), 0.0, 0.0
        for i in range(count):
            ranges[i] = length(subtract(row(sample.points, i), eye))
            total += ranges[i]
        side = _map_side(total / count, spacing)
        for i in range(count):
            ray = subtract(row(sample.points, i), eye)
            u, v = map_cell(ray, side)
            cells[i] = u * side + v
            cost += _GLANCING_COST * max(0.0, 1 - abs(dot(ray, row(sample.normals, i))) / (_GLANCING * ranges[i]))
            cost += ranges[i] < _TOO_CLOSE * radius
        for i in range(count):
            front[cells[i]] = i
        for i in range(count):
            if ranges[i] < ranges[front[cells[i]]]:
                front[cells[i]] = i
        for i in range(count):
            first = front[cells[i]]
            offset = subtract(row(sample.points, i), row(sample.points, first))
            cost += abs(dot(offset, row(sample.normals, first))) > _BEHIND * spacing
        shares[k] = cost / count
    return shares
