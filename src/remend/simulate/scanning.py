"""What time and a scanner do to a fragment: wear, chips, blur, warp, holes and noise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from remend.geometry.compiled import kernel
from remend.geometry.neighbours import Balls, balls, gather, k_nearest
from remend.geometry.poses import moved, normalised, random_pose
from remend.geometry.sampling import clusters, mesh_area, sample_mesh, thin
from remend.geometry.tables import selected
from remend.geometry.vectors import ZERO, add, dot, row, scale, set_row, subtract, unit
from remend.simulate.cracking import Fragment
from remend.simulate.solids import bent, log_uniform, waves

_OVERSAMPLING = 4  # raw samples for each point of a scan that is averaged
_FEWEST_POINTS = 100
CHIP_FOR_WALL = 2.0  # the largest radius of a chip, in thicknesses of the wall
_SMALLEST_CHIP = 0.008
_DIFFERENCE = 2e-4  # of the diagonal: the step over which slopes are taken
_OTHER_SIDE = -0.5  # cosine beyond which a neighbour is on the far side of a wall


@dataclass(frozen=True)
class Scanner:
    """Lengths are shares of the object's diagonal."""

    spacing: float = 0.003
    averaged: bool = True  # evenly spread, slightly blurred points, as after fusion; otherwise exact random samples
    noise: float = 0.0
    wear: float = 0.0  # the radius to which edges are rounded; fracture faces lose up to a fifth of it
    chips: float = 0.0  # the share of the broken edges that is chipped
    largest_chip: float = 0.045  # radius; a chip is up to a third as deep
    pitting: float = 0.0  # the depth to which patches of fracture face have crumbled away
    warp: float = 0.0
    holes: int = 0
    triangles: float = 0.0  # if the points are dense samples of a scanner's smooth mesh, the width of its triangles
    ripple: float = 0.0  # the slope of noise that neighbouring points share, which bends their normals too


class Scan(NamedTuple):
    points: np.ndarray
    normals: np.ndarray
    fractured: np.ndarray  # for each point


def scan(fragment: Fragment, scanner: Scanner, rng: np.random.Generator) -> Scan:
    """Points on a fragment of an object of unit diagonal, in its assembled pose and in random order."""
    area = mesh_area(fragment.points, fragment.faces)
    count = max(_FEWEST_POINTS, int(area / scanner.spacing**2)) * (_OVERSAMPLING if scanner.averaged else 1)
    points, normals, faces = sample_mesh(fragment.points, fragment.faces, count, rng)
    cloud = Scan(points, normals, fragment.fractured[faces])
    if scanner.chips:
        cloud = _chipped(cloud, scanner, rng)
    if scanner.pitting:
        cloud = _pitted(cloud, scanner.pitting, rng)
    if scanner.wear:
        cloud = _worn(cloud, scanner.wear, rng)
    if scanner.averaged:
        cloud = _averaged(cloud, np.sqrt(area / count * _OVERSAMPLING), rng)
    if scanner.triangles:
        cloud = Scan(*_blurred(cloud, cloud, rng.uniform(0.9, 1.8) * scanner.triangles), cloud.fractured)
    if scanner.ripple:
        cloud = _rippled(cloud, scanner.ripple, 5 * max(scanner.spacing, scanner.triangles), rng)
    if scanner.triangles:
        kept, nearest = clusters(cloud.points, cloud.normals, 0.6 * scanner.triangles)
        cloud = cloud._replace(normals=cloud.normals[kept][nearest])
    for centre in rng.choice(cloud.points, scanner.holes):
        cloud = selected(cloud, np.linalg.norm(cloud.points - centre, axis=1) > rng.uniform(0.02, 0.07) * np.sqrt(area))
    points = bent(cloud.points, scanner.warp, 0.5, rng) + rng.normal(scale=scanner.noise, size=cloud.points.shape)
    return selected(cloud._replace(points=points), rng.permutation(len(points)))


def _chipped(cloud: Scan, scanner: Scanner, rng: np.random.Generator) -> Scan:
    """Shallow, dished scars along the edges between outer and fracture surface."""
    skin, face = selected(cloud, ~cloud.fractured), selected(cloud, cloud.fractured)
    if not len(skin.points) or not len(face.points):
        return cloud
    probes = rng.integers(len(face.points), size=min(len(face.points), 2000))
    distance, partner = (found[:, 0] for found in k_nearest(skin.points, face.points[probes], 1))
    on_edge = np.flatnonzero(distance < scanner.spacing)
    edge_length = len(on_edge) / len(probes) * len(face.points) * scanner.spacing
    edge_length /= _OVERSAMPLING if scanner.averaged else 1
    points, normals = cloud.points.copy(), cloud.normals.copy()
    for site in rng.permutation(on_edge)[: rng.poisson(scanner.chips * edge_length / 0.02)]:
        radius = log_uniform(rng, min(_SMALLEST_CHIP, scanner.largest_chip / 2), scanner.largest_chip)
        outwards = normalised(face.normals[probes[site]] + skin.normals[partner[site]] * rng.uniform(0.5, 2))
        centre = face.points[probes[site]] + outwards * radius * rng.uniform(0.65, 0.9)
        lost = np.flatnonzero(np.square(points - centre).sum(axis=1) < radius**2)
        lost = lost[normals[lost] @ outwards > 0]
        normals[lost] = normalised(centre - points[lost])
        points[lost] = centre - radius * normals[lost]
    return Scan(points, normals, cloud.fractured)


