"""Trains the proxy matcher to send each proxy to those that it meets, and to tell which pieces touch."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from remend.geometry.tables import together
from remend.networks.proxy_matcher import ProxyMatcher
from remend.phformer.outlines import normalised_tray
from remend.phformer.proxies import AT_ONCE, NAME, PROXIES, network_inputs, patches_of, proxies_of
from remend.training.export import export
from remend.training.loop import Schedule, train
from remend.training.outlined import Outlined, as_found

_PIECES = 5  # in a step, for each object of the batch
_CROWDED = 0.25  # of the large trays are kept whole; attention over them is slow
_MEETING = 1.1  # spacings within which two proxies meet
_SAME_SIDE = 0.3  # cosine: lenient, since these normals are the rim finder's
_ALONE = 0.05  # the weight of "none" among a proxy's targets
_ADJACENCY_WEIGHT = 0.5


def train_proxy_matcher(
    network: ProxyMatcher,
    outlined: Callable[[int], Outlined],
    count: int,
    schedule: Schedule,
    folder: Path,
    *,
    batch: int,
) -> None:
    """Train on `count` numbered breaks, about `batch` of them a step, and export to `folder`."""

    def draw(_: int, rng: np.random.Generator) -> tuple:
        trays: list[Outlined] = []
        own = outlined(int(rng.integers(count)))
        while sum(len(tray.outlines) for tray in trays) < _PIECES * batch:
            own, strays = outlined(int(rng.integers(count))), own
            trays.append(as_found(own, strays, rng, AT_ONCE if rng.random() < _CROWDED else AT_ONCE // 2))
        trays.sort(key=lambda tray: len(tray.outlines))
        counts = [len(tray.outlines) for tray in trays]
        patches = [patches_of(outline) for tray in trays for outline in normalised_tray(tray.outlines)[0]]
        touching = np.concatenate([tray.adjacency[~np.eye(len(tray.outlines), dtype=bool)] for tray in trays])
        return counts, network_inputs(patches, counts), touching, list(map(targets_of, trays))

    def loss_of(counts: list[int], inputs: list[Tensor], touching: Tensor, targets: list[Tensor]) -> Tensor:
        matches, odds, _attention = network.for_objects(counts, *inputs)
        loss = _ADJACENCY_WEIGHT * functional.binary_cross_entropy_with_logits(odds, touching.float())
        for wanted, found, weight in zip(targets, matches, np.sqrt(counts) / np.sqrt(counts).sum(), strict=True):
            loss = loss - weight * (wanted * found).sum(dim=1).mean()
        return loss

    train(network, draw, loss_of, schedule, folder / NAME)
    example = network_inputs([patches_of(normalised_tray(outlined(0).outlines)[0][0])] * 3, [3])
    axes = [{1: "pairs"}, *[{0: "pieces"}] * (len(example) - 1)]
    export(network, [torch.as_tensor(array) for array in example], axes, folder, NAME)


def targets_of(tray: Outlined) -> np.ndarray:
    """(proxies, proxies + 1) shares. Two proxies meet if they are near, on one side of the wall, and facing."""
    proxies = together([proxies_of(outline.rim) for outline in tray.outlines])
    points, normals, outwards, spacing = (each.astype(np.float32) for each in (*proxies[:3], proxies.spacing))
    targets = np.zeros((len(points), len(points) + 1), np.float32)
    for first, second in np.argwhere(tray.adjacency) * PROXIES:
        own, other = slice(first, first + PROXIES), slice(second, second + PROXIES)
        squares = (
            np.square(points[own])[:, None].sum(axis=2)
            + np.square(points[other]).sum(axis=1)
            - 2 * points[own] @ points[other].T
        )
        facing = (normals[own] @ normals[other].T > _SAME_SIDE) & (outwards[own] @ outwards[other].T < 0)
        closeness = squares / (2 * (_MEETING * max(spacing[first], spacing[second])) ** 2)
        targets[own, other] = facing * np.exp(-closeness.clip(max=30))
    targets[:, -1] = _ALONE
    return targets / targets.sum(axis=1, keepdims=True)
