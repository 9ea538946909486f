"""Mends simulated, scan-like breaks of shape families that no network was trained on.

python benchmarks/assembly.py               100 objects, one to a tray; every third is thin-walled
python benchmarks/assembly.py --mix 1000    one tray of as many of those objects as make 1,000 pieces
python benchmarks/assembly.py --unbroken    100 trays of six whole objects, of which none should be joined

Each piece is moved at random. Times are library calls with kernels compiled.
"""

import argparse
import resource
import tempfile
import time
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

import remend
from remend.evaluation.placement import Placed, placement
from remend.geometry.poses import displacement, inverse, random_pose
from remend.geometry.sampling import sample_mesh
from remend.simulate.shapes import HELD_OUT_THICK, HELD_OUT_THIN
from remend.simulate.solids import mesh_of
from remend.simulate.trays import generated_solid, held_out_tray, kept_tray

TOLERANCE = 0.02  # of the diagonal, which is 1: wear rounds edges to a radius of up to as much
CONFIDENCE_BINS = (0, 0.25, 0.5, 0.75, 0.9, 0.99, 1.01)
WHOLE_OBJECTS, WHOLE_POINTS, WHOLE_NOISE = 6, 15_000, 3e-4


class Piece(NamedTuple):
    shape: remend.Shape
    object_from_piece: np.ndarray
    seed: int


class Run(NamedTuple):
    score: Placed
    seconds: float
    verdicts: list[tuple[float, bool]]  # for each join made or offered: its confidence, and whether it is right


def scattered(seed, folder):
    rng, scans = np.random.default_rng(seed), kept_tray(folder / f"{seed}.npz", partial(held_out_tray, seed)).scans
    poses = [random_pose(rng) for _ in scans]
    return [
        Piece(remend.Shape(scan.points, scan.normals).moved(pose), inverse(pose), seed)
        for scan, pose in zip(scans, poses, strict=True)
    ]


def unbroken(seed):
    rng = np.random.default_rng([4, seed])
    for _ in range(WHOLE_OBJECTS):
        _, solid = generated_solid(HELD_OUT_THIN, HELD_OUT_THICK, rng.random() < 0.5, rng)
        points, normals, _ = sample_mesh(*mesh_of(solid)[:2], WHOLE_POINTS, rng)
        yield remend.Shape(points + rng.normal(0, WHOLE_NOISE, points.shape), normals).moved(random_pose(rng))


def mend(pieces):
    shapes, truth, seeds = zip(*pieces, strict=True)
    start = time.perf_counter()
    assembly = remend.assemble(shapes)
    seconds = time.perf_counter() - start

    given = {fragment.id: piece for fragment, piece in zip(assembly.fragments, pieces, strict=True)}
    found = {fragment.id: fragment.transform for fragment in assembly.fragments}
    offers = [(join, inverse(found[join.between[0]]) @ found[join.between[1]]) for join in assembly.joins]
    offers += [(candidate, candidate.first_from_second) for candidate in assembly.candidates]
    verdicts = [(join.confidence, is_right(*map(given.get, join.between), pose)) for join, pose in offers]
    return Run(placement(assembly, truth, objects=seeds, tolerance=TOLERANCE), seconds, verdicts)


def is_right(first, second, first_from_second):
    """Whether the smaller of two pieces is in place against the larger."""
    if len(second.shape.points) > len(first.shape.points):
        return is_right(second, first, inverse(first_from_second))
    true = inverse(first.object_from_piece) @ second.object_from_piece
    return first.seed == second.seed and displacement(first_from_second, true, second.shape.points[::10]) < TOLERANCE


def show(kinds):
    print("\n| Objects | Trays | Placed | Wrong | Median time |\n|---|---|---|---|---|")
    for kind, runs in kinds.items():
        placed, possible, wrong = np.sum([run.score for run in runs], axis=0)
        seconds = np.median([run.seconds for run in runs])
        print(
            f"| {kind} | {len(runs)} | {placed} of {possible} ({placed / possible:.1%}) | {wrong} | {seconds:.1f} s |"
        )
    print("\n| Confidence | Joins | Right |\n|---|---|---|")
    confidence, right = np.array([verdict for run in kinds["all"] for verdict in run.verdicts]).T
    for low, high in pairwise(CONFIDENCE_BINS):
        inside = (low <= confidence) & (confidence < high)
        print(f"| {low} to {min(high, 1)} | {inside.sum()} | {right[inside].sum():.0f} |")
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trays", type=int, default=100)
    parser.add_argument("--mix", type=int, metavar="PIECES")
    parser.add_argument("--unbroken", action="store_true")
    parser.add_argument("--first", type=int, default=0, help="seed; 1000 and up are for tuning")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the simulated objects for the next run")
    options = parser.parse_args()
    if options.unbroken:
        seeds = range(options.first, options.first + options.trays)
        joined = [seed for seed in seeds if remend.assemble(list(unbroken(seed))).joins]
        print(f"Trays with a join: {len(joined)} of {options.trays}", *joined)
        return
    with tempfile.TemporaryDirectory() as scratch:
        pieces_of = partial(scattered, folder=options.keep or Path(scratch))
        mend(pieces_of(options.first))
        if options.mix:
            pieces, seeds = [], count(options.first)
            while len(pieces) < options.mix:
                pieces += pieces_of(next(seeds))
            show({"all": [mend(pieces[: options.mix])]})
            return
        runs = {}
        for seed in range(options.first, options.first + options.trays):
            runs[seed] = mend(pieces_of(seed))
            print(f"seed {seed}: {runs[seed].score}, {runs[seed].seconds:.1f} s", flush=True)
        show({"all": list(runs.values()), "thin": [run for seed, run in runs.items() if seed % 3 == 0]})


if __name__ == "__main__":
    main()
