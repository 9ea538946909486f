"""Inputs for the timings. Each function writes into the working folder, unless its file is there, and returns it."""

from functools import wraps
from pathlib import Path

import numpy as np

import remend
from remend.datasets.generated import Generator
from remend.geometry.poses import moved, random_pose
from remend.geometry.sampling import area_of, sample_mesh
from remend.io import write
from remend.simulate import shapes
from remend.simulate.rooms import random_room
from remend.simulate.solids import mesh_of

SEED = 230_023  # as a scene's number, a furnished room seen by a depth camera


def kept(make):
    @wraps(make)
    def path_of(*arguments):
        if not (folder := Path("-".join(map(str, (make.__name__, *arguments))))).exists():
            (partial := folder.with_name(f"{folder}.partial")).mkdir(exist_ok=True)
            for number, shape in enumerate(make(np.random.default_rng(SEED), *arguments)):
                write(shape, partial / f"{number}.ply")
            partial.rename(folder)
        return folder

    return path_of


@kept
def stone(rng):
    points, faces, _ = mesh_of(shapes.quern(rng))
    return [remend.Shape(points, faces=faces)]


@kept
def tray(rng, pieces, points):
    """Scans of a broken stone, with about so many points in all."""
    broken = remend.fracture(stone() / "0.ply", pieces, scatter=True, seed=SEED)
    areas = list(map(area_of, broken))
    counts = np.ceil(points * np.array(areas) / sum(areas)).astype(int)
    samples = (sample_mesh(each.points, each.faces, count, rng) for each, count in zip(broken, counts, strict=True))
    return [remend.Shape(points + rng.normal(0, 2e-4, points.shape), normals) for points, normals, _ in samples]


@kept
def sparse_tray(rng, pieces):
    dense = map(remend.load, sorted(tray(pieces, 100_000).glob("*.ply")))
    return [remend.Shape(rng.permutation(piece.points)[:1000]) for piece in dense]


@kept
def survey(rng):
    """Views of a room by a depth camera. The first two overlap."""
    scans, pairs = Generator().scene(SEED)
    order = dict.fromkeys([*pairs[0][:2], *range(len(scans))])
    return [remend.Shape(moved(random_pose(rng), scans[number].astype(float))) for number in order]


@kept
def surveys(rng, rooms):
    scans = (scan for number in range(SEED, SEED + rooms) for scan in Generator().scene(number).scans)
    return [remend.Shape(moved(random_pose(rng), scan.astype(float))) for scan in scans]


@kept
def dense_pair(rng, points):
    mesh = random_room(rng).mesh
    clouds = (sample_mesh(*mesh, points, rng)[0] + rng.normal(0, 0.002, (points, 3)) for _ in range(2))
    return [remend.Shape(moved(random_pose(rng), rng.permutation(cloud))) for cloud in clouds]
