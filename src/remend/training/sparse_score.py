"""Trains the score of sparse joins on the poses that joining itself meets, while a teacher steers it."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from remend.geometry.poses import inverse, rescaled
from remend.inference.network import Network
from remend.jobs.cache import kept_arrays
from remend.jobs.progress import track
from remend.networks.sparse_score import SparseScore
from remend.phformer.groups import Group, group_of_one
from remend.phformer.joining import Effort, Joiner, apart
from remend.phformer.outlines import normalised_tray
from remend.phformer.proxies import matches_of
from remend.phformer.verifying import NAME, Measures, measures_of
from remend.training.export import export
from remend.training.feeding import made_ahead
from remend.training.loop import Schedule, train
from remend.training.outlined import Outlined, as_found

_EFFORT = Effort(seeds=60, fitted=20)
_MOST_PIECES = 12
_RIGHT, _WRONG = 0.12, 0.2  # of the source's radius; poses in between teach nothing
_CONTESTS = 5  # kept from one tray, with a right pose and without
_CONTESTS_IN_A_STEP = 16
_JITTER = 0.1  # of the setting, which must not single out a training object
_IMPOSSIBLE = -1e4


class _Teacher:
    """A judge that knows the answer, and notes each contest between the poses of two groups."""

    def __init__(self, tray: Outlined, object_from_piece: np.ndarray) -> None:
        self.tray, self.truth = tray, object_from_piece
        self.contests: list[tuple[Group, Group, np.ndarray, np.ndarray]] = []

    def __call__(self, source: Group, target: Group, poses: np.ndarray) -> np.ndarray:
        own, other = min(source.layout), min(target.layout)
        true = target.layout[other] @ inverse(self.truth[other]) @ self.truth[own] @ inverse(source.layout[own])
        errors = apart(source, np.r_[true[None], poses])[0, 1:]
        errors += self.tray.objects[own] != self.tray.objects[other]
        clear = (errors < _RIGHT) | (errors > _WRONG)
        if clear.any():
            self.contests.append((source, target, poses[clear], errors[clear] < _RIGHT))
        return 100 * (_RIGHT - errors)


def train_sparse_score(
    network: SparseScore,
    outlined: Callable[[int], Outlined],
    numbers: range,
    matcher: Network,
    schedule: Schedule,
    folder: Path,
) -> None:
    """Join the breaks of these `numbers`, train, and export to `folder`."""
    record = partial(_kept_contests, outlined, matcher, folder / "contests")
    recording = made_ahead(lambda number: len(record(number)), numbers, torch.device(schedule.device))
    contests = []
    for number, _ in enumerate(track(recording, "Joining", len(numbers)), numbers.start):
        contests += record(number)  # from the file, which another process may have written

    def draw(_: int, rng: np.random.Generator) -> tuple:
        drawn = [contests[k] for k in rng.integers(len(contests), size=_CONTESTS_IN_A_STEP)]
        return list(map(np.concatenate, zip(*drawn, strict=True))), [len(contest[0]) for contest in drawn]

    def loss_of(columns: list[Tensor], sizes: list[int]) -> Tensor:
        sites, shares, setting, right = (column.float() for column in columns)
        opinions = network.opinions(sites, shares, setting + _JITTER * torch.randn_like(setting))
        return contest_loss(opinions, right, sizes)

    train(network, draw, loss_of, schedule, folder / NAME)
    example = [torch.as_tensor(array[[0, 0]]).float() for array in contests[0][:-1]]
    export(network, example, [{0: "poses"}] * len(example), folder, NAME)


def contest_loss(opinions: Tensor, right: Tensor, sizes: list[int]) -> Tensor:
    """The poses of a contest compete with each other, and with "none", whose log-odds are zero.

    Each pose is also judged alone, so that odds can be compared between contests.
    """
    contest = torch.repeat_interleave(torch.tensor(sizes))
    members = (contest == torch.arange(len(sizes))[:, None])[..., None]
    winners = members & (right > 0)[:, None]
    everything = torch.logaddexp(opinions.where(members, _IMPOSSIBLE).logsumexp(dim=1), torch.zeros(()))
    wanted = opinions.where(winners, _IMPOSSIBLE).logsumexp(dim=1).where(winners.any(dim=1), 0)
    alone = functional.binary_cross_entropy_with_logits(opinions, right[:, None].expand_as(opinions))
    return (everything - wanted).mean() + alone


def _recorded(outlined: Callable[[int], Outlined], number: int, matcher: Network) -> dict[str, np.ndarray]:
    rng = np.random.default_rng([number, 1])
    tray = as_found(outlined(number), outlined(number + 1), rng, _MOST_PIECES)
    outlines, shifts, unit = normalised_tray(tray.outlines)
    chances, teacher = matches_of(outlines, matcher).chances, _Teacher(tray, inverse(rescaled(shifts, 1 / unit)))
    pieces = [group_of_one(piece, outline) for piece, outline in enumerate(outlines)]
    list(takewhile(lambda join: join[0].log_odds > 0, Joiner(pieces, chances, teacher, _EFFORT).joins()))

    contests = sorted(teacher.contests, key=lambda contest: [sorted(group.layout) for group in contest[:2]])
    contests = [contests[k] for k in rng.permutation(len(contests))]
    won = [contest for contest in contests if contest[-1].any()]
    lost = sorted((contest for contest in contests if not contest[-1].any()), key=lambda contest: -len(contest[-1]))
    rows = [
        (*measures_of(source.exposed, target.exposed, poses, chances), right)
        for source, target, poses, right in won[:_CONTESTS] + lost[:_CONTESTS]
    ]
    columns = zip((*Measures._fields, "right"), zip(*rows, strict=True), strict=False)
    return {name: np.concatenate(column).astype(np.float16) for name, column in columns} | {
        "sizes": np.array([len(row[0]) for row in rows], int)
    }


def _kept_contests(
    outlined: Callable[[int], Outlined], matcher: Network, folder: Path, number: int
) -> list[tuple[np.ndarray, ...]]:
    file = kept_arrays(folder / f"{number}.npz", partial(_recorded, outlined, number, matcher))
    ends = np.cumsum(file["sizes"])
    return [
        tuple(file[name][end - size : end] for name in (*Measures._fields, "right"))
        for size, end in zip(file["sizes"], ends, strict=True)
    ]
