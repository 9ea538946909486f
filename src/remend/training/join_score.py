"""Trains the join score on the candidates that the search meets while it mends simulated breaks.

A teacher who knows the answer steers that search, so no earlier score is needed.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from remend.assembly.clouds import clouds_of
from remend.assembly.evidence import fitness
from remend.assembly.join_score import NAME, as_features, evidence_for
from remend.assembly.pieces import piece_of
from remend.assembly.proposals import Proposal
from remend.assembly.search import STAGES, search
from remend.geometry.poses import displacement, inverse, rigid
from remend.geometry.shape import Shape
from remend.jobs.progress import track
from remend.networks.join_score import FEATURES, JoinScoreNet
from remend.training.export import export
from remend.training.loop import Schedule, is_first_process, train
from remend.training.trays import tray_and_shapes

# The error of a join is how far it puts the smaller body from its place, as a share of the diagonal.
_RIGHT = 0.012
_WRONG = 0.025
_WRONG_FOR_ITS_SIZE = 0.3  # of its radius: a small chip can be turned over and yet move little
_LOSING_PIECES = 0.5  # of trays
_BATCH = 512
_JITTER = 0.15  # standard deviations: real scans differ a little from simulated ones in every measurement


def train_join_score(folder: Path, meshes: Sequence[Shape], *, trays: int, schedule: Schedule) -> None:
    """Collect candidates, train and export in `folder`. A stopped run resumes."""
    collected = [_candidates(folder, seed, meshes) for seed in track(range(trays), "Mending", trays)]
    features, errors = (torch.as_tensor(np.concatenate(column)) for column in zip(*collected, strict=True))
    clear = ~errors.isnan()
    features, right = features[clear], (errors[clear] < _RIGHT).float()
    torch.manual_seed(schedule.seed)
    network = JoinScoreNet()
    network.standardise_to(features)
    inputs = network.standardised(features)

    def loss_of_step(_: int, rng: np.random.Generator) -> torch.Tensor:
        chosen = rng.integers(len(inputs), size=_BATCH)
        batch, labels = (tensor[chosen].to(schedule.device) for tensor in (inputs, right))
        opinions = network.opinions(batch + _JITTER * torch.randn_like(batch))
        return functional.binary_cross_entropy_with_logits(opinions, labels[:, None].expand_as(opinions))

    train(network, loss_of_step, schedule, folder / NAME)
    if is_first_process():
        export(network, [features[:5]], [{0: "joins"}], folder, NAME)


def _candidates(folder: Path, seed: int, meshes: Sequence[Shape]) -> tuple[np.ndarray, np.ndarray]:
    """(features, errors) for one tray. The error is NaN where a join is neither clearly right nor clearly wrong."""
    path = folder / "candidates" / f"{seed}.npy"
    if not path.exists():
        rng = np.random.default_rng([seed, 1])
        shapes = tray_and_shapes(folder, seed, meshes, rng)[1]
        kept = max(2, round(len(shapes) * (rng.uniform(0.4, 0.9) if rng.random() < _LOSING_PIECES else 1)))
        teacher = _Teacher([shapes[k] for k in rng.permutation(len(shapes))[:kept]])
        search(teacher.pieces, teacher.judge, STAGES[:2])
        path.parent.mkdir(exist_ok=True)
        np.save(path.with_suffix(".partial.npy"), np.concatenate(teacher.rows))
        path.with_suffix(".partial.npy").replace(path)
    rows = np.load(path)
    return rows[:, :-1], rows[:, -1]


class _Teacher:
    """Judges joins by the truth, and records their evidence."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        clouds, self.unit = clouds_of(shapes)
        self.pieces = [piece_of(cloud, self.unit) for cloud in clouds]
        self.truth = [rigid(None, cloud.centre / self.unit) for cloud in clouds]
        self.rows = [np.empty((0, FEATURES + 1), np.float32)]

    def judge(self, proposals: Sequence[Proposal]) -> np.ndarray:
        errors = np.array([self._error(proposal) for proposal in proposals], np.float32)
        self.rows.append(np.c_[as_features([evidence_for(*proposal) for proposal in proposals]), errors])
        fits = np.array([fitness(source.sites, target.model, pose[None], 500)[0] for source, target, pose in proposals])
        return np.tanh(fits / 20) + np.where(errors < _RIGHT, 10, -5)

    def _error(self, proposal: Proposal) -> float:
        """Between the two members that come nearest each other, so that drift within a body is not blamed on a join."""
        source, target, pose = proposal
        small, large = sorted([(source, pose), (target, np.eye(4))], key=lambda side: len(side[0].sites.solid.points))
        layouts = [{piece: at @ own for piece, own in body.layout.items()} for body, at in (small, large)]
        first, second = min(
            ((a, b) for a in layouts[0] for b in layouts[1]),
            key=lambda pair: np.linalg.norm(layouts[0][pair[0]][:3, 3] - layouts[1][pair[1]][:3, 3]),
        )
        true = layouts[1][second] @ inverse(self.truth[second]) @ self.truth[first] @ inverse(small[0].layout[first])
        points = small[0].sites.solid.points[::10]
        error = displacement(true, small[1], points)
        if error > _WRONG_FOR_ITS_SIZE * np.linalg.norm(points.std(axis=0)):
            return max(error * self.unit, _WRONG)
        return np.nan if _RIGHT <= error * self.unit < _WRONG else error * self.unit
