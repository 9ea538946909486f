"""Breaks a solid by cracks that branch: each new crack runs through one piece and ends on the earlier ones."""

from typing import NamedTuple

import numpy as np
from manifold3d import Manifold

from remend.geometry.neighbours import k_nearest
from remend.geometry.poses import inverse, normalised, rigid
from remend.geometry.sampling import mesh_area, sample_mesh
from remend.simulate.cutters import Material, cutter
from remend.simulate.solids import mesh_of, wall_thickness

_ATTEMPTS = 40
_CRUMB = 0.002  # of the volume being split: smaller islands are lost, as dust is
_SMALLEST_PART = 0.025  # of the volume being split
_SHELL = 0.12  # wall over width: thinner pieces crack across their wall
_HALF, _END, _FLAKE = (0.33, 0.5), (0.07, 0.25), (0.02, 0.09)  # shares of a piece's surface that a crack takes off
_END_SHARE = 0.2  # of cracks


class Fragment(NamedTuple):
    points: np.ndarray
    faces: np.ndarray
    fractured: np.ndarray  # for each face


def crack(solid: Manifold, count: int, material: Material, rng: np.random.Generator) -> list[Fragment]:
    """Break a solid of unit diagonal into exactly `count` pieces, or into none if no crack will do that."""
    solid = solid.as_original()
    pieces = [solid]
    evenness = rng.uniform(0.7, 3)
    failures = 0
    while len(pieces) < count:
        weights = np.array([piece.volume() for piece in pieces]) ** evenness
        chosen = rng.choice(len(pieces), p=weights / weights.sum())
        if parts := _split(pieces[chosen], count - len(pieces) + 1, material, rng):
            pieces[chosen : chosen + 1] = parts
            failures = 0
        elif (failures := failures + 1) == _ATTEMPTS:
            return []
    return [Fragment(points, faces, origins != solid.original_id()) for points, faces, origins in map(mesh_of, pieces)]


def adjacency(fragments: list[Fragment], rng: np.random.Generator, probes: int = 40_000) -> np.ndarray:
    """(n, n) booleans: which pieces share fracture surface, as far as `probes` samples of it show."""
    cracks = [(points, faces[fractured]) for points, faces, fractured in fragments]
    areas = np.array([mesh_area(*faces) for faces in cracks])
    counts = np.ceil(probes * areas / areas.sum()).astype(int)
    samples = [sample_mesh(*faces, count, rng)[:2] for faces, count in zip(cracks, counts, strict=True) if count]
    points, normals = map(np.concatenate, zip(*samples, strict=True))
    owners = np.repeat(np.arange(len(fragments)), counts)
    near = k_nearest(points, points, 6)[1]
    mating = np.einsum("nd,nkd->nk", normals, normals[near]) < -0.999  # two sides of one triangle
    touching = np.zeros((len(fragments),) * 2, bool)
    touching[owners[np.nonzero(mating)[0]], owners[near[mating]]] = True
    np.fill_diagonal(touching, False)
    return touching | touching.T


def _split(piece: Manifold, most: int, material: Material, rng: np.random.Generator) -> list[Manifold]:
    """Between two and `most` parts, or none if this crack gave slivers or too many."""
    points, faces, _ = mesh_of(piece)
    flake = rng.random() < material.flaking
    share = rng.uniform(*(_FLAKE if flake else _END if rng.random() < _END_SHARE else _HALF))
    piece_from_crack = _crack_frame(points, faces, wall_thickness(piece), share, rng)
    # Booleans are ten times as fast when the cutter is upright, so it is the piece that turns.
    upright = piece.transform(inverse(piece_from_crack)[:3])
    low, high = np.reshape(upright.bounding_box(), (2, 3))[:, :2]
    volume = piece.volume()
    parts = [
        part.transform(piece_from_crack[:3])
        for half in upright.split(cutter(low, high, material, rng))
        for part in _islands(half)
        if part.volume() > _CRUMB * volume
    ]
    smallest = (_CRUMB if flake else _SMALLEST_PART) * volume
    return parts if 2 <= len(parts) <= most and min(map(Manifold.volume, parts)) > smallest else []


def _islands(solid: Manifold) -> list[Manifold]:
    """Connected parts. `decompose` returns a sealed cavity as a part of negative volume, so those stay whole."""
    parts = solid.decompose()
    return [solid] if any(part.volume() < -_CRUMB * solid.volume() for part in parts) else parts


def _crack_frame(
    points: np.ndarray, faces: np.ndarray, wall: float, share: float, rng: np.random.Generator
) -> np.ndarray:
    """A frame on the crack, with z across it. Cracks tend to cross a piece's long axis."""
    samples, normals, _ = sample_mesh(points, faces, 400, rng)
    centre = samples.mean(axis=0)
    scatter = np.cov(samples.T)
    across = normalised(scatter @ rng.normal(size=3))
    origin = centre + across * np.quantile((samples - centre) @ across, share)
    if wall < _SHELL * np.sqrt(12 * np.linalg.eigvalsh(scatter)[1]):
        on_crack = np.argsort(np.abs((samples - origin) @ across))[:40]
        facing = np.linalg.eigh(normals[on_crack].T @ normals[on_crack])[1][:, -1]
        across = normalised(across - facing * (facing @ across + rng.normal(scale=0.25)))
    sideways = normalised(np.cross(across, rng.normal(size=3)))
    return rigid(np.c_[sideways, np.cross(across, sideways), across], origin)
