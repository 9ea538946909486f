"""Kernels that draw triangles and discs into a depth buffer.

Coordinates are in pixels: x to the right, y down, z away from the eye. Surfaces are lit alike from both sides, so
neither winding nor the sign of a normal matters. A pixel keeps its depth, its brightness and its colour's number.
"""

from typing import NamedTuple

import numpy as np

from remend.geometry.compiled import helper, kernel
from remend.geometry.vectors import ZERO, Vector, add, cross, dot, row, scale, set_row, subtract, unit

FAR = np.float32(1e30)
_KEY_LIGHT = (-0.42, -0.55, -0.72)  # from the upper left
_GLINT = (-0.226, -0.296, -0.928)  # halfway between that light and the eye
_CREASE = 0.85  # cosine: a face that turns further from its corner's mean normal is shaded flat there
_THINNEST_DISC = 0.3  # a disc seen edge-on keeps this share of its width, so that outlines stay closed
_SHADOW_TAPS = ((1, 0), (-1, 0), (0, 1), (0, -1), (3, 3), (-3, 3), (3, -3), (-3, -3))


class Canvas(NamedTuple):
    depth: np.ndarray  # (height, width) float32, or FAR
    light: np.ndarray  # (height, width) float32
    owner: np.ndarray  # (height, width) uint16


def canvas(width: int, height: int) -> Canvas:
    size = height, width
    return Canvas(np.full(size, FAR), np.zeros(size, np.float32), np.zeros(size, np.uint16))


@helper
def _facing(normal: Vector) -> Vector:
    return scale(normal, -1.0 if normal[2] > 0 else 1.0)


@helper
def _brightness(normal: Vector) -> float:
    glint = max(dot(normal, _GLINT), 0.0)
    return 0.44 + 0.42 * max(dot(normal, _KEY_LIGHT), 0.0) - 0.18 * normal[2] + 0.12 * glint**24


@helper
def _corner_brightness(face: Vector, mean: Vector) -> float:
    mean = unit(mean)
    agreement = dot(mean, face)
    return _brightness(scale(mean, np.sign(agreement)) if abs(agreement) > _CREASE else face)


@helper
def _span(low: float, high: float, size: int) -> range:
    return range(int(np.ceil(max(low, 0.0))), int(np.floor(min(high, size - 1.0))) + 1)


@kernel
def draw_triangles(onto: Canvas, points: np.ndarray, faces: np.ndarray, means: np.ndarray, owner: int) -> None:
    """`means` is (n, 3) zeros, as room for the normals at the points."""
    for face in range(len(faces)):
        a = row(points, faces[face, 0])
        normal = cross(subtract(row(points, faces[face, 1]), a), subtract(row(points, faces[face, 2]), a))
        for corner in range(3):
            set_row(means, faces[face, corner], add(row(means, faces[face, corner]), normal))
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        a, b, c = row(points, i), row(points, j), row(points, k)
        rows = _span(min(a[1], b[1], c[1]), max(a[1], b[1], c[1]), onto.depth.shape[0])
        columns = _span(min(a[0], b[0], c[0]), max(a[0], b[0], c[0]), onto.depth.shape[1])
        ab, ac = subtract(b, a), subtract(c, a)
        normal = cross(ab, ac)
        if normal[2] == 0 or len(rows) == 0 or len(columns) == 0:
            continue
        flat = _facing(unit(normal))
        at_a = _corner_brightness(flat, row(means, i))
        to_b, to_c = _corner_brightness(flat, row(means, j)) - at_a, _corner_brightness(flat, row(means, k)) - at_a
        for y in rows:
            for x in columns:
                u = ((x - a[0]) * ac[1] - (y - a[1]) * ac[0]) / normal[2]
                v = ((y - a[1]) * ab[0] - (x - a[0]) * ab[1]) / normal[2]
                z = a[2] + u * ab[2] + v * ac[2]
                if u >= -1e-6 and v >= -1e-6 and u + v <= 1 + 1e-6 and z < onto.depth[y, x]:
                    onto.depth[y, x], onto.light[y, x], onto.owner[y, x] = z, at_a + u * to_b + v * to_c, owner


@kernel
def draw_discs(onto: Canvas, points: np.ndarray, normals: np.ndarray, radii: np.ndarray, owner: int) -> None:
    """Each point is a disc across its normal, curved away at the rim so that neighbours meet halfway."""
    for point in range(len(points)):
        centre, normal, radius = row(points, point), _facing(unit(row(normals, point))), radii[point]
        brightness, tilt = _brightness(normal), 1 / max(-normal[2], _THINNEST_DISC)
        for y in _span(centre[1] - radius, centre[1] + radius, onto.depth.shape[0]):
            for x in _span(centre[0] - radius, centre[0] + radius, onto.depth.shape[1]):
                rise = ((x - centre[0]) * normal[0] + (y - centre[1]) * normal[1]) * tilt
                squared = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 + rise**2
                z = centre[2] + rise + 0.6 * squared / radius
                if squared <= radius**2 and z < onto.depth[y, x]:
                    onto.depth[y, x], onto.light[y, x], onto.owner[y, x] = z, brightness, owner


@kernel
def develop(drawn: Canvas, colors: np.ndarray, reach: int, pixels: np.ndarray) -> None:
    """Average each 2×2 block into `pixels`, which hold the background. Surfaces darken just behind nearer ones."""
    height, width = drawn.depth.shape
    for y in range(height // 2):
        for x in range(width // 2):
            total, covered, depth = ZERO, 0, 0.0
            for sample in range(4):
                i, j = 2 * y + sample // 2, 2 * x + sample % 2
                if drawn.depth[i, j] < FAR:
                    total = add(total, scale(row(colors, drawn.owner[i, j]), drawn.light[i, j]))
                    covered, depth = covered + 1, depth + drawn.depth[i, j]
            if covered:
                shadow = 0.0
                for down, right in _SHADOW_TAPS:
                    i, j = min(max(2 * y + down * reach, 0), height - 1), min(max(2 * x + right * reach, 0), width - 1)
                    distance = reach * (abs(down) + abs(right))
                    shadow += min(max((depth / covered - drawn.depth[i, j]) / distance - 1, 0.0), 2.0)
                for channel in range(3):
                    lit = total[channel] / (1 + 0.07 * shadow) + (4 - covered) * pixels[y, x, channel]
                    pixels[y, x, channel] = min(lit / 4, 255.0)
