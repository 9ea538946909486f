"""Recall, trustworthiness, accuracy, time and memory of `register` and `align`.

python benchmarks/registration.py pairs 3DMatch_test/        recall and calibration; --log names another list of pairs
python benchmarks/registration.py unrelated 3DMatch_test/    scans of different scenes
python benchmarks/registration.py surveys 3DMatch_test/      `align` on each scene
python benchmarks/registration.py simulated                  scenes that no network was trained on
python benchmarks/registration.py large                      two clouds of 10 million points

Every scan is moved at random and shuffled first. A pose is right if it is within --degrees of the truth, and puts the
scan's centre within --distance of its place.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import remend
from remend.datasets.benchmark import benchmark_scenes
from remend.geometry.poses import displacement, inverse, moved, random_pose
from remend.geometry.sampling import sample_mesh
from remend.registration.verdict import RIGHT
from remend.simulate.rooms import random_room

CONFIDENCES = (0, 0.1, 0.5, 0.9, 0.99, 1.001)
UNSEEN_SCENES = 100_000  # the first number; training takes the lowest
NOISES = (0.001, 0.003, 0.01)  # metres
LARGE = 10_000_000

rng = np.random.default_rng(0)


def scrambled(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pose = random_pose(rng, np.ptp(points, axis=0).max())
    return rng.permutation(moved(pose, points)), pose


def registered(source: np.ndarray, target: np.ndarray) -> tuple[remend.Registration, np.ndarray, float]:
    """(the result; its pose between the scans as they were given; processor seconds)."""
    (source, source_pose), (target, target_pose) = scrambled(source), scrambled(target)
    started = time.process_time()
    result = remend.register(source, target)
    return result, inverse(target_pose) @ result.transform @ source_pose, time.process_time() - started


def is_right(pose: np.ndarray, truth: np.ndarray, source: np.ndarray, options: argparse.Namespace) -> bool:
    degrees = np.degrees(Rotation.from_matrix((inverse(truth) @ pose)[:3, :3]).magnitude())
    return degrees < options.degrees and displacement(pose, truth, source.mean(axis=0)[None]) < options.distance


def summarise(rows: list[tuple[bool, bool, float, float]]) -> None:
    right, accepted, confidence, seconds = map(np.array, zip(*rows, strict=True))
    print(f"{len(rows)} pairs: recall {right.mean():.3f}, accepted among right {accepted[right].mean():.3f}, ", end="")
    print(f"wrong among accepted {1 - right[accepted].mean():.3f}, median {np.median(seconds):.3f} s")
    bins = np.digitize(confidence, CONFIDENCES)
    for each in np.unique(bins):
        chosen = bins == each
        print(f"  confidence from {CONFIDENCES[each - 1]}: {right[chosen].sum()} right of {chosen.sum()}")


def pairs(options: argparse.Namespace) -> None:
    rows = []
    for scene in benchmark_scenes(options.folder, options.log):
        for index in rng.permutation(len(scene.pairs))[: options.count]:
            source, target = (remend.load(scene.clouds[k]).points for k in scene.pairs[index][:2])
            result, pose, seconds = registered(source, target)
            right = is_right(pose, scene.pairs[index].target_from_source, source, options)
            rows.append((right, result.accepted, result.confidence, seconds))
    summarise(rows)


def unrelated(options: argparse.Namespace) -> None:
    clouds, accepted = [list(scene.clouds.values()) for scene in benchmark_scenes(options.folder)], []
    for _ in range(options.count or 100):
        scans = (remend.load(rng.choice(clouds[k])).points for k in rng.permutation(len(clouds))[:2])
        accepted.append(registered(*scans)[0].accepted)
    print(f"{sum(accepted)} of {len(accepted)} accepted")


def surveys(options: argparse.Namespace) -> None:
    for scene in benchmark_scenes(options.folder, options.log):
        scans = {k: remend.load(scene.clouds[k]).points for k in rng.permutation(list(scene.clouds))}
        given, poses = zip(*map(scrambled, scans.values()), strict=True)
        started = time.process_time()
        placed = zip(scans, remend.align(given).fragments, poses, strict=True)
        places = {k: (fragment.group, fragment.transform @ pose) for k, fragment, pose in placed}
        right = [
            is_right(inverse(places[target][1]) @ places[source][1], truth, scans[source], options)
            for source, target, truth in scene.pairs
            if places[source][0] == places[target][0]
        ]
        counts = f"{sum(right)} right and {len(right) - sum(right)} wrong of {len(scene.pairs)}"
        print(f"{scene.name}: {counts}, {time.process_time() - started:.0f} s")


def simulated(options: argparse.Namespace) -> None:
    from remend.datasets.generated import Generator
    from remend.simulate.sensors import Stage, range_scan, spinning_rays

    rows = []
    for number in range(options.count or 100):
        scans, listed = Generator().scene(UNSEEN_SCENES + number)
        for source, target, truth in (listed[k] for k in rng.permutation(len(listed))[:2]):
            result, pose, seconds = registered(scans[source], scans[target])
            right = displacement(pose, truth, scans[source]) < RIGHT * result.scale
            rows.append((right, result.accepted, result.confidence, seconds))
    summarise(rows)
    for noise in NOISES:
        errors = []
        for _ in range(8):
            stage, eyes = Stage(random_room(rng).mesh), rng.uniform((-0.7, -0.7, 1.5), (0.7, 0.7, 2), (2, 3))
            source, target = (range_scan(stage, eye, spinning_rays(rng, 100, -60, 60), noise, rng) for eye in eyes)
            result, pose, _ = registered(source, target)
            errors += [displacement(pose, np.eye(4), source)] * result.accepted
        print(f"Laser scans of rooms, noise {noise}: {len(errors)} of 8 accepted, worst error {max(errors):.5f}")


def large(_: argparse.Namespace) -> None:
    mesh, truth = random_room(rng).mesh, random_pose(rng)
    source, target = np.empty((2, LARGE, 3))
    for cloud, pose in ((source, np.eye(4)), (target, truth)):
        for part in np.split(cloud, 50):
            part[:] = moved(pose, sample_mesh(*mesh, len(part), rng)[0] + rng.normal(0, 0.002, part.shape))
    started = time.process_time()
    result = remend.register(source, target)
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    error = displacement(result.transform, truth, source[::1000])
    print(f"Accepted: {result.accepted}, error {error:.5f}, {seconds:.0f} s, peak {peak:.2f} GB with the inputs")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pairs, unrelated, surveys, simulated, large)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", nargs="?", type=Path, default=Path())
    parser.add_argument("--log", default="gt.log")
    parser.add_argument("--count", type=int, help="pairs from each scene, unrelated pairs, or simulated scenes")
    parser.add_argument("--degrees", type=float, default=15)
    parser.add_argument("--distance", type=float, default=0.3)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
