"""Trains DIP as published: farthest-point anchors, the hardest-contrastive loss and the Chamfer loss.

That recipe needs some 10⁸ patches. A run on a processor sees 10⁶, so it can begin with a warm-up that departs from it.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from remend.datasets.scenes import stored_scan
from remend.descriptors.patches import PATCH_POINTS, Patches
from remend.errors import InputError
from remend.geometry.neighbours import k_nearest
from remend.geometry.poses import moved
from remend.geometry.small_clouds import farthest_first
from remend.networks.dip_published import PublishedDip
from remend.training.chamfer import chamfer_distance
from remend.training.export import export
from remend.training.loop import Schedule, train
from remend.training.scan_pairs import ScanPairs

POSITIVE_MARGIN, NEGATIVE_MARGIN = 0.1, 1.4  # the paper's
_SAME_SPOT = 0.02 / 0.52  # of the patch radius
_OVERLAP_PROBES = 4000  # that anchors are chosen among
_LEAST_OVERLAP = 0.3  # as in 3DMatch's training pairs
_WARM_UP_POINTS, _TRIED_FRAMES, _SHARPNESS = 64, 3, 12.0  # of a patch; for each anchor; of InfoNCE
_ATTEMPTS = 200  # to find a pair that overlaps enough


def train_published_dip(
    pairs: ScanPairs, schedule: Schedule, folder: Path, *, anchors: int, radius: float, warm_up: int = 0
) -> None:
    """Train, and export to `folder`/dip_published.*. `radius` is the patches', in the unit of the scans.

    The first `warm_up` steps leave TNet at the identity, and train the rest with InfoNCE on thinned patches whose
    frames agree.
    """
    torch.manual_seed(schedule.seed)
    network = PublishedDip()
    if warm_up:
        for parameter in network.tnet.head[-1].parameters():
            torch.nn.init.zeros_(parameter)

    def draw(step: int, rng: np.random.Generator) -> tuple:
        if step >= warm_up:
            return *_matching_patches(pairs, anchors, radius, rng), False
        first, second = _matching_patches(pairs, 2 * anchors, radius, rng, agreeing=True)
        few = rng.permutation(PATCH_POINTS)[:_WARM_UP_POINTS]
        return first[:, few], second[:, few], True

    def loss_of(source: Tensor, target: Tensor, warming_up: bool) -> Tensor:
        if warming_up:
            return _info_nce(*functional.normalize(network.descriptor(torch.cat([source, target]))[0], dim=1).chunk(2))
        (first, _, first_patches), (second, _, second_patches) = network(source), network(target)
        with torch.autocast(first.device.type, enabled=False):
            return hardest_contrastive_loss(first, second) + chamfer_loss(first_patches, second_patches)

    train(network, draw, loss_of, schedule, folder)
    export(network, [torch.zeros(2, PATCH_POINTS, 3)], [{0: "patches"}], folder, "dip_published")


def hardest_contrastive_loss(first: Tensor, second: Tensor) -> Tensor:
    """Row i of the (b, 32) descriptors `first` matches row i of `second`, and no other."""
    distances = torch.cdist(first, second)
    others = distances + NEGATIVE_MARGIN * torch.eye(len(first), device=first.device)
    pull = (distances.diagonal() - POSITIVE_MARGIN).relu().square().mean()
    return pull + sum((NEGATIVE_MARGIN - others.amin(axis)).relu().square().mean() for axis in (0, 1)) / 2


def chamfer_loss(first: Tensor, second: Tensor) -> Tensor:
    """Between (b, n, 3) patches. Distances are squared, as in the authors' code; the poster shows plain ones."""
    return chamfer_distance(first, second).mean() / 2


def _info_nce(first: Tensor, second: Tensor) -> Tensor:
    scores, rows = (_SHARPNESS * first @ second.T).float(), torch.arange(len(first))
    return (functional.cross_entropy(scores, rows) + functional.cross_entropy(scores.T, rows)) / 2


def _matching_patches(
    pairs: ScanPairs, count: int, radius: float, rng: np.random.Generator, *, agreeing: bool = False
) -> list[np.ndarray]:
    """Of each scan, `count` patches around the same spots; if `agreeing`, those whose frames differ least."""
    tried = count * (_TRIED_FRAMES if agreeing else 1)
    for _ in range(_ATTEMPTS):
        path, pair = pairs.choose(rng)
        source, target = moved(pair.target_from_source, stored_scan(path, pair.source)), stored_scan(path, pair.target)
        probes = source[rng.permutation(len(source))[:_OVERLAP_PROBES]]
        distances, nearest = (values[:, 0] for values in k_nearest(target, probes, 1))
        overlap = np.flatnonzero(distances < _SAME_SPOT * radius)
        if len(overlap) >= max(tried, _LEAST_OVERLAP * len(probes)):
            chosen = overlap[farthest_first(probes[overlap], tried)]
            own, other = Patches(source, radius, rng), Patches(target, radius, rng)
            if agreeing:
                likeness = (own.frames(probes[chosen]) * other.frames(target[nearest[chosen]])).sum(axis=(1, 2))
                chosen = chosen[np.argsort(-likeness)[:count]]
            return [own.around(probes[chosen]), other.around(target[nearest[chosen]])]
    raise InputError(f"No scans overlap enough for patches of radius {radius:g}; give --radius in their unit.")
