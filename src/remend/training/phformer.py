"""Trains PHFormer as published, with the paper's losses (equations 7 to 9)."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from remend.datasets.patterns import Entry, Pattern, Scattered, scattered
from remend.geometry.poses import inverse
from remend.inference.network import load_weights
from remend.networks.phformer import Estimates, PHFormer
from remend.phformer.published import NAME, POINTS, grouped, ordered_pairs, size_of
from remend.training.chamfer import chamfer_distance
from remend.training.export import export
from remend.training.loop import Schedule, train

type Scatter = Callable[[Pattern, np.random.Generator], Scattered]

_ROTATION_WEIGHT, _CHAMFER_WEIGHT = 0.2, 10.0  # as in the released code
_PROBES = 48  # of each piece, for its Chamfer distances


class Truth(NamedTuple):
    """As in `Estimates`. Each object counts the same in a loss, however many pieces it has."""

    poses: Tensor
    relative: Tensor
    adjacency: Tensor
    piece_shares: Tensor
    pair_shares: Tensor
    join_shares: Tensor  # of the adjacent pairs only


def starting_network(weights: Path | None, variant: str, reduced: bool, seed: int) -> PHFormer:
    """A network to fine-tune, which has the variant and size of its `weights`; or else a fresh one."""
    torch.manual_seed(seed)
    if weights is None:
        return PHFormer(variant, reduced)
    network = PHFormer.as_in(weights)
    load_weights(network, weights)
    return network


def train_phformer(
    network: PHFormer,
    entries: Sequence[Entry],
    kept: Path | None,
    schedule: Schedule,
    folder: Path,
    *,
    batch: int,
    warm_up: int = 0,
    scatter: Scatter = scattered,
) -> None:
    """Train on `batch` objects a step, and export to `folder`.

    The first `warm_up` steps leave out the Chamfer losses, which hold a piece that starts flipped where it is.
    """

    def draw(step: int, rng: np.random.Generator) -> tuple:
        chosen = rng.choice(len(entries), batch, replace=batch > len(entries))
        patterns = sorted((entries[k].kept_in(kept) for k in chosen), key=lambda pattern: len(pattern.areas))
        inputs, truth = batch_of(patterns, [scatter(pattern, rng) for pattern in patterns])
        return inputs, truth, [len(pattern.areas) for pattern in patterns], step >= warm_up

    def loss_of(inputs: list[Tensor], truth: Truth, counts: list[int], chamfer: bool) -> Tensor:
        estimates = network(*inputs, counts=counts)
        with torch.autocast(inputs[0].device.type, enabled=False):
            return total_loss(estimates, truth, inputs[0], network.variant.estimator, chamfer=chamfer)

    train(network, draw, loss_of, schedule, folder)
    points = np.random.default_rng(0).normal(size=(3, POINTS, 3))
    inputs, *groups = grouped(points)
    example = [torch.as_tensor(array) for array in (inputs, ordered_pairs([len(points)]), *groups)]
    export(network, example, [{0: "pieces"}, {1: "pairs"}, *[{0: "pieces"}] * len(groups)], folder, NAME)


def batch_of(patterns: Sequence[Pattern], objects: Sequence[Scattered]) -> tuple[list[Tensor], Truth]:
    """The network's inputs and their truth, each object in units of its size."""
    counts = np.array([len(each.points) for each in objects])
    sizes = np.repeat([size_of(each.points) for each in objects], counts)
    points, poses = map(np.concatenate, zip(*objects, strict=True))
    poses[:, :3, 3] /= sizes[:, None]
    first, second = pairs = ordered_pairs(counts.tolist())
    adjacent = [pattern.adjacency[~np.eye(len(pattern.areas), dtype=bool)] for pattern in patterns]
    shares = (
        np.repeat(1 / counts, counts),
        np.concatenate([np.full(len(each), 1 / len(each)) for each in adjacent]),
        np.concatenate([each / max(1, each.sum()) for each in adjacent]),
    )
    truth = _packed(poses), _packed(inverse(poses[second]) @ poses[first]), np.concatenate(adjacent)
    inputs, *groups = grouped(points / sizes[:, None, None])
    compact = (each.astype(np.int16) for each in groups)  # they are most of what travels to a GPU
    return (
        [torch.as_tensor(array) for array in (inputs, pairs, *compact)],
        Truth(*(torch.as_tensor(array).float() for array in (*truth, *(each / len(counts) for each in shares)))),
    )


def total_loss(estimates: Estimates, truth: Truth, points: Tensor, estimator: str, *, chamfer: bool = True) -> Tensor:
    turned, truly_turned = _turned(estimates.poses, points), _turned(truth.poses, points)
    shape = (turned - truly_turned).square().sum(dim=2).mean(dim=1)
    if chamfer:
        placed = turned + estimates.poses[:, None, 4:], truly_turned + truth.poses[:, None, 4:]
        shape = shape + _CHAMFER_WEIGHT * (
            chamfer_distance(turned, truly_turned, _PROBES) + chamfer_distance(*placed, _PROBES)
        )
    loss = truth.piece_shares @ (_pose_loss(estimates.poses, truth.poses) + shape)
    if estimator != "absolute":
        loss = loss + truth.join_shares @ _pose_loss(estimates.relative, truth.relative)
    if estimator == "hierarchical":
        loss = loss + truth.pair_shares @ (estimates.adjacency - truth.adjacency).square()
    return loss


def _pose_loss(poses: Tensor, true: Tensor) -> Tensor:
    agreement = (poses[:, :4] * true[:, :4]).sum(dim=1).abs()
    return _ROTATION_WEIGHT * (1 - agreement) + (poses[:, 4:] - true[:, 4:]).square().sum(dim=1)


def _turned(poses: Tensor, points: Tensor) -> Tensor:
    scalar, vector = poses[:, None, :1], poses[:, None, 1:4].expand_as(points)
    twice = 2 * torch.linalg.cross(vector, points)
    return points + scalar * twice + torch.linalg.cross(vector, twice)


def _packed(poses: np.ndarray) -> np.ndarray:
    return np.c_[Rotation.from_matrix(poses[:, :3, :3]).as_quat(scalar_first=True), poses[:, :3, 3]]
