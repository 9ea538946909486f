"""The PHFormer paper's experiments, and the experiment on its data loader's leaks, at a size that a processor allows.

    python benchmarks/phformer_experiments.py runs/experiments [--steps 700] [--only G leak-both]

Every run has the reduced network, the same steps and batches, and is scored on breaks of shape families that it never
saw. Finished runs are kept, and a stopped one resumes.
"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from remend.datasets.breaks import generated_breaks
from remend.datasets.patterns import Scattered, scattered
from remend.evaluation.assemblies import Scores, scores_of
from remend.geometry.poses import rigid
from remend.io import load_all
from remend.phformer.published import guess_as_given
from remend.simulate import shapes
from remend.training.loop import Schedule
from remend.training.phformer import starting_network, train_phformer

JITTER = 0.05
VESSELS = {family.__name__ for family in shapes.TRAINING_THIN + shapes.HELD_OUT_THIN}
SOLIDS = {family.__name__ for family in shapes.TRAINING_THICK + shapes.HELD_OUT_THICK}
MEMORISED = 20


class Run(NamedTuple):
    variant: str = "G"
    leaks: str = ""
    seed: int = 0
    learns_from: set[str] | None = None  # families; None is all
    scored_on: set[str] | None = None
    start: str | None = None  # the run to fine-tune
    memorises: bool = False


RUNS = {
    "G": Run(),
    "leak-both": Run(leaks="AB"),
    "leak-jitter": Run(leaks="A"),
    "leak-order": Run(leaks="B"),
    "G-again": Run(seed=1),
    **{variant: Run(variant) for variant in "ABCDEF"},
    "vessels": Run(learns_from=VESSELS, scored_on=SOLIDS),
    "solids": Run(learns_from=SOLIDS, scored_on=SOLIDS),
    "fine-tuned": Run(learns_from=SOLIDS, scored_on=SOLIDS, start="vessels"),
    "memorising": Run(memorises=True),
}


def leaking(leaks, pattern, rng):
    """The released loader. Leak A shifts each piece one way before turning it; leak B sorts points by assembled x."""
    points, poses = scattered(pattern, rng)
    points = points @ poses[:, :3, :3].mT
    if "B" in leaks:
        points = np.take_along_axis(points, np.argsort(points[:, :, :1], axis=1), axis=1)
    jitter = rng.uniform(0, JITTER * ("A" in leaks), (len(points), 3))
    rotations = Rotation.random(len(points), rng=rng).as_matrix()
    poses = np.array(list(map(rigid, rotations, poses[:, :3, 3] + jitter, strict=True)))
    return Scattered((points - jitter[:, None]) @ rotations, poses)


def frozen(pattern, _):
    return scattered(pattern, np.random.default_rng(pattern.areas.view(np.uint32)))


def ranking_quality(chances, adjacency):
    """The area under the ROC curve over one object's pairs, or NaN if they all touch."""
    pairs = np.triu(np.ones(adjacency.shape, bool), 1)
    margins = chances[pairs & adjacency][:, None] - chances[pairs & ~adjacency]
    return (np.sign(margins).mean() + 1) / 2 if margins.size else np.nan


def measured(weights, entries, kept, scatter):
    """The measures without an anchor, as in the paper; and how well adjacency is ranked, by the head and by size."""
    rows, rankings = [], []
    for number, entry in enumerate(entries):
        pattern = entry.kept_in(kept)
        points, truth = scatter(pattern, np.random.default_rng(number))
        guess = guess_as_given(points, weights)
        rows.append(scores_of(points, guess.poses, truth, None, 0))
        by_size = np.outer(pattern.areas, pattern.areas)
        rankings.append([ranking_quality(chances, pattern.adjacency) for chances in (guess.adjacency, by_size)])
    ranked = dict(zip(("by_head", "by_size"), np.nanmean(rankings, axis=0), strict=True))
    return Scores(*np.mean(rows, axis=0))._asdict() | ranked


def read_off(entries, kept):
    """The rotation error without any learning: the order of the points gives x, and the jitter gives the rest."""
    rows, expected = [], np.array([[1, 0, 0], [-1, -1, -1]])
    for number, entry in enumerate(entries):
        points, truth = leaking("AB", entry.kept_in(kept), np.random.default_rng(number))
        poses = []
        for piece in points:
            ascending = np.linalg.lstsq(np.c_[piece, np.ones(len(piece))], np.arange(len(piece)))[0][:3]
            poses.append(
                rigid(Rotation.align_vectors(expected, [ascending, piece.mean(axis=0)], [np.inf, 1])[0].as_matrix())
            )
        rows.append(scores_of(points, np.array(poses), truth, None, 0).rotation_rmse_deg)
    return np.mean(rows)


def result_of(name, training, testing, options):
    run, folder, kept = RUNS[name], options.out / name, options.patterns
    if not (folder / "result.json").exists():
        training, testing = (
            [entry for entry in entries if families is None or entry.kept_in(kept).category in families]
            for entries, families in ((training, run.learns_from), (testing, run.scored_on))
        )
        scatter = partial(leaking, run.leaks)
        if run.memorises:
            training, testing, scatter = training[:MEMORISED], training[:MEMORISED], frozen
        start = run.start and options.out / run.start / "phformer.safetensors"
        network = starting_network(start, run.variant, reduced=True, seed=run.seed)
        schedule = Schedule(options.steps, 3e-3, optimiser="muon", mixed_precision=True, seed=run.seed)
        train_phformer(
            network, training, kept, schedule, folder, batch=8, warm_up=options.steps * 3 // 4, scatter=scatter
        )
        (folder / "result.json").write_text(json.dumps(measured(folder / "phformer.onnx", testing, kept, scatter)))
    return json.loads((folder / "result.json").read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--steps", type=int, default=700)
    parser.add_argument("--breaks", type=int, default=3200, help="to train on")
    parser.add_argument("--tests", type=int, default=300)
    parser.add_argument("--meshes", type=Path, help="watertight meshes to break, besides the generated shapes")
    parser.add_argument("--patterns", type=Path, help="where breaks are kept")
    parser.add_argument("--shipped", action="store_true", help="only measure the shipped network")
    options = parser.parse_args()
    options.patterns = options.patterns or options.out / "patterns"
    training = generated_breaks(options.breaks, "train", meshes=load_all(options.meshes) if options.meshes else [])
    testing = generated_breaks(options.tests, "val")
    print(f"Both leaks, read off in closed form: rotation_rmse_deg {read_off(testing, options.patterns):.3g}")
    for name in ["shipped"] if options.shipped else options.only:
        if options.shipped:
            result = measured(None, testing, options.patterns, scattered)
        else:
            result = result_of(name, training, testing, options)
        print(f"{name:12}", *(f"{key} {value:.3g}" for key, value in result.items() if key != "seconds"), flush=True)


if __name__ == "__main__":
    main()
