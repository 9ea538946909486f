"""Installs remend without extras into a fresh environment, and runs each verb there: `make check-install`.

The arguments are what to install, such as a wheel or a git URL. By default it is this checkout, built as a wheel.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

PAIR = "demo/pieces/piece_000.ply demo/pieces/piece_001.ply"
WORKING = (
    "demo --pieces 3",
    "export demo/mended",
    "assemble demo/pieces --method phformer -o published",
    "assemble demo/pieces --method phformer-dip -o matched",
    f"attention {PAIR} -o attention.png",
    "describe demo/pieces/piece_000.ply -o described.npz",
    "register demo/mended/group-0.ply demo/mended/group-0.ply -o registered",
    f"align {PAIR} -o aligned",
)
NEEDING_AN_EXTRA = {
    "train phformer --generated 1 -o run": "[train]",
    "describe scan.e57 -o scan.npz": "[e57]",
    "evaluate assembly scan.e57": "[hdf5]",
    "assemble demo/pieces --scheduler tcp://127.0.0.1:8786 -o spread": "[cluster]",
}


def check(remend, folder):
    def run(command):
        print("remend", command, flush=True)
        return subprocess.run([remend, *command.split()], cwd=folder, capture_output=True, text=True)

    for command in WORKING:
        result = run(command)
        assert result.returncode in ((0, 1) if command.startswith("register") else (0,)), result.stderr
        assert "Traceback" not in result.stderr, result.stderr
    assert {each["group"] for each in json.loads((folder / "demo/mended/poses.json").read_text())["fragments"]} == {0}
    assert "<script" in (folder / "demo/mended/report.html").read_text(encoding="utf-8")
    (folder / "scan.e57").write_bytes(struct.pack("<8s8x4Q", b"ASTM-E57", 1024, 48, 4, 1024) + b"<a/>".ljust(976))
    for command, extra in NEEDING_AN_EXTRA.items():
        result = run(command)
        assert result.returncode == 2 and extra in result.stderr, result.stderr


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(environment := Path(scratch, "environment"), with_pip=True)
        programs = environment / ("Scripts" if os.name == "nt" else "bin")
        wanted = sys.argv[1:] or [Path(__file__).resolve().parents[1]]
        subprocess.run([programs / "python", "-m", "pip", "install", "-q", *wanted], check=True)
        check(programs / "remend", Path(scratch))
