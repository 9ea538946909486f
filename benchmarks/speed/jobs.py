"""One timing, in a process of its own: `jobs.py NAME WHO`. Without arguments it lists the names.

A job prepares its inputs, and returns the command's arguments and what each program calls.
"""

import os
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import inputs
import peers
import steps
from timing import seconds_of, timed

import remend
from remend.assembly.attention import attention_picture
from remend.io import load_all

ROOM_VOXEL, STONE_VOXEL = 0.05, 0.01
PRESENT = {"remend": True, "Open3D": find_spec("open3d"), "KISS-Matcher": "KISS_PYTHON" in os.environ}


def assembling(folder, *, with_peer=False):
    shapes = load_all(folder)
    calls = {"Open3D": partial(peers.open3d_all_pairs, shapes, STONE_VOXEL)} if with_peer else {}
    return f"assemble {folder} -o mended --no-cache", calls | {"remend": partial(remend.assemble, shapes)}


def registering(folder, *, with_peers=False):
    """The peers take minutes on a whole room, whose surface is far larger than one view's."""
    shapes = [remend.load(folder / f"{number}.ply") for number in range(2)]
    calls = {
        "Open3D": partial(peers.open3d_all_pairs, shapes, ROOM_VOXEL),
        "KISS-Matcher": partial(peers.kiss_time, shapes, ROOM_VOXEL),
    }
    command = f"register {folder}/0.ply {folder}/1.ply -o registered"
    return command, (calls if with_peers else {}) | {"remend": partial(remend.register, *shapes)}


def aligning(folder, *, with_peer=False):
    shapes = load_all(folder)
    calls = {"Open3D": partial(peers.open3d_all_pairs, shapes, ROOM_VOXEL)} if with_peer else {}
    return f"align {folder} -o aligned", calls | {"remend": partial(remend.align, shapes)}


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


def attending(folder):
    shapes = [remend.load(folder / f"{number}.ply") for number in range(2)]
    return f"attention {folder}/0.ply {folder}/1.ply -o attention.png", {"remend": partial(attention_picture, *shapes)}


def training(name):
    return "", {"remend": partial(steps.train, name)} if find_spec("torch") else {}


JOBS = {
    "assemble, small: 6 pieces, 100,000 points": lambda: assembling(inputs.tray(6, 100_000), with_peer=True),
    "assemble: 6 pieces, 1 million points": lambda: assembling(inputs.tray(6, 1_000_000)),
    "assemble: 6 pieces, 10 million points": lambda: assembling(inputs.tray(6, 10_000_000)),
    "assemble, small and sparse: 8 pieces of 1,000 points": lambda: assembling(inputs.sparse_tray(8)),
    "assemble, large: 80 pieces, 1 million points": lambda: assembling(inputs.tray(80, 1_000_000)),
    "register, small: two views of a room": lambda: registering(inputs.survey(), with_peers=True),
    "register: 500,000 points each": lambda: registering(inputs.dense_pair(500_000)),
    "register, large: 5 million points each": lambda: registering(inputs.dense_pair(5_000_000)),
    "align, small: views of a room": lambda: aligning(inputs.survey(), with_peer=True),
    "align, large: 24 views of four rooms": lambda: aligning(inputs.surveys(4)),
    "describe, small: a view of a room": lambda: describing(inputs.survey()),
    "describe: 5 million points": lambda: describing(inputs.dense_pair(5_000_000)),
    "fracture, small: 8 pieces": lambda: fracturing(8),
    "fracture: 100 pieces": lambda: fracturing(100),
    "load: 5 million points": lambda: loading(inputs.dense_pair(5_000_000)),
    "save, with picture and report: 80 pieces": lambda: saving(inputs.tray(80, 1_000_000)),
    "export, small: 6 pieces": lambda: exporting(inputs.tray(6, 100_000)),
    "attention: two pieces": lambda: attending(inputs.sparse_tray(8)),
    "demo": lambda: (f"demo -o {tempfile.mkdtemp(dir=Path.cwd())}", {}),
    "evaluate assembly: 20 generated breaks": lambda: ("evaluate assembly --generated 20", {}),
    **{f"train: {steps.COUNT} steps of {name}": partial(training, name) for name in steps.NETWORKS},
}


def repeat(call):
    """Time it once for each line of standard input."""
    for _ in sys.stdin:
        print(seconds_of(call), flush=True)
    sys.exit()


def main(name=None, who=None):
    if name is None:
        return ";".join(JOBS)
    if who == "repeat":
        return repeat(JOBS[name]()[1]["remend"])
    if who != "prepare" and not PRESENT[who]:
        return ""
    command, calls = JOBS[name]()
    if who not in calls:
        return command if who == "prepare" else ""
    return calls[who]() if who == "KISS-Matcher" else timed(calls[who])


print(main(*sys.argv[1:]))
