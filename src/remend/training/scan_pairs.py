"""Draws pairs of overlapping scans for training, each with faults of its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from remend.datasets.generated import Generator, kind_of
from remend.datasets.posed import kept_scenes
from remend.datasets.scenes import Pair, stored_pairs, stored_scan
from remend.descriptors.cloud import Cloud, cloud_of
from remend.errors import InputError
from remend.geometry.points import radius_of
from remend.geometry.poses import inverse, moved, random_pose
from remend.geometry.voxels import voxel_labels
from remend.io import load_all

_REAL_SHARE = 0.08  # of the draws, when generated scenes are there too: a few real scenes are soon learnt by heart
_FAULT_CHANCES = (0.12, 0.12, 0.6)  # of cropping, thinning and extra noise
_LEFT_BY_CROP, _LEFT_BY_THINNING = (0.5, 0.9), (0.15, 0.7)  # shares of the points
_NOISE = (0.002, 0.01)  # of a scan's radius
_AMPLE_OVERLAP = 0.45  # pairs with less are drawn less often: most of the work on them teaches nothing
_OVERLAP_CELL = 0.07  # of a scan's radius
_FEWEST_LEFT = 1000  # points, after thinning


class CloudPair(NamedTuple):
    source: Cloud
    target: Cloud
    target_from_source: np.ndarray  # between the clouds' own frames


class ScanPairs:
    """Pairs from scene files; see `datasets.scenes`."""

    def __init__(self, real: Sequence[Path], generated: Sequence[Path]) -> None:
        self.pairs = {path: pairs for path in (*real, *generated) if (pairs := stored_pairs(path))}
        self.real, self.generated = ([path for path in paths if path in self.pairs] for paths in (real, generated))
        if not self.pairs:
            raise InputError("There are no overlapping scans to train on; give folders of scans, or --simulated.")

    def choose(self, rng: np.random.Generator) -> tuple[Path, Pair]:
        paths = self.real if self.real and (rng.random() < _REAL_SHARE or not self.generated) else self.generated
        path = paths[rng.integers(len(paths))]
        return path, self.pairs[path][rng.integers(len(self.pairs[path]))]

    def draw(self, rng: np.random.Generator) -> CloudPair:
        while True:
            path, pair = self.choose(rng)
            scans = moved(pair.target_from_source, stored_scan(path, pair.source)), stored_scan(path, pair.target)
            if rng.random() < (_overlap(*scans) / _AMPLE_OVERLAP) ** 2:
                break
        mirror = rng.choice([-1.0, 1.0])  # a mirrored scene is a new scene
        source, target = (cloud_of(spoiled(scan * mirror, rng)) for scan in scans)
        return CloudPair(source, target, inverse(target.file_from_cloud) @ source.file_from_cloud)


def prepared_pairs(
    roots: Sequence[Path], numbers: Sequence[int], meshes: Path | None, folder: Path, *, rooms_only: bool = False
) -> ScanPairs:
    """The pairs of the posed scans below `roots`, and of the simulated scenes `numbers`. Files are kept in `folder`."""
    generator = Generator(load_all(meshes) if meshes else ())
    numbers = [number for number in numbers if not rooms_only or kind_of(number) == "room"]
    return ScanPairs(kept_scenes(roots, folder), generator.kept(numbers, folder))


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    """The share of the larger scan's space that both occupy."""
    first, second = first[::3], second[::3]
    labels, count = voxel_labels(np.r_[first, second], _OVERLAP_CELL * radius_of(first))
    sizes = [np.count_nonzero(np.bincount(part)) for part in np.split(labels, [len(first)])]
    return (sum(sizes) - count) / max(sizes)


def spoiled(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then cropped, thinned or noisy."""
    crop, thin, blur = rng.random(3) < _FAULT_CHANCES
    if crop:
        along = moved(random_pose(rng), points)[:, 0]
        points = points[along < np.quantile(along, rng.uniform(*_LEFT_BY_CROP))]
    if thin:
        points = points[rng.random(len(points)) < max(rng.uniform(*_LEFT_BY_THINNING), _FEWEST_LEFT / len(points))]
    if blur:
        radius = radius_of(points)
        points = points + rng.normal(scale=radius * rng.uniform(*_NOISE), size=points.shape)
    return points
