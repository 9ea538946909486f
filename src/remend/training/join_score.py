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
from remend.simulate.trays import shattered_tray, unbroken_scans
from remend.training.export import export
from remend.training.loop import Schedule, train
from remend.training.teacher import Teacher
from remend.training.trays import as_handed_over, tray_and_shapes

_DRAFT_TRAYS = 40  # that the draft screen learns from
_LOSING_PIECES, _LEFT = 0.5, (0.4, 0.9)  # of the objects, and of their pieces
_PAINTED = 0.25  # of the objects
_MIXED = 0.25  # of the trays also hold pieces of another object
_UNBROKEN_EVERY, _UNBROKEN = 5, 6  # trays, and the objects on one: a lip or a foot can pass for a fracture
_SHATTERED_EVERY = 25  # trays: without them, only unbroken objects are large, and size alone would tell against a join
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
        shapes, objects = _found_together(folder, seed, meshes, rng)
        teacher = Teacher(shapes, objects, screen, rng)
        search(Tray(teacher.pieces, teacher))
        return {name: np.concatenate(rows) for name, rows in teacher.lessons.items() if rows}

    return kept_arrays(folder / "candidates" / f"{seed}.npz", recorded)


def _found_together(
    folder: Path, seed: int, meshes: Sequence[Shape], rng: np.random.Generator
) -> tuple[list[Shape], list[int]]:
    """(the scans on one tray, the object that each is from). Most trays hold one broken object and nothing else."""
    if seed % _UNBROKEN_EVERY == _UNBROKEN_EVERY - 1:
        return as_handed_over(unbroken_scans(_UNBROKEN, meshes, rng), rng), list(range(_UNBROKEN))
    if seed % _SHATTERED_EVERY == _SHATTERED_EVERY // 2:
        shapes = as_handed_over(shattered_tray(meshes, rng).scans, rng)
        return shapes, [0] * len(shapes)
    shapes = _pieces_found(folder, seed, meshes, rng)
    strays = _pieces_found(folder, int(rng.integers(seed)), meshes, rng) if seed and rng.random() < _MIXED else []
    return shapes + strays, [0] * len(shapes) + [1] * len(strays)


def _pieces_found(folder: Path, seed: int, meshes: Sequence[Shape], rng: np.random.Generator) -> list[Shape]:
    tray, shapes = tray_and_shapes(folder, seed, meshes, rng)
    if rng.random() < _PAINTED:
        shapes = [replace(shape, colors=colors) for shape, colors in zip(shapes, painted(tray.scans, rng), strict=True)]
    kept = max(2, round(len(shapes) * (rng.uniform(*_LEFT) if rng.random() < _LOSING_PIECES else 1)))
    return [shapes[k] for k in rng.permutation(len(shapes))[:kept]]


def _fit(name: str, lessons: Sequence[dict[str, np.ndarray]], schedule: Schedule, folder: Path) -> None:
    rows = torch.as_tensor(np.concatenate([lesson[name] for lesson in lessons if name in lesson]))
    rows = rows[rows.isfinite().all(dim=1)]
    features, right = rows[:, :-1], rows[:, -1]
    torch.manual_seed(schedule.seed)
    network = JoinScoreNet(features.shape[1], MEMBERS[name])
    network.standardise_to(features)
    inputs = network.standardised(features)

    def draw(_: int, rng: np.random.Generator) -> tuple:
        chosen = rng.integers(len(inputs), size=_BATCH)
        return inputs[chosen], right[chosen]

    def loss_of(batch: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        opinions = network.opinions(batch + _JITTER * torch.randn_like(batch))
        return functional.binary_cross_entropy_with_logits(opinions, labels[:, None].expand_as(opinions))

    train(network, draw, loss_of, schedule, folder / name)
    export(network, [features[:5]], [{0: "joins"}], folder, name)
