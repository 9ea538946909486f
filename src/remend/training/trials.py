"""Registrations whose answer is known: the evidence for each candidate pose, and how wrong it is."""

from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from remend.datasets.scenes import stored_scan
from remend.descriptors.cloud import cloud_of, common_scale
from remend.descriptors.describer import Describer
from remend.geometry.poses import inverse, moved
from remend.jobs.cache import kept_arrays
from remend.registration.candidates import MOST_CANDIDATES, Look
from remend.registration.evidence import FEATURES
from remend.registration.scan import Scan, prepare
from remend.training.scan_pairs import ScanPairs, spoiled

_MOST_SCANS = 6
_FINER = (0.7, 1.45)  # range of detail about the natural scale
_SITUATIONS = {"views": 0.7, "sparse": 0.08, "map": 0.12, "twins": 0.1}
_SPARSE_POINTS = (250, 2500)
_PART_POINTS = (800, 6000)
_UNRELATED = 1e3  # scales: the error of any pose between scans of different scenes
_MOST_STRANGER_PAIRS = 3


class Trials(NamedTuple):
    features: np.ndarray  # (pairs, MOST_CANDIDATES, 2, FEATURES)
    errors: np.ndarray  # (pairs, MOST_CANDIDATES) in scales; NaN beyond a pair's last candidate


def kept_trials(pairs: ScanPairs, number: int, folder: Path) -> Trials:
    """Round `number`, from its file in `folder`, which is first made if it is not there."""
    rng = np.random.default_rng([3, number])
    return Trials(*kept_arrays(folder / f"{number:06d}.npz", lambda: trials(pairs, rng)._asdict()).values())


def trials(pairs: ScanPairs, rng: np.random.Generator) -> Trials:
    """All pairs among some scans of one scene, overlapping or not, and some with a scan of a similar scene."""
    path, views = _views(pairs, rng)
    situation = str(rng.choice(list(_SITUATIONS), p=list(_SITUATIONS.values())))
    views, stranger = _staged(situation, views, _stranger(pairs, path, rng), rng)
    clouds = [cloud_of(view) for view in views]
    scale = common_scale(clouds, finer=rng.uniform(*_FINER))
    scans = [prepare(cloud, scale, Describer()) for cloud in clouds]
    compared = combinations(scans, 2) if situation != "map" else ((scan, scans[0]) for scan in scans[1:])
    results = [_trial(source, target, related=True) for source, target in compared]
    if stranger is not None:
        cloud = cloud_of(stranger)  # enlarged or shrunk to suit, as a scene in another unit may be
        outsider = prepare(cloud, max(scale, common_scale([cloud], finer=_FINER[1])), Describer())
        results += [_trial(outsider, scan, related=False) for scan in scans[:_MOST_STRANGER_PAIRS]]
    return Trials(*map(np.array, zip(*results, strict=True)))


def _views(pairs: ScanPairs, rng: np.random.Generator) -> tuple[Path, list[np.ndarray]]:
    """A scan and those that overlap it, in its frame."""
    path, (_, anchor, _) = pairs.choose(rng)
    poses = {source: pose for source, target, pose in pairs.pairs[path] if target == anchor}
    poses |= {target: inverse(pose) for source, target, pose in pairs.pairs[path] if source == anchor}
    chosen = rng.permutation(list(poses))[: _MOST_SCANS - 1]
    return path, [stored_scan(path, anchor), *(moved(poses[k], stored_scan(path, k)) for k in chosen)]


def _stranger(pairs: ScanPairs, path: Path, rng: np.random.Generator) -> np.ndarray | None:
    """A scan of another simulated scene of the same kind. Real scenes may show one place, so they have none."""
    alike = [
        other for other in pairs.generated if other != path and other.stem.split("_")[0] == path.stem.split("_")[0]
    ]
    if not alike:
        return None
    other = alike[rng.integers(len(alike))]
    return stored_scan(other, pairs.pairs[other][0].source)


def _staged(
    situation: str, views: list[np.ndarray], stranger: np.ndarray | None, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray | None]:
    if situation == "sparse":
        count = int(np.exp(rng.uniform(*np.log(_SPARSE_POINTS))))
        views = [_part(view, int(len(view) * rng.uniform(0.2, 1.5)) + count, rng) for view in (views[0], *views)]
        views = [rng.permutation(view)[:count] for view in views]
        return views, None if stranger is None else _part(stranger, count, rng)
    if situation == "map":
        parts = [_part(views[0], int(rng.integers(*_PART_POINTS)), rng) for _ in range(3)]
        stranger = _part(stranger, int(rng.integers(*_PART_POINTS)), rng) if stranger is not None else None
        return [np.concatenate(views[1:]), *parts], stranger
    if situation == "twins":
        whole = rng.permutation(np.concatenate(views[: rng.choice([1, len(views)])]))
        views = [whole[::2], whole[1::2], whole]
    return [spoiled(view, rng) for view in views], stranger


def _part(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return points[np.argsort(np.square(points - rng.choice(points)).sum(axis=1))[:count]]


def _trial(source: Scan, target: Scan, *, related: bool) -> tuple[np.ndarray, np.ndarray]:
    look = Look(source, target)
    poses, evidence = look.search()
    truth = inverse(target.cloud.file_from_cloud) @ source.cloud.file_from_cloud
    features, errors = np.zeros((MOST_CANDIDATES, 2, FEATURES), np.float32), np.full(MOST_CANDIDATES, np.nan)
    features[: len(poses)] = evidence.features
    errors[: len(poses)] = look.separations(truth[None], poses)[0] if related else _UNRELATED
    return features, errors
