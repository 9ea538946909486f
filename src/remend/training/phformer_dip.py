"""Trains the three networks of phformer-dip in turn, each on what the earlier ones make of the breaks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import nn

from remend.datasets.patterns import Entry
from remend.inference.network import load_network, load_weights
from remend.networks.proxy_matcher import ProxyMatcher
from remend.networks.rim_finder import RimFinder
from remend.networks.sparse_score import SparseScore
from remend.phformer import proxies, readings, verifying
from remend.training.loop import Schedule
from remend.training.outlined import kept_outlined
from remend.training.proxy_matcher import train_proxy_matcher
from remend.training.rim_finder import train_rim_finder
from remend.training.sparse_score import train_sparse_score

_MATCHER_STEPS, _SCORE_STEPS = 0.35, 0.6  # of the rim finder's
_VARIATIONS = 2  # of each break, for the matcher
_JOINED, _MOST_JOINED = 1.25, 4000  # further variations for the score, as a share of the breaks; they stay in memory
_LATER_RATE = 0.75  # of the rim finder's


def train_phformer_dip(
    entries: Sequence[Entry], kept: Path, schedule: Schedule, folder: Path, start: Path | None = None, *, batch: int
) -> None:
    """Train and export in `folder`, from scratch or from the weights in the folder `start`. A stopped run resumes."""

    def untrained[Module: nn.Module](kind: type[Module], name: str) -> Module:
        torch.manual_seed(schedule.seed)
        network = kind()
        if start is not None:
            load_weights(network, start / f"{name}.safetensors")
        return network

    def later(share: float) -> Schedule:
        steps = max(1, round(share * schedule.steps))
        return replace(schedule, steps=steps, learning_rate=_LATER_RATE * schedule.learning_rate)

    train_rim_finder(untrained(RimFinder, readings.NAME), entries, kept, schedule, folder, batch=batch)
    finder = load_network(readings.NAME, readings.build, weights=folder / f"{readings.NAME}.onnx")
    outlined = partial(kept_outlined, entries=entries, kept=kept, finder=finder, folder=folder / "outlined")
    count = _VARIATIONS * len(entries)
    train_proxy_matcher(
        untrained(ProxyMatcher, proxies.NAME), outlined, count, later(_MATCHER_STEPS), folder, batch=batch
    )
    matcher = load_network(proxies.NAME, proxies.build, weights=folder / f"{proxies.NAME}.onnx")
    fresh = range(count, count + min(_MOST_JOINED, max(2, round(_JOINED * len(entries)))))
    # The score has to know how the other two err on shapes that they were not trained on.
    strange = partial(outlined, strange=True, folder=folder / "strange")
    train_sparse_score(untrained(SparseScore, verifying.NAME), strange, fresh, matcher, later(_SCORE_STEPS), folder)
