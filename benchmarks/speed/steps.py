"""A few steps of training, on generated data that is kept in the working folder, and without the export."""

import tempfile
from pathlib import Path
from unittest.mock import patch

COUNT = 20
KEPT = Path("training")


def fast_dip(schedule, folder):
    from remend.training import dip_fast
    from remend.training.scan_pairs import prepared_pairs

    with patch.object(dip_fast, "export"):
        dip_fast.train_fast_dip(prepared_pairs([], range(2), None, KEPT), schedule, folder)


def phformer(schedule, folder):
    from remend.datasets.breaks import generated_breaks
    from remend.training import phformer

    with patch.object(phformer, "export"):
        phformer.train_phformer(phformer.PHFormer(), generated_breaks(4, "train"), KEPT, schedule, folder, batch=2)


def rim_finder(schedule, folder):
    from remend.datasets.breaks import generated_breaks
    from remend.training import rim_finder

    with patch.object(rim_finder, "export"):
        rim_finder.train_rim_finder(
            rim_finder.RimFinder(), generated_breaks(4, "train"), KEPT, schedule, folder, batch=4
        )


NETWORKS = {
    "the fast DIP, a pair of scans each": fast_dip,
    "PHFormer, 2 objects each": phformer,
    "the rim finder, 8 pieces each": rim_finder,
}


def train(name):
    from remend.training.loop import Schedule

    with tempfile.TemporaryDirectory() as folder:
        NETWORKS[name](Schedule(COUNT, optimiser="muon"), Path(folder))
