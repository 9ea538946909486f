"""One timing, in a process of its own: `jobs.py NAME WHO`. Without arguments it lists the names.

A job prepares its inputs, and returns the command's arguments and what each program calls.
"""

import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import inputs
import peers

import remend
from remend.io import load_all

ROOM_VOXEL, STONE_VOXEL = 0.05, 0.01
MODULES = {"remend": "remend", "Open3D": "open3d", "KISS-Matcher": "kiss_matcher"}
BRIEF = 1.0  # seconds: quicker calls are repeated, and the median taken
TRAINING_STEPS = 20


def assembling(folder, *, with_peer=False):
    shapes = load_all(folder)
    calls = {"Open3D": partial(peers.open3d_all_pairs, shapes, STONE_VOXEL)} if with_peer else {}
    return f"assemble {folder} -o mended --no-cache", calls | {"remend": partial(remend.assemble, shapes)}


def registering(folder, *, with_peers=False):
    """The peers take minutes on a whole room, whose surface is far larger than one view's."""
    shapes = [remend.load(folder / f"{number}.ply") for number in range(2)]
    calls = {
        "Open3D": partial(peers.open3d_all_pairs, shapes, ROOM_VOXEL),
        "KISS-Matcher": partial(peers.kiss_matched, shapes, ROOM_VOXEL),
    }
    command = f"register {folder}/0.ply {folder}/1.ply -o registered"
    return command, (calls if with_peers else {}) | {"remend": partial(remend.register, *shapes)}


def aligning(folder):
    shapes = load_all(folder)
    calls = {"remend": partial(remend.align, shapes), "Open3D": partial(peers.open3d_all_pairs, shapes, ROOM_VOXEL)}
    return f"align {folder} -o aligned", calls


def describing(folder):
    shape = remend.load(folder / "0.ply")
    calls = {
        "remend": partial(remend.describe, shape),
        "Open3D": partial(peers.open3d_described, shape.points, ROOM_VOXEL),
    }
    return f"describe {shape.file.relative_to(Path.cwd())} -o described.npz", calls


def fracturing(pieces):
    mesh = inputs.stone() / "0.ply"
    return f"fracture {mesh} --pieces {pieces} -o broken", {
        "remend": partial(remend.fracture, remend.load(mesh), pieces)
    }


def loading(folder):
    return "", {
        "remend": partial(remend.load, folder / "0.ply"),
        "Open3D": partial(peers.open3d_read, folder / "0.ply"),
    }


def saving(folder):
    return "", {"remend": partial(remend.assemble(folder).save, "saved")} if "remend" in sys.argv else {}


def exporting(folder):
    if not Path("exported").exists():
        remend.assemble(folder).save("exported", picture=False, report=False)
    return "export exported", {"remend": partial(remend.export, "exported")}


def training():
    """Steps of the costliest network that ships, each on 8 pieces."""

    def train():
        from unittest.mock import patch

        from remend.datasets.breaks import generated_breaks
        from remend.training import rim_finder
        from remend.training.loop import Schedule

        schedule = Schedule(TRAINING_STEPS, optimiser="muon", mixed_precision=True)
        with tempfile.TemporaryDirectory() as folder, patch.object(rim_finder, "export"):
            breaks = generated_breaks(4, "train")
            rim_finder.train_rim_finder(rim_finder.RimFinder(), breaks, Path("patterns"), schedule, Path(folder))

    return "", {"remend": train} if find_spec("torch") else {}


JOBS = {
    "assemble, small: 6 pieces, 100,000 points": lambda: assembling(inputs.tray(6, 100_000), with_peer=True),
    "assemble: 6 pieces, 1 million points": lambda: assembling(inputs.tray(6, 1_000_000)),
    "assemble: 6 pieces, 10 million points": lambda: assembling(inputs.tray(6, 10_000_000)),
    "assemble, small and sparse: 8 pieces of 1,000 points": lambda: assembling(inputs.sparse_tray(8)),
    "assemble, large: 80 pieces, 1 million points": lambda: assembling(inputs.tray(80, 1_000_000)),
    "register, small: two views of a room": lambda: registering(inputs.survey(), with_peers=True),
    "register: 500,000 points each": lambda: registering(inputs.dense_pair(500_000)),
    "register, large: 5 million points each": lambda: registering(inputs.dense_pair(5_000_000)),
    "align, small: views of a room": lambda: aligning(inputs.survey()),
    "describe, small: a view of a room": lambda: describing(inputs.survey()),
    "describe: 5 million points": lambda: describing(inputs.dense_pair(5_000_000)),
    "fracture, small: 8 pieces": lambda: fracturing(8),
    "fracture: 100 pieces": lambda: fracturing(100),
    "load: 5 million points": lambda: loading(inputs.dense_pair(5_000_000)),
    "save, with picture and report: 80 pieces": lambda: saving(inputs.tray(80, 1_000_000)),
    "export, small: 6 pieces": lambda: exporting(inputs.tray(6, 100_000)),
    f"train: {TRAINING_STEPS} steps of the rim finder": training,
}


def timed(call):
    call()
    times = []
    while sum(times) < BRIEF:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return f"{sorted(times)[len(times) // 2]:.3g} s"


def main(name=None, who=None):
    if name is None:
        return ";".join(JOBS)
    if who != "prepare" and not find_spec(MODULES[who]):
        return ""
    command, calls = JOBS[name]()
    return command if who == "prepare" else timed(calls[who]) if who in calls else ""


print(main(*sys.argv[1:]))
