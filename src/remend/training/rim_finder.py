"""Trains the rim finder on pieces of broken objects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from remend.datasets.patterns import Entry, Pattern
from remend.errors import InputError
from remend.networks.rim_finder import RimFinder
from remend.phformer.graphs import LINKS, graphs_of
from remend.phformer.readings import NAME, NEAR_RIM, Outputs, named
from remend.training.export import export
from remend.training.loop import Schedule, train
from remend.training.variations import varied

_PIECES = 2  # of each object in a step
_STEP_WEIGHT, _ALONG_WEIGHT, _ANGLE_WEIGHT = 2.0, 0.15, 2.0  # against the gap, whose errors are larger
_ERROR_WEIGHT = 0.05


class _Truth(NamedTuple):
    """In the frames and the unit of `Outputs`."""

    normals: Any
    to_rim: Any
    rim_normals: Any
    rim_outwards: Any
    fractured: Any


def train_rim_finder(
    network: RimFinder, entries: Sequence[Entry], kept: Path, schedule: Schedule, folder: Path, *, batch: int
) -> None:
    """Train on `batch` objects a step, and export to `folder`. The patterns are kept in `kept`."""

    def draw(_: int, rng: np.random.Generator) -> tuple[list[Tensor], _Truth]:
        patterns = (entries[k].kept_in(kept) for k in rng.integers(len(entries), size=batch))
        drawn = [varied(each, rng.permutation(len(each.areas))[:_PIECES].tolist(), rng) for each in patterns]
        examples = [_example(pattern, piece) for pattern in drawn for piece in range(_PIECES)]
        inputs, truth = (
            [torch.as_tensor(np.array(arrays)) for arrays in zip(*half, strict=True)]
            for half in zip(*examples, strict=True)
        )
        return inputs, _Truth(*(tensor.float() for tensor in truth))

    def loss_of(inputs: list[Tensor], truth: _Truth) -> Tensor:
        return sum(losses(named(network(*inputs)), truth).values(), torch.zeros(()))

    train(network, draw, loss_of, schedule, folder / NAME)
    axes = [{1: "level0"}, *({1: f"level{link.to}"} for link in LINKS for _ in range(2))]
    export(network, [tensor[:1] for tensor in draw(0, np.random.default_rng(0))[0]], axes, folder, NAME)


def losses(found: Outputs, truth: _Truth) -> dict[str, Tensor]:
    """The axis of a normal is judged apart from its sign, which a wall too thin to see leaves to chance."""
    axes = found.tilt + torch.tensor([0, 0, 1])
    faces_out = (axes * truth.normals).sum(dim=2).detach() > 0
    side = 2 * faces_out[..., None] - 1
    near = (truth.rim_normals.any(dim=2) & (truth.to_rim.norm(dim=2) < NEAR_RIM)).float()

    def at_rims(values: Tensor) -> Tensor:
        return (near * values).sum() / (near.sum() + 1)

    def angle(vectors: Tensor, true: Tensor) -> Tensor:
        return (functional.normalize(vectors, dim=2) - true).norm(dim=2)

    def misjudged(log_error: Tensor, error: Tensor) -> Tensor:
        return error.detach() / log_error.exp() + log_error

    miss = found.to_rim - truth.to_rim
    gap, step = ((miss * direction).sum(dim=2).abs() for direction in (truth.rim_outwards, truth.rim_normals))
    tilt = angle(side * axes, truth.normals)
    errors = at_rims(misjudged(found.gap_error, gap) + misjudged(found.step_error, step))
    return {
        "tilt": _ANGLE_WEIGHT * (tilt * (1 + truth.fractured)).mean(),
        "gap": at_rims(gap),
        "step": _STEP_WEIGHT * at_rims(step),
        "along": _ALONG_WEIGHT * at_rims(miss.norm(dim=2)),
        "bend": _ANGLE_WEIGHT * at_rims(angle(side * (axes + found.bend), truth.rim_normals)),
        "outwards": at_rims(angle(found.rim_outwards, truth.rim_outwards)),
        "faces_out": functional.binary_cross_entropy_with_logits(found.faces_out, faces_out.float()),
        "fractured": 2 * functional.binary_cross_entropy_with_logits(found.fractured, truth.fractured),
        "near_rim": 2 * functional.binary_cross_entropy_with_logits(found.near_rim, near),
        "errors": _ERROR_WEIGHT * (errors + misjudged(found.tilt_error, tilt).mean()),
    }


def _example(pattern: Pattern, piece: int) -> tuple[list[np.ndarray], _Truth]:
    if not pattern.normals.any():
        raise InputError(
            "phformer-dip learns from meshes; run remend fracture without the options that simulate a scan."
        )
    order, spacing, frames, inputs = graphs_of(pattern.points[piece])
    vectors = pattern.normals[piece], pattern.to_rim[piece] / spacing, pattern.rim_normals[piece]
    local = np.stack([*vectors, pattern.rim_outwards[piece]], axis=1)[order] @ frames.mT
    return inputs, _Truth(*local.swapaxes(0, 1), pattern.fractured[piece][order])  # type: ignore[call-arg]
