"""Trains the default descriptor."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor
from torch.nn import functional

from remend.descriptors.cloud import common_scale
from remend.descriptors.stencils import REACHES, Stencil, bend, network_input
from remend.descriptors.surface import Surface, surface_of
from remend.geometry.neighbours import k_nearest
from remend.geometry.poses import moved
from remend.geometry.tables import together
from remend.networks.dip_fast import FastDip
from remend.training.export import export
from remend.training.loop import Schedule, train
from remend.training.scan_pairs import ScanPairs

_FINER = (0.75, 1.25)  # range of detail about the natural scale
_SAME_SPOT = 0.9  # scales
_ELSEWHERE = 2.2  # scales: nearer keypoints are neither right nor wrong
_ANCHORS, _RIVALS = 512, 1536  # on each side
_AMPLE_BEND, _FLAT_INTEREST = 0.2, 0.08  # no descriptor tells spots on a plane apart, so they are seldom drawn
_NORMS_FIXED = 0.6  # share of the run after which batch statistics give way to the fixed ones that users get
_FEWEST_ANCHORS = 30  # with fewer, a step would draw the same few over and over
_SHARPNESS = 18.0  # the inverse temperature of InfoNCE
_QUALITY_WEIGHT = 0.5
_LEVELS = ("fine", "middle", "coarse")


class _Contest(NamedTuple):
    """Rows of the network's output: anchors on one scan, and their partners and rivals on the other."""

    anchors: Any
    partners: Any
    rivals: Any
    near: Any  # (anchors, rivals) booleans


def train_fast_dip(pairs: ScanPairs, schedule: Schedule, folder: Path) -> None:
    """Train, and export to `folder`/dip_fast.*."""
    torch.manual_seed(schedule.seed)
    network = FastDip()

    def draw(step: int, rng: np.random.Generator) -> tuple:
        return *_inputs_and_contests(pairs, rng), step < _NORMS_FIXED * schedule.steps

    def loss_of(inputs: list[Tensor], contests: list[_Contest], batch_statistics: bool) -> Tensor:
        descriptors, quality = network.train(batch_statistics)(*inputs)
        losses = [
            matching_loss(descriptors[anchors], descriptors[partners], descriptors[rivals], near, quality[anchors])
            for anchors, partners, rivals, near in contests
        ]
        return torch.stack(losses).mean()

    train(network, draw, loss_of, schedule, folder)
    example = network_input(_overlapping_surfaces(pairs, np.random.default_rng(0))[0][0])
    lengths = [*_LEVELS, *(_LEVELS[reach.centres] for reach in REACHES for _ in Stencil._fields)]
    export(network, [torch.as_tensor(array) for array in example], [{0: n} for n in lengths], folder, "dip_fast")


def matching_loss(anchors: Tensor, partners: Tensor, rivals: Tensor, near: Tensor, quality: Tensor) -> Tensor:
    """InfoNCE against the rivals, and the cross entropy of ρ as the chance that the best match is right.

    Descriptors of anchors and partners (a, 32) and rivals (m, 32); which rivals are near (a, m); ρ's logits (a,).
    """
    right = _SHARPNESS * (anchors * partners).sum(1)
    scores = ((_SHARPNESS * anchors) @ rivals.T).float()
    wrong = scores.masked_fill(near, -_SHARPNESS)
    matched = torch.maximum(right, scores.amax(1)) > wrong.amax(1)
    knowing = functional.binary_cross_entropy_with_logits(quality, matched.float())
    return functional.softplus(wrong.logsumexp(1) - right).mean() + _QUALITY_WEIGHT * knowing


def _inputs_and_contests(pairs: ScanPairs, rng: np.random.Generator) -> tuple[list[Tensor], list[_Contest]]:
    surfaces, places, partners = _overlapping_surfaces(pairs, rng)
    arrays = network_input(_side_by_side(*surfaces))
    rows = np.split(np.arange(len(arrays[0])), [len(places[0])])
    interest = _FLAT_INTEREST + (bend(arrays) / _AMPLE_BEND).clip(0, 1) ** 2
    contests = []
    for own, other in ((0, 1), (1, 0)):
        chances = interest[rows[own]].astype(float) * (partners[own] >= 0)
        anchors = rng.choice(len(chances), _ANCHORS, p=chances / chances.sum())
        rivals = np.resize(_likely_first(interest[rows[other]], rng), _RIVALS)
        near = cdist(places[own][anchors], places[other][rivals]) < _ELSEWHERE
        contests.append(_Contest(rows[own][anchors], rows[other][partners[own][anchors]], rows[other][rivals], near))
    return list(map(_padded, arrays)), contests


def _likely_first(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A weighted random order."""
    return np.argsort(rng.exponential(size=len(weights)) / weights)


def _side_by_side(first: Surface, second: Surface) -> Surface:
    """One surface, so that both scans are normalised by the same statistics."""
    shift = first.points[:, 0].max() - second.points[:, 0].min() + max(reach.radius for reach in REACHES)
    second = second._replace(points=second.points + np.array([shift, 0, 0]))
    return together([first, second])


def _padded(array: np.ndarray) -> Tensor:
    """Lengthened to one of eight sizes an octave. On a CPU, torch compiles its bfloat16 kernels anew for each shape."""
    return torch.as_tensor(np.concatenate([array, array[: -len(array) % 2 ** max(len(array).bit_length() - 4, 0)]]))


def _overlapping_surfaces(
    pairs: ScanPairs, rng: np.random.Generator
) -> tuple[list[Surface], list[np.ndarray], list[np.ndarray]]:
    """Two surfaces, their keypoints in one frame, and each keypoint's partner in the other, or -1."""
    while True:
        source, target, pose = pairs.draw(rng)
        scale = common_scale([source, target], finer=rng.uniform(*_FINER))
        surfaces = [surface_of(cloud.points, scale) for cloud in (source, target)]
        places = [moved(pose, surfaces[0].points * scale) / scale, surfaces[1].points]
        nearest = [k_nearest(places[1 - own], places[own], 1) for own in (0, 1)]
        partners = [np.where(distance < _SAME_SPOT, index, -1)[:, 0] for distance, index in nearest]
        if min(np.count_nonzero(side >= 0) for side in partners) >= _FEWEST_ANCHORS:
            return surfaces, places, partners