def _worn(cloud: Scan, radius: float, rng: np.random.Generator) -> Scan:
    """Material is only ever lost: most from edges and peaks, and some from all of a fracture face."""
    stride = max(1, int(np.median(k_nearest(cloud.points, cloud.points[::50], 40)[0][:, -1] ** -2) * radius**2))
    points, normals = _blurred(cloud, selected(cloud, np.arange(0, len(cloud.points), stride)), radius)
    loss = np.maximum(0, ((cloud.points - points) * normals).sum(axis=1))
    rounding = np.clip(loss / (0.05 * radius), 0, 1)[:, None]
    normals = normalised(rounding * normals + (1 - rounding) * cloud.normals)
    loss += cloud.fractured * radius * rng.uniform(0, 0.15) * np.abs(1 + 0.3 * waves(cloud.points, 0.1, rng))
    return Scan(cloud.points - loss[:, None] * normals, normals, cloud.fractured)


def _averaged(cloud: Scan, spacing: float, rng: np.random.Generator) -> Scan:
    """One blurred point for each cell of a tilted grid, or for each disc of an even packing."""
    if rng.random() < 0.5:
        kept = thin(cloud.points, cloud.normals, 0.78 * spacing)
    else:
        in_cells = moved(random_pose(rng), cloud.points) / (1.17 * spacing)
        cells = np.floor(in_cells).astype(np.int64)
        central_first = np.argsort(np.square(in_cells - cells - 0.5).sum(axis=1))
        keys = np.ravel_multi_index(tuple((cells - cells.min(axis=0)).T), tuple(np.ptp(cells, axis=0) + 1))
        kept = central_first[np.unique(keys[central_first], return_index=True)[1]]
    chosen = selected(cloud, kept)
    return Scan(*_blurred(chosen, cloud, rng.uniform(0.7, 1.6) * spacing), chosen.fractured)


def _pitted(cloud: Scan, depth: float, rng: np.random.Generator) -> Scan:
    def heights(points: np.ndarray) -> np.ndarray:
        return -depth * np.maximum(0, waves(points, log_uniform(rng, 0.04, 0.2), rng) - rng.uniform(0, 0.8))

    return _raised(cloud, heights, cloud.fractured)


def _rippled(cloud: Scan, slope: float, wavelength: float, rng: np.random.Generator) -> Scan:
    def heights(points: np.ndarray) -> np.ndarray:
        return slope * wavelength / (2 * np.pi) * waves(points, wavelength, rng)

    return _raised(cloud, heights, np.ones(len(cloud.points), bool))


def _raised(cloud: Scan, heights: Callable[[np.ndarray], np.ndarray], chosen: np.ndarray) -> Scan:
    """The `chosen` points moved along their normals by a smooth field, whose slope tilts the normals."""
    points, normals = cloud.points.copy(), cloud.normals.copy()
    probes = points[chosen] + _DIFFERENCE * np.eye(4, 3)[:, None]
    beside, here = np.split(heights(probes.reshape(-1, 3)).reshape(4, -1).T, [3], axis=1)
    points[chosen] += here * normals[chosen]
    normals[chosen] = normalised(normals[chosen] - (beside - here) / _DIFFERENCE)
    return Scan(points, normals, cloud.fractured)


def _blurred(cloud: Scan, source: Scan, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """For each point of `cloud`, the mean point and normal of `source` within `radius`, on its side of the wall."""
    return _ball_means(cloud, source, balls(source.points, radius), np.empty(len(source.points), np.int32))


@kernel
def _ball_means(cloud: Scan, source: Scan, index: Balls, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points, normals = np.empty(cloud.points.shape), np.empty(cloud.points.shape)
    for i in range(len(points)):
        total, shift, normal = 0.1, ZERO, scale(row(cloud.normals, i), 0.1)
        for k in range(gather(index, row(cloud.points, i), near)):
            if dot(row(cloud.normals, i), row(source.normals, near[k])) > _OTHER_SIDE:
                offset = subtract(row(source.points, near[k]), row(cloud.points, i))
                weight = 1 - dot(offset, offset) / index.radius**2
                total += weight
                shift = add(shift, scale(offset, weight))
                normal = add(normal, scale(row(source.normals, near[k]), weight))
        set_row(points, i, add(row(cloud.points, i), scale(shift, 1 / total)))
        set_row(normals, i, unit(normal))
    return points, normals
