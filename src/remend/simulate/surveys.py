"""Sets of overlapping scans of one random place or object, all in its frame."""

from collections.abc import Sequence

import numpy as np

from remend.geometry.poses import normalised
from remend.geometry.voxels import voxel_means
from remend.simulate.outdoors import random_outdoors
from remend.simulate.props import Prop
from remend.simulate.rooms import Room, random_room
from remend.simulate.sensors import Stage, camera_rays, fused_depth_scan, range_scan, spinning_rays

_ATTEMPTS = 40  # to find a place to stand


def walk_through_room(rng: np.random.Generator, ornaments: Sequence[Prop] = (), scans: int = 6) -> list[np.ndarray]:
    """Depth-camera fragments of one part of a room, from all sides."""
    room = random_room(rng, ornaments)
    stage, result = Stage(room.mesh), []
    focus = rng.choice(room.footprints).mean(axis=0) if len(room.footprints) else np.zeros(2)
    for _ in range(scans):
        target = (focus + rng.normal(0, 0.75, 2)).clip(-room.size[:2] / 2, room.size[:2] / 2)
        eye = np.r_[_place_to_stand(room, target, rng.uniform(1.3, 3.2), rng), rng.uniform(1.1, 1.75)]
        result.append(fused_depth_scan(stage, eye, np.r_[target, rng.uniform(0.2, 1.3)], rng))
    return result


def survey_of_hall(rng: np.random.Generator, ornaments: Sequence[Prop] = (), scans: int = 4) -> list[np.ndarray]:
    """Tripod laser scans of a large room."""
    room = random_room(rng, ornaments, longest=rng.uniform(7, 20))
    stage, result = Stage(room.mesh), []
    for _ in range(scans):
        eye = np.r_[
            _place_to_stand(room, np.zeros(2), rng.uniform(0, 0.45) * room.size.max(), rng), rng.uniform(1.2, 1.8)
        ]
        result.append(voxel_means(range_scan(stage, eye, spinning_rays(rng, 130, -60, 85), 0.005, rng), 0.06))
    return result


def drive_outdoors(rng: np.random.Generator, ornaments: Sequence[Prop] = (), scans: int = 4) -> list[np.ndarray]:
    """Scans along a lane, by a vehicle's LiDAR or a tripod scanner."""
    stage, result = Stage(random_outdoors(rng, ornaments)), []
    beams = [(32, -30, 10), (64, -25, 3), (32, -22, 22), (110, -45, 70), (110, -45, 70)][rng.integers(5)]
    farthest = rng.uniform(18, 60)
    for x in np.cumsum(rng.uniform(0.5, farthest / 4, scans)) - 12:
        above = np.array([x, rng.normal(0, 0.7), 2.5])
        eye = above - (0, 0, np.nan_to_num(stage.cast(above, np.array([[0, 0, -1.0]]))[0][0]) - rng.uniform(0.8, 2))
        points = range_scan(stage, eye, spinning_rays(rng, *beams), 0.02, rng)
        result.append(voxel_means(points[np.linalg.norm(points - eye, axis=1) < farthest], farthest / 400))
    return result


def turn_object(mesh: Prop, rng: np.random.Generator, scans: int = 5) -> list[np.ndarray]:
    """Range images of an object, which is first centred and scaled to radius one."""
    centred = mesh.points - mesh.points.mean(axis=0)
    stage = Stage(Prop(centred / np.linalg.norm(centred, axis=1).max(), mesh.faces))
    front, noise, result = normalised(rng.normal(size=3)), 10 ** rng.uniform(-3.3, -2.2), []
    for _ in range(scans):
        side = normalised(front + rng.normal(0, 0.9, 3))
        rays = camera_rays(-side, (200, 200), 0.26, rng.uniform(0, 7))
        result.append(range_scan(stage, 4 * side, rays, noise, rng))
    return result


def _place_to_stand(room: Room, target: np.ndarray, distance: float, rng: np.random.Generator) -> np.ndarray:
    spots = target + distance * normalised(rng.normal(size=(_ATTEMPTS, 2)))
    return next((spot for spot in spots if room.is_free(spot)), np.zeros(2))
