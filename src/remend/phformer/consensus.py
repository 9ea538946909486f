"""Poses from matched proxies. A proxy has a whole frame, so one match gives a pose, and the others then correct it."""

from typing import NamedTuple

import numpy as np

from remend.geometry.compiled import helper, kernel, routine
from remend.geometry.icp import SYSTEM_SHAPE, add_plane, clear, robust_weight, take_step
from remend.geometry.vectors import add, cross, dot, move, origin_of, row, scale, subtract, turn
from remend.phformer.fitting import DAMPING
from remend.phformer.groups import Group
from remend.phformer.outlines import Rim

_MATCHES = 300  # the likeliest: the rest hold almost none of the chance
_FLATTENING = 0.5  # the power of a match's chance that weighs it: the network is often sure of a wrong one
_SPREADS = (0.4, 0.2, 0.08, 0.0)  # in each round, how the tolerance grows with the distance from the seed
_TOLERANCE = 1.6  # spacings
_WIDTH, _BEYOND = 1.2, 3**0.5  # tolerances at which a match counts for a quarter, and for nothing
_EXPLAINED = 0.4  # a match that fits a pose so well starts no other
_OUTWARDS_WEIGHT = 0.3  # against the normal, which is better known
_FRAME_LEVER = 2.0  # spacings
_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class Matched(NamedTuple):
    """Rim sites of two groups, likeliest first."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def matched(source: Group, target: Group, chances: np.ndarray) -> tuple[Matched, float]:
    """The likeliest matches between two groups, and the sum of the chances of all."""
    block = chances[np.ix_(source.exposed.proxy[source.proxies], target.exposed.proxy[target.proxies])]
    best = np.argpartition(-block.ravel(), _MATCHES)[:_MATCHES] if block.size > _MATCHES else np.arange(block.size)
    rows, columns = np.divmod(best[np.argsort(-block.ravel()[best])], max(1, block.shape[1]))
    weights = block[rows, columns].astype(float) ** _FLATTENING
    return Matched(source.proxies[rows], target.proxies[columns], weights), float(block.sum())


@kernel
def agreed_poses(source: Rim, target: Rim, matches: Matched, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` target_from_source, each from the likeliest match that none before explains, and their support."""
    poses, supports, system = np.zeros((most, 4, 4)), np.zeros(most), np.empty(SYSTEM_SHAPE)
    explained, count = np.zeros(len(matches.weights), np.bool_), 0
    for seed in range(len(explained)):
        if count == most:
            break
        if not explained[seed]:
            pose = poses[count]
            _seat(source, target, matches.sources[seed], matches.targets[seed], pose)
            for spread in _SPREADS:
                supports[count] = _correct(source, target, matches, seed, spread, pose, system, explained)
            count += 1
    return poses[:count], supports[:count]


@helper
def _seat(source: Rim, target: Rim, i: int, j: int, pose: np.ndarray) -> None:
    up, out = row(source.normals, i), row(source.outwards, i)
    other_up, back = row(target.normals, j), scale(row(target.outwards, j), -1)
    for axis in range(3):
        turned = add(
            add(scale(up, other_up[axis]), scale(out, back[axis])), scale(cross(up, out), cross(other_up, back)[axis])
        )
        pose[axis, 0], pose[axis, 1], pose[axis, 2] = turned
        pose[axis, 3] = target.points[j, axis] - dot(turned, row(source.points, i))
    pose[3, 3] = 1


@routine
def _correct(
    source: Rim,
    target: Rim,
    matches: Matched,
    seed: int,
    spread: float,
    pose: np.ndarray,
    system: np.ndarray,
    explained: np.ndarray,
) -> float:
    """One step towards the matches that roughly agree with `pose`. Returns their weight."""
    clear(system)
    pivot, start, support = origin_of(pose), row(source.points, matches.sources[seed]), 0.0
    for k in range(len(explained)):
        i, j = matches.sources[k], matches.targets[k]
        spacing, away = max(source.spacing[i], target.spacing[j]), subtract(row(source.points, i), start)
        point = move(pose, row(source.points, i))
        offset = subtract(point, row(target.points, j))
        tolerance = (_TOLERANCE * spacing) ** 2 + spread**2 * dot(away, away)
        if dot(offset, offset) > _BEYOND**2 * tolerance:
            continue
        up, out = turn(pose, row(source.normals, i)), turn(pose, row(source.outwards, i))
        other_up, back = row(target.normals, j), scale(row(target.outwards, j), -1)
        fit = (
            robust_weight(np.sqrt(dot(offset, offset) / tolerance), _WIDTH)
            * max(0.0, dot(up, other_up)) ** 4
            * max(0.0, dot(out, back)) ** 2
        )
        support += fit * matches.weights[k]
        explained[k] |= spread == 0 and fit > _EXPLAINED
        turning = add(cross(other_up, up), scale(cross(back, out), _OUTWARDS_WEIGHT))
        weight = fit * matches.weights[k] / spacing**2
        for axis in range(3):
            add_plane(system, subtract(point, pivot), _AXES[axis], offset[axis], weight)
            system[axis, axis] += weight * (_FRAME_LEVER * spacing) ** 2
            system[axis, -1] += weight * (_FRAME_LEVER * spacing) ** 2 * turning[axis]
    take_step(system, pose, pivot, DAMPING * support + 1e-12)
    return support
