"""Mends simulated, scan-like breaks of shape families that no network was trained on.

python benchmarks/assembly.py --trays 100

Every third object is thin-walled. Each piece is moved at random. Times are library calls with kernels compiled.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

import remend
from remend.evaluation.placement import placement
from remend.geometry.poses import displacement, inverse, random_pose
from remend.simulate.trays import held_out_tray, kept_tray

TOLERANCE = 0.02  # of the diagonal: wear takes up to 0.016 from each edge
CONFIDENCE_BINS = (0, 0.01, 0.1, 0.5, 0.9, 0.99, 1.01)


def mend(seed, folder):
    """(placed, possible, wrong, seconds), and (confidence, right) for each join made or offered."""
    tray = kept_tray(folder / f"{seed}.npz", partial(held_out_tray, seed))
    rng = np.random.default_rng(seed)
    poses = [random_pose(rng) for _ in tray.scans]
    shapes = [remend.Shape(scan.points, scan.normals).moved(pose) for scan, pose in zip(tray.scans, poses, strict=True)]
    start = time.perf_counter()
    assembly = remend.assemble(shapes)
    seconds = time.perf_counter() - start

    found = {fragment.id: fragment for fragment in assembly.fragments}
    truth = dict(zip(found, inverse(np.array(poses)), strict=True))

    def is_right(first, second, first_from_second):
        true = inverse(truth[first]) @ truth[second]
        errors = (
            displacement(first_from_second, true, found[second].shape.points[::10]),
            displacement(inverse(first_from_second), inverse(true), found[first].shape.points[::10]),
        )
        return min(errors) < TOLERANCE

    def made(first, second):
        return inverse(found[first].transform) @ found[second].transform

    verdicts = [(join.confidence, is_right(*join.between, made(*join.between))) for join in assembly.joins]
    verdicts += [(item.confidence, is_right(*item.between, item.first_from_second)) for item in assembly.candidates]
    return (*placement(assembly, list(truth.values()), tolerance=TOLERANCE), seconds), verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trays", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="seed; 1000 and up are for tuning")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the simulated trays for the next run")
    options = parser.parse_args()
    rows, verdicts = defaultdict(list), []
    with tempfile.TemporaryDirectory() as scratch:
        mend(options.first, options.keep or Path(scratch))
        for seed in range(options.first, options.first + options.trays):
            row, more = mend(seed, options.keep or Path(scratch))
            print("seed {}: placed {} of {}, wrong {}, {:.1f} s".format(seed, *row), flush=True)
            verdicts += more
            for kind in ("thin" if seed % 3 == 0 else "thick", "all"):
                rows[kind].append(row)

    print("\n| Objects | Trays | Placed | Wrong | Median time |\n|---|---|---|---|---|")
    for kind, table in sorted(rows.items()):
        placed, possible, wrong, _ = np.sum(table, axis=0)
        share, median = placed / possible, np.median(table, axis=0)[-1]
        print(
            f"| {kind} | {len(table)} | {placed:.0f} of {possible:.0f} ({share:.1%}) | {wrong:.0f} | {median:.1f} s |"
        )
    print("\n| Confidence | Joins | Right |\n|---|---|---|")
    confidence, right = np.array(verdicts).T
    for low, high in pairwise(CONFIDENCE_BINS):
        inside = (low <= confidence) & (confidence < high)
        print(f"| {low} to {min(high, 1)} | {inside.sum()} | {right[inside].sum():.0f} |")


if __name__ == "__main__":
    main()
