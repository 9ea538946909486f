"""Traces the rims of fracture faces.

On a thin wall the fracture is a strip one or two points wide, too little to fix a pose. The skin beside it is
broad and well measured, and it runs on into the neighbour.
"""

import numpy as np

from remend.assembly.sites import Rim, Solid
from remend.geometry.compiled import helper, kernel
from remend.geometry.neighbours import Balls, balls, gather
from remend.geometry.sampling import SAME_SIDE, thin
from remend.geometry.tables import selected
from remend.geometry.vectors import ZERO, Vector, add, cross, dot, flattened, row, scale, set_row, subtract, unit

_BESIDE = 1.7  # a skin point this near to fracture is on a rim
_FACE_WINDOW = 2.8  # no wider than a thin wall's fracture
_SKIN_WINDOW = 4.5  # wide enough to fit its curvature
_LEAST_SKIN = 2.0  # points' worth of weight
_STEEPEST = 0.4  # least sine of the angle between skin and fracture that is followed to their intersection
_OFF_CENTRE_WEIGHT = 0.2  # where the fracture lies nearly level with the skin, the way out is away from its bulk
_FARTHEST_IN, _FARTHEST_OUT = 0.5, 2.5  # from a skin point to the rim; wear takes no more
_SHOULDER = 0.05  # the weight left to a fracture point that faces as the skin does
_SMOOTH = 0.06  # radians of residual, at which half of the fitted curvature is believed
_APART = 0.8  # between sites, as on the surface
_MOST_NEAR = 1024  # sites: more than either window holds
_RIDGE = 0.6  # square units: shrinks the fitted curvature where the skin is narrow


def rim_of(solid: Solid, wall: np.ndarray) -> Rim:
    broken = solid.broken
    face, skin = selected(solid, broken), selected(solid, ~broken)
    rim = Rim.blank(len(skin.points))
    indices = balls(face.points, _FACE_WINDOW), balls(skin.points, _SKIN_WINDOW)
    found = _trace(face, skin, wall[~broken], *indices, np.empty(_MOST_NEAR, np.int32), np.empty(_MOST_NEAR), rim)
    return selected(rim, thin(rim.points[:found], rim.normals[:found], _APART))


@kernel
def _trace(
    face: Solid,
    skin: Solid,
    wall: np.ndarray,
    faces: Balls,
    skins: Balls,
    near: np.ndarray,
    weights: np.ndarray,
    rim: Rim,
) -> int:
    """From each skin point beside a fracture, to where the skin's plane meets the fracture's."""
    found = 0
    for i in range(len(skin.points)):
        seed = row(skin.points, i)
        closest, face_point, face_normal = _face_plane(face, faces, seed, row(skin.normals, i), near)
        if closest > _BESIDE:
            continue
        count = gather(skins, seed, near)
        total, centre, normal = _skin_plane(skin, near, count, seed, row(skin.normals, i), weights)
        total, centre, normal = _skin_plane(skin, near, count, seed, normal, weights)
        if total < _LEAST_SKIN:
            continue
        off_centre = flattened(subtract(seed, centre), normal)
        outwards = unit(add(flattened(face_normal, normal), scale(unit(off_centre), _OFF_CENTRE_WEIGHT)))
        start = add(centre, off_centre)
        reach = dot(subtract(face_point, start), face_normal) / max(_STEEPEST, dot(outwards, face_normal))
        edge = add(start, scale(outwards, min(_FARTHEST_OUT, max(-_FARTHEST_IN, reach))))
        normal, roughness = _normal_at(skin, near, count, weights, centre, normal, outwards, edge)
        height, thickness = 0.0, 0.0
        for k in range(count):
            offset = subtract(row(skin.points, near[k]), edge)
            height += weights[k] * dot(offset, add(normal, row(skin.normals, near[k]))) / 2
            thickness += weights[k] * wall[near[k]]
        set_row(rim.points, found, add(edge, scale(normal, height)))
        set_row(rim.normals, found, normal)
        set_row(rim.outwards, found, unit(flattened(outwards, normal)))
        rim.roughness[found], rim.wall[found] = roughness, thickness
        found += 1
    return found


@helper
def _face_plane(face: Solid, index: Balls, seed: Vector, up: Vector, near: np.ndarray) -> tuple[float, Vector, Vector]:
    """(the distance to the nearest fracture, and the mean point and normal of the fracture around `seed`)."""
    closest, total, point, normal = index.radius**2, 1e-9, ZERO, ZERO
    for k in range(gather(index, seed, near)):
        offset = subtract(row(face.points, near[k]), seed)
        # Points on the rounded shoulder face the way the skin does, and say little about the fracture.
        weight = (1 - dot(offset, offset) / index.radius**2) * (
            1 + _SHOULDER - dot(up, row(face.normals, near[k])) ** 2
        )
        closest, total = min(closest, dot(offset, offset)), total + weight
        point, normal = add(point, scale(offset, weight)), add(normal, scale(row(face.normals, near[k]), weight))
    return np.sqrt(closest), add(seed, scale(point, 1 / total)), unit(normal)


@helper
def _skin_plane(
    skin: Solid, near: np.ndarray, count: int, seed: Vector, up: Vector, weights: np.ndarray
) -> tuple[float, Vector, Vector]:
    """(total weight, mean point, mean normal) of the skin on the side that `up` faces. `weights` sum to one."""
    total, point, normal = 1e-9, ZERO, ZERO
    for k in range(count):
        offset, other = subtract(row(skin.points, near[k]), seed), row(skin.normals, near[k])
        alike = max(0.0, dot(up, other) - SAME_SIDE) / (1 - SAME_SIDE)
        weights[k] = (1 - dot(offset, offset) / _SKIN_WINDOW**2) * ((1 - skin.fractured[near[k]]) * alike) ** 2
        total += weights[k]
        point, normal = add(point, scale(offset, weights[k])), add(normal, scale(other, weights[k]))
    for k in range(count):
        weights[k] /= total
    return total, add(seed, scale(point, 1 / total)), unit(normal)


@helper
def _normal_at(
    skin: Solid,
    near: np.ndarray,
    count: int,
    weights: np.ndarray,
    centre: Vector,
    normal: Vector,
    outwards: Vector,
    edge: Vector,
) -> tuple[Vector, float]:
    """(the skin's normal at `edge`, the residual) from a linear fit. The mean normal would fold every curved seam."""
    along = cross(normal, outwards)
    uu, vv, scatter, turn_by_u, turn_by_v = _RIDGE, _RIDGE, 0.0, ZERO, ZERO
    for k in range(count):
        offset, turn = subtract(row(skin.points, near[k]), centre), subtract(row(skin.normals, near[k]), normal)
        u, v = dot(offset, outwards), dot(offset, along)
        uu, vv, scatter = uu + weights[k] * u * u, vv + weights[k] * v * v, scatter + weights[k] * dot(turn, turn)
        turn_by_u, turn_by_v = add(turn_by_u, scale(turn, weights[k] * u)), add(turn_by_v, scale(turn, weights[k] * v))
    residual = np.sqrt(max(0.0, scatter - dot(turn_by_u, turn_by_u) / uu - dot(turn_by_v, turn_by_v) / vv))
    u, v = dot(subtract(edge, centre), outwards), dot(subtract(edge, centre), along)
    # Ornament and worn shoulders do not carry on to the edge as smooth curvature does.
    smooth = 1 / (1 + (residual / _SMOOTH) ** 2)
    return unit(add(normal, scale(add(scale(turn_by_u, u / uu), scale(turn_by_v, v / vv)), smooth))), residual
