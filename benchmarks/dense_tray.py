"""Runs `remend assemble` on 20 meshes of about two million triangles each, and reports its time and peak memory.

python benchmarks/dense_tray.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import remend
from remend.io import write
from remend.simulate.shapes import quern
from remend.simulate.solids import mesh_of, solid_from

PIECES = 20
TRIANGLES = 2_000_000

with tempfile.TemporaryDirectory() as scratch:
    points, faces, _ = mesh_of(quern(np.random.default_rng(0)))
    total = 0
    for piece in remend.fracture(remend.Shape(points, faces=faces), PIECES, scatter=True):
        splits = int(np.ceil(np.sqrt(TRIANGLES / len(piece.faces))))
        points, faces, _ = mesh_of(solid_from(piece.points, piece.faces).refine(splits))
        write(remend.Shape(points, faces=faces), Path(scratch, "tray", f"{piece.name}.ply"))
        total += len(faces)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "remend", "assemble", "tray", "-o", "out"], cwd=scratch, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"{total:,} triangles: {time.perf_counter() - start:.0f} s, {peak:.1f} GB")
