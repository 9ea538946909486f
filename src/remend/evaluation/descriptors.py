"""The poster's protocol: Feature Matching Recall, and the registration recall that the same matches give."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from remend.datasets.benchmark import BenchmarkScene
from remend.descriptors.cloud import cloud_of
from remend.descriptors.describer import Describer
from remend.descriptors.surface import PlaneFitter, Surface
from remend.errors import InputError
from remend.evaluation.fpfh import fpfh
from remend.evaluation.matching import INLIER_RATIO, inlier_ratio, mutual_matches, right_by_pose, right_by_rmse
from remend.geometry.poses import inverse, moved, random_pose, rescaled
from remend.geometry.tables import selected
from remend.io import load
from remend.jobs.progress import track
from remend.registration.consensus import propose
from remend.registration.matching import Matches
from remend.registration.support import Support

Method = Literal["fpfh", "fast", "published"]

_SCALES = {"cloud": 0.05, "Hokuyo": 0.1}  # metres, by the clouds' names: they give the poster's two patch radii


@dataclass(frozen=True)
class Protocol:
    """How to evaluate.

    Attributes:
        keypoints: Drawn at random from each cloud, unless the benchmark lists its own.
        rotated: Turn each cloud at random first.
        pairs: At most this many from each scene, taken in a row from a random place so that they share clouds.
        scale: In metres; by default the poster's for the layout.
    """

    keypoints: int = 5000
    rotated: bool = False
    pairs: int | None = None
    scale: float | None = None
    seed: int = 0


class Score(NamedTuple):
    """One method on one scene, or on several.

    Attributes:
        recall_by_rmse: Of the pairs that are not consecutive; NaN without a gt.info.
        milliseconds: Of processor time for one descriptor, with all preparation.
    """

    pairs: int
    matching_recall: float
    inlier_ratio: float
    recall_by_rmse: float
    recall_by_pose: float
    milliseconds: float


class _Sample(NamedTuple):
    """Keypoints in the file's frame, in scales."""

    surface: Surface
    descriptors: np.ndarray
    seconds: float


def evaluate(
    scene: BenchmarkScene, method: Method, protocol: Protocol, *, weights: Path | None = None, device: str = "cpu"
) -> Score:
    """Poses come from the mutual matches alone, with neither ICP nor the verdict, so that descriptors are compared."""
    scale = protocol.scale or _SCALES[next(iter(scene.clouds.values())).name.split("_")[0]]
    describer = None if method == "fpfh" else Describer(method, weights, device)
    sample: Callable[[int], _Sample] = cache(lambda cloud: _sample(scene, cloud, describer, scale, protocol))
    count = min(protocol.pairs or len(scene.pairs), len(scene.pairs))
    if not count:
        raise InputError(f"The scene {scene.name} lists no pairs.")
    first = np.random.default_rng(protocol.seed).integers(len(scene.pairs) - count + 1)
    ratios, by_rmse, by_pose, seconds = [], [], [], []
    for index in track(range(first, first + count), f"{scene.name}: {method}", count):
        source, target, truth = scene.pairs[index]
        sides = sample(source), sample(target)
        matched = mutual_matches(*(side.descriptors for side in sides))
        own, other = (selected(side.surface, chosen) for side, chosen in zip(sides, matched, strict=True))
        ratios.append(inlier_ratio(own.points * scale, other.points * scale, truth))
        poses = propose(Support(Matches(own, other, np.ones(len(own.points), bool))))
        pose = rescaled(poses[0], scale) if len(poses) else np.eye(4)
        by_pose.append(right_by_pose(pose, truth))
        if scene.information and abs(source - target) > 1:
            by_rmse.append(right_by_rmse(pose, truth, scene.information[index]))
        seconds += [side.seconds for side in sides]
    recall = float(np.mean(np.greater(ratios, INLIER_RATIO)))
    figures = np.mean(ratios), np.mean(by_rmse or np.nan), np.mean(by_pose), 1000 * np.median(seconds)
    return Score(count, recall, *map(float, figures))


def overall(scores: Sequence[Score]) -> Score:
    """Means over scenes, as the poster takes them, except that recall by pose is a mean over pairs."""
    pairs = [score.pairs for score in scores]
    by_pose = float(np.average([score.recall_by_pose for score in scores], weights=pairs))
    return Score(sum(pairs), *np.mean(scores, axis=0)[1:].tolist())._replace(recall_by_pose=by_pose)


def _sample(
    scene: BenchmarkScene, index: int, describer: Describer | None, scale: float, protocol: Protocol
) -> _Sample:
    rng, points = np.random.default_rng([protocol.seed, index]), load(scene.clouds[index]).points
    listed = scene.keypoint_indices(index)
    keypoints = points[(rng.permutation(len(points)) if listed is None else listed)[: protocol.keypoints]]
    pose = random_pose(rng) if protocol.rotated else np.eye(4)
    given, places = moved(pose, points), moved(pose, keypoints)
    started, kept = time.process_time(), np.arange(len(keypoints))
    if describer is None:
        descriptors = fpfh(given, scale, places)
    else:
        cloud = cloud_of(given, str(scene.clouds[index]))
        described = describer.at(cloud.points, scale, moved(inverse(cloud.file_from_cloud), places))
        descriptors, kept = described.descriptors, described.distinctive()
    seconds = (time.process_time() - started) / len(keypoints)
    surface = PlaneFitter(points, scale).at(keypoints / scale)[0]._replace(points=keypoints / scale)
    return _Sample(selected(surface, kept), descriptors[kept], seconds)
