"""Scans of one place and the true poses between them, in memory and as one .npz file."""

import os
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from remend.descriptors.cloud import cloud_of
from remend.geometry.poses import moved
from remend.geometry.voxels import voxel_labels, voxel_means

_LEAST_OVERLAP = 0.08  # just below the 10% from which benchmarks count a pair
_FEWEST_POINTS = 1000  # a smaller scan has too few keypoints to learn from
_OVERLAP_CELL = 1.5  # scales
_STORED_CELL = 0.15  # scales: finer than any training step looks


class Pair(NamedTuple):
    source: int
    target: int
    target_from_source: np.ndarray


class Scene(NamedTuple):
    scans: Sequence[np.ndarray]
    pairs: list[Pair]


def overlapping(scans: Sequence[np.ndarray]) -> Scene:
    """The scene of scans that share one frame. Scans that are too small to learn from are left out."""
    scans = [scan for scan in scans if len(scan) >= _FEWEST_POINTS]
    if not scans:
        return Scene([], [])
    scale = np.median([cloud_of(scan).natural_scale for scan in scans[:: len(scans) // 3 + 1]])
    scans = [voxel_means(scan, _STORED_CELL * scale) for scan in scans]
    labels, _ = voxel_labels(np.concatenate(scans), _OVERLAP_CELL * scale)
    cells = [set(part.tolist()) for part in np.split(labels, np.cumsum([len(scan) for scan in scans])[:-1])]
    pairs = combinations(range(len(scans)), 2)
    shared = [
        (i, j) for i, j in pairs if len(cells[i] & cells[j]) > _LEAST_OVERLAP * (len(cells[i]) + len(cells[j])) / 2
    ]
    return Scene(scans, [Pair(i, j, np.eye(4)) for i, j in shared])


def save_scene(scene: Scene, path: Path) -> None:
    """Each scan is centred, and stored in single precision."""
    centres = [scan.mean(axis=0) for scan in scene.scans]
    poses = np.reshape([pair.target_from_source for pair in scene.pairs], (-1, 4, 4))
    for pose, (source, target, _) in zip(poses, scene.pairs, strict=True):
        pose[:3, 3] = moved(pose, centres[source]) - centres[target]
    arrays = {f"scan_{k}": (scan - centres[k]).astype(np.float32) for k, scan in enumerate(scene.scans)}
    arrays |= {"pairs": np.reshape([pair[:2] for pair in scene.pairs], (-1, 2)), "poses": poses}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")  # under torchrun, several processes may make one scene
    with partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    partial.replace(path)


def stored_pairs(path: Path) -> list[Pair]:
    with np.load(path) as file:
        return [Pair(int(i), int(j), pose) for (i, j), pose in zip(file["pairs"], file["poses"], strict=True)]


def stored_scan(path: Path, index: int) -> np.ndarray:
    with np.load(path) as file:
        return file[f"scan_{index}"].astype(float)
