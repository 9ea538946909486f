"""Breaking Bad's measures of an assembly, as the PHFormer paper reports them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from remend.assembly.pipeline import Method, assemble
from remend.datasets.patterns import Entry, scattered
from remend.geometry.neighbours import tree_of
from remend.geometry.poses import displacement, inverse, moved
from remend.jobs.progress import track
from remend.phformer.published import published_guess

type Assembler = Callable[[np.ndarray], np.ndarray]  # (p, n, 3) points → (p, 4, 4) object_from_piece

_CHAMFER_LIMIT = 0.01  # squared, so it allows a gap of about 7% of the object's length
_STRICT_LIMIT = 0.01  # of the diagonal
_COUNT_BANDS = ((2, 2), (3, 5), (6, 10), (11, 20))


class Scores(NamedTuple):
    """Means over an object's pieces, and then over objects. Lengths are in the object's longest side."""

    rotation_rmse_deg: float
    rotation_mae_deg: float
    geodesic_deg: float
    translation_rmse: float
    translation_mae: float
    chamfer: float
    part_accuracy: float
    strict_accuracy: float  # the share of pieces whose points lie, on average, within 1% of the diagonal
    seconds: float


class Trial(NamedTuple):
    category: str
    pieces: int
    scores: Scores


class Row(NamedTuple):
    name: str
    objects: int
    scores: Scores


def assembler_for(method: Method, *, anchored: bool, weights: Path | None = None, device: str = "cpu") -> Assembler:
    """Without an anchor, the poses are the published network's own, in the frame that it was trained to give."""

    def by_library(points: np.ndarray) -> np.ndarray:
        assembly = assemble(list(points), method=method, best_guess=method == "default", weights=weights, device=device)
        return np.array([fragment.transform for fragment in assembly.fragments])

    return by_library if anchored else lambda points: published_guess(list(points), weights, device).poses


def some_entries(entries: Sequence[Entry], most: int | None, seed: int) -> list[Entry]:
    return [entries[k] for k in np.sort(np.random.default_rng(seed).permutation(len(entries))[:most])]


def trials(
    entries: Sequence[Entry], assembler: Assembler, *, anchored: bool, kept: Path | None = None, seed: int = 0
) -> list[Trial]:
    """Scatter and assemble each pattern. If `anchored`, they are aligned on the largest piece, which is not scored."""
    assembler(scattered(entries[0].kept_in(kept), np.random.default_rng(seed)).points)  # loading is not timed
    results = []
    for number, entry in enumerate(track(entries, "Assembling", len(entries))):
        pattern, rng = entry.kept_in(kept), np.random.default_rng([seed, number])
        order = rng.permutation(len(pattern.areas))
        points, truth = (array[order] for array in scattered(pattern, rng))
        started = perf_counter()
        poses = assembler(points)
        seconds, anchor = perf_counter() - started, int(pattern.areas[order].argmax()) if anchored else None
        results.append(Trial(pattern.category, len(points), scores_of(points, poses, truth, anchor, seconds)))
    return results


def scores_of(points: np.ndarray, poses: np.ndarray, truth: np.ndarray, anchor: int | None, seconds: float) -> Scores:
    if anchor is not None:
        poses = truth[anchor] @ inverse(poses[anchor]) @ poses
    scored = [piece for piece in range(len(points)) if piece != anchor]
    placed, true = (np.array(list(map(moved, each, points, strict=True))) for each in (poses, truth))
    turns, true_turns = (Rotation.from_matrix(each[scored, :3, :3]) for each in (poses, truth))
    angles = np.abs(turns.as_euler("xyz", degrees=True) - true_turns.as_euler("xyz", degrees=True))
    angles, shifts = np.minimum(angles, 360 - angles), np.abs(poses - truth)[scored, :3, 3]
    strict = _STRICT_LIMIT * np.linalg.norm(np.ptp(true, axis=(0, 1)))
    return Scores(
        rotation_rmse_deg=np.sqrt(np.square(angles).mean(axis=1)).mean(),
        rotation_mae_deg=angles.mean(),
        geodesic_deg=np.degrees((turns * true_turns.inv()).magnitude()).mean(),
        translation_rmse=np.sqrt(np.square(shifts).mean(axis=1)).mean(),
        translation_mae=shifts.mean(),
        chamfer=_chamfer(placed.reshape(-1, 3), true.reshape(-1, 3)),
        part_accuracy=float(np.mean([_chamfer(placed[k], true[k]) < _CHAMFER_LIMIT for k in scored])),
        strict_accuracy=float(np.mean([displacement(poses[k], truth[k], points[k]) < strict for k in scored])),
        seconds=seconds,
    )


def table_of(results: Sequence[Trial]) -> list[Row]:
    """By category, by piece count, the unweighted mean of the categories as in the paper's Table 1, and all objects."""
    by_category = defaultdict(list)
    for trial in results:
        by_category[trial.category].append(trial)
    categories = [_row(name, by_category[name]) for name in sorted(by_category)]
    bands = {
        f"{least} to {most} pieces".removeprefix(f"{most} to "): [
            each for each in results if least <= each.pieces <= most
        ]
        for least, most in _COUNT_BANDS
    }
    counts = [_row(name, members) for name, members in bands.items() if members]
    balanced = _row("mean of categories", categories)._replace(objects=len(results))
    return [*categories, *counts, balanced, _row("all", results)]


def _row(name: str, members: Sequence[Trial | Row]) -> Row:
    return Row(name, len(members), Scores(*np.mean([member.scores for member in members], axis=0).tolist()))


def _chamfer(first: np.ndarray, second: np.ndarray) -> float:
    return sum(float(np.square(tree_of(a).query(b)[0]).mean()) for a, b in ((first, second), (second, first)))
