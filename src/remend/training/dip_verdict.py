"""Trains the verdict of `register` on the candidates that the shipped descriptor finds in scans of known pose."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from remend.jobs.threads import in_parallel
from remend.networks.dip_verdict import VerdictNet
from remend.registration.evidence import FEATURES
from remend.registration.verdict import NAME, RIGHT
from remend.training.export import export
from remend.training.loop import Schedule, train
from remend.training.scan_pairs import ScanPairs
from remend.training.trials import kept_trials

_WRONG = 1.5 * RIGHT  # scales: candidates between right and wrong are left out
_BATCH = 64  # pairs
_JITTER = 0.15  # of each feature's spread: real sensors differ from simulated ones, so no fine detail may decide
_RANGE_SAMPLES = 200_000
_EXCLUDED = -1e4  # log-odds


def train_verdict(pairs: ScanPairs, rounds: int, schedule: Schedule, folder: Path) -> None:
    """Train, and export to `folder`/verdict.*. A round compares a handful of scans of one scene."""
    trials = in_parallel(lambda n: kept_trials(pairs, n, folder / "trials"), range(rounds), label="Registering")
    features, errors = (np.concatenate(column) for column in zip(*trials, strict=True))
    torch.manual_seed(schedule.seed)
    network = VerdictNet(FEATURES)
    samples = features[np.isfinite(errors)].reshape(-1, FEATURES)
    network.fit_range(torch.as_tensor(samples[:: len(samples) // _RANGE_SAMPLES + 1]))

    def draw(_: int, rng: np.random.Generator) -> tuple:
        chosen = rng.integers(len(errors), size=_BATCH)
        return features[chosen], errors[chosen]

    def loss_of(evidence: Tensor, misses: Tensor) -> Tensor:
        noise = torch.randn(_BATCH, 1, 2, FEATURES) * network.spread * _JITTER  # one sensor for all of a pair's poses
        return choice_loss(network.opinions(evidence + noise), misses)

    train(network, draw, loss_of, schedule, folder)
    export(network, [torch.as_tensor(features[0])], [{0: "candidates"}], folder, NAME)


def choice_loss(odds: Tensor, errors: Tensor) -> Tensor:
    """The cross entropy of choosing a right candidate, or none if none is right.

    odds (..., pairs, k); errors (pairs, k) in scales, NaN where a pair has fewer candidates.
    """
    right, wrong = errors < RIGHT, errors > _WRONG
    chosen = torch.where(right.any(-1), odds.masked_fill(~right, _EXCLUDED).logsumexp(-1), 0)
    return (torch.nn.functional.softplus(odds.masked_fill(~(right | wrong), _EXCLUDED).logsumexp(-1)) - chosen).mean()
