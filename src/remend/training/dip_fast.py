"""Trains the default descriptor."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from remend.descriptors.cloud import common_scale
from remend.descriptors.stencils import REACHES, Stencil, network_input
from remend.descriptors.surface import Surface, surface_of
from remend.geometry.neighbours import k_nearest
from remend.geometry.poses import moved
from remend.networks.dip_fast import FastDip
from remend.training.export import export
from remend.training.loop import Schedule, is_first_process, train
from remend.training.scan_pairs import ScanPairs

_FINER = (0.75, 1.25)  # range of detail about the natural scale
_SAME_SPOT = 0.9  # scales
_ELSEWHERE = 2.2  # scales: nearer keypoints are neither right nor wrong
_ANCHORS = 320  # on each side
_FEWEST_ANCHORS = 30
_SHARPNESS = 18.0  # the inverse temperature of InfoNCE
_QUALITY_WEIGHT = 0.5
_FAR = 1e4  # scales: where padding lies
_LEVELS = ("fine", "middle", "coarse")


def train_fast_dip(pairs: ScanPairs, schedule: Schedule, folder: Path) -> None:
    """Train, and export to `folder`/dip_fast.*."""
    torch.manual_seed(schedule.seed)
    network = FastDip()

    def loss(_: int, rng: np.random.Generator) -> Tensor:
        surfaces, places, partners = _overlapping_surfaces(pairs, rng)
        outputs = [network(*map(_padded, network_input(surface))) for surface in surfaces]
        total = torch.zeros(())
        for own, other in ((0, 1), (1, 0)):
            anchors = np.resize(rng.permutation(np.flatnonzero(partners[own] >= 0)), _ANCHORS)
            descriptors, quality = (values[anchors] for values in outputs[own])
            anchor_places, other_places = torch.as_tensor(places[own][anchors]), _padded(places[other], _FAR)
            with torch.autocast(descriptors.device.type, enabled=False):
                near = torch.cdist(anchor_places, other_places) < _ELSEWHERE
            total += matching_loss(
                descriptors, quality, outputs[other][0], torch.as_tensor(partners[own][anchors]), near
            )
        return total / 2

    train(network, loss, schedule, folder)
    if is_first_process():
        example = network_input(_overlapping_surfaces(pairs, np.random.default_rng(0))[0][0])
        lengths = [*_LEVELS, *(_LEVELS[reach.centres] for reach in REACHES for _ in Stencil._fields)]
        export(network, [torch.as_tensor(array) for array in example], [{0: n} for n in lengths], folder, "dip_fast")


def matching_loss(anchors: Tensor, quality: Tensor, others: Tensor, partners: Tensor, near: Tensor) -> Tensor:
    """InfoNCE against every keypoint of the other scan, and the cross entropy of ρ as the chance of a right match.

    anchors (a, 32), quality logits (a,), others (m, 32), each anchor's partner (a,), and which others are near (a, m).
    """
    right = _SHARPNESS * (anchors * others[partners]).sum(1)
    scores = ((_SHARPNESS * anchors) @ others.T).float()
    matched = near.gather(1, scores.detach().max(1, keepdim=True).indices)[:, 0]
    wrong = scores.masked_fill(near, -_SHARPNESS).logsumexp(1)
    knowing = functional.binary_cross_entropy_with_logits(quality, matched.float())
    return functional.softplus(wrong - right).mean() + _QUALITY_WEIGHT * knowing


def _padded(array: np.ndarray, value: float = 0) -> Tensor:
    """Lengthened to one of four sizes an octave. On a CPU, torch compiles its bfloat16 kernels anew for each shape."""
    extra = -len(array) % 2 ** max(len(array).bit_length() - 3, 0)
    return torch.as_tensor(np.concatenate([array, np.full((extra, *array.shape[1:]), value, array.dtype)]))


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
            return surfaces, [place.astype(np.float32) for place in places], partners
