"""What the fast DIP's departures from the poster are worth: short runs that each undo one.

python benchmarks/registration_departures.py SCENES/ 3DMatch_test/

SCENES is the folder of prepared scenes that `remend train dip --scenes` leaves.
"""

import argparse
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from safetensors.torch import save_file

from remend.datasets.benchmark import benchmark_scenes
from remend.descriptors import stencils
from remend.evaluation.descriptors import Protocol, evaluate, overall
from remend.training import dip_fast
from remend.training.dip_published import NEGATIVE_MARGIN, POSITIVE_MARGIN
from remend.training.loop import Schedule
from remend.training.scan_pairs import ScanPairs

SCHEDULE = Schedule(250, 5e-3, 3e-2, "muon", mixed_precision=True)
PROTOCOL = Protocol(pairs=20)
shipped_loss, shipped_stencil = dip_fast.matching_loss, stencils._stencil


def hardest_contrastive(anchors, partners, rivals, near, quality):
    """ρ is still taught by the shipped loss."""
    nearest = (2 - 2 * (anchors @ rivals.T).float().masked_fill(near, -1).amax(1)).clamp(min=1e-4).sqrt()
    pull, push = (anchors - partners).norm(dim=1) - POSITIVE_MARGIN, NEGATIVE_MARGIN - nearest
    knowing = shipped_loss(anchors.detach(), partners.detach(), rivals.detach(), near, quality)
    return pull.relu().square().mean() + push.relu().square().mean() + knowing / 10


def without_directions(*arguments):
    """Plain pooling, which is blind to where around the normal a neighbour lies."""
    stencil = shipped_stencil(*arguments)
    stencil.moments[:, 2:] = 0
    return stencil


VARIANTS: dict[str, AbstractContextManager] = {
    "as shipped": nullcontext(),
    "hardest-contrastive loss": patch.object(dip_fast, "matching_loss", hardest_contrastive),
    "anchors spread evenly": patch.object(dip_fast, "bend", lambda arrays: np.ones(len(arrays[0]))),
    "no directions about the normal": patch.object(stencils, "_stencil", without_directions),
}


def save_weights(network: torch.nn.Module, _example, _axes, folder: Path, name: str) -> None:
    save_file(network.state_dict(), folder / f"{name}.safetensors")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("benchmark", type=Path)
    arguments = parser.parse_args()
    pairs, scenes = ScanPairs([], sorted(arguments.scenes.glob("*.npz"))), benchmark_scenes(arguments.benchmark)
    for name, variant in VARIANTS.items():
        with variant, patch.object(dip_fast, "export", save_weights), tempfile.TemporaryDirectory() as folder:
            dip_fast.train_fast_dip(pairs, SCHEDULE, Path(folder))
            weights = Path(folder, "dip_fast.safetensors")
            score = overall([evaluate(scene, "fast", PROTOCOL, weights=weights) for scene in scenes])
        print(f"{name:32} FMR {score.matching_recall:.3f}  inlier ratio {score.inlier_ratio:.3f}", flush=True)
