"""Trains the screen and the score on the candidates that the search meets while it mends simulated breaks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from remend.assembly.join_score import MEMBERS, SCORE, SCREEN
from remend.assembly.search import search
from remend.assembly.tray import Tray
from remend.geometry.shape import Shape
from remend.jobs.cache import kept_arrays
from remend.jobs.progress import track
from remend.networks.join_score import JoinScoreNet
from remend.simulate.paint import painted
from remend.training.export import export
from remend.training.loop import Schedule, train
from remend.training.teacher import Teacher
from remend.training.trays import tray_and_shapes

_DRAFT_TRAYS = 40
_LOSING_PIECES = 0.5  # of trays
_PAINTED = 0.25
_BATCH = 512
_JITTER = 0.15  # standard deviations: real scans differ a little from simulated ones in every measurement


def train_join_score(folder: Path, meshes: Sequence[Shape], *, trays: int, schedule: Schedule) -> None:
    """Collect candidates, train and export in `folder`. A stopped run resumes.

    The score must learn from the wrong joins that pass a screen, so a draft screen is fitted to the first few trays.
    """
    first = min(_DRAFT_TRAYS, (trays + 1) // 2)
    lessons = [_lessons(folder, seed, meshes, None) for seed in track(range(first), "Mending", first)]
    _fit(SCREEN, lessons, replace(schedule, steps=schedule.steps // 4 + 1), folder / "draft")
    draft = folder / "draft" / f"{SCREEN}.onnx"
    lessons += [_lessons(folder, seed, meshes, draft) for seed in track(range(first, trays), "Mending", trays - first)]
    for name in (SCREEN, SCORE):
        _fit(name, lessons, schedule, folder)


def _lessons(folder: Path, seed: int, meshes: Sequence[Shape], screen: Path | None) -> dict[str, np.ndarray]:
    """What the teacher recorded on one tray, which is kept under `folder`."""

    def recorded() -> dict[str, np.ndarray]:
        rng = np.random.default_rng([seed, 1])
        tray, shapes = tray_and_shapes(folder, seed, meshes, rng)
        if rng.random() < _PAINTED:
            shapes = [
                replace(shape, colors=colors) for shape, colors in zip(shapes, painted(tray.scans, rng), strict=True)
            ]
        kept = max(2, round(len(shapes) * (rng.uniform(0.4, 0.9) if rng.random() < _LOSING_PIECES else 1)))
        teacher = Teacher([shapes[k] for k in rng.permutation(len(shapes))[:kept]], screen, rng)
        search(Tray(teacher.pieces, teacher))
        return {name: np.concatenate(rows) for name, rows in teacher.lessons.items() if rows}

    return kept_arrays(folder / "candidates" / f"{seed}.npz", recorded)


def _fit(name: str, lessons: Sequence[dict[str, np.ndarray]], schedule: Schedule, folder: Path) -> None:
    rows = torch.as_tensor(np.concatenate([lesson[name] for lesson in lessons if name in lesson]))
    rows = rows[rows.isfinite().all(dim=1)]
    features, right = rows[:, :-1], rows[:, -1]
    torch.manual_seed(schedule.seed)
    network = JoinScoreNet(features.shape[1], MEMBERS[name])
    network.standardise_to(features)
    inputs = network.standardised(features)

    def loss_of_step(_: int, rng: np.random.Generator) -> torch.Tensor:
        chosen = rng.integers(len(inputs), size=_BATCH)
        batch, labels = (tensor[chosen].to(schedule.device) for tensor in (inputs, right))
        opinions = network.opinions(batch + _JITTER * torch.randn_like(batch))
        return functional.binary_cross_entropy_with_logits(opinions, labels[:, None].expand_as(opinions))

    train(network, loss_of_step, schedule, folder / name)
    export(network, [features[:5]], [{0: "joins"}], folder, name)
