"""Makes the tutorial's raw scans: a carved stone in three pieces, each scanned from ten sides.

python examples/raw_scans.py scans/
"""

import sys
from pathlib import Path

import numpy as np

import remend
from remend.geometry.poses import random_pose
from remend.io import write
from remend.simulate.ornament import ornamented
from remend.simulate.shapes import boulder
from remend.simulate.solids import mesh_of

SIZE = 200  # mm, corner to corner
NOISE = 0.05  # mm
TURNS = np.radians(np.arange(0, 360, 72))
SIDES = [(np.cos(turn), np.sin(turn), tilt) for tilt in (0.6, -0.6) for turn in TURNS]

rng = np.random.default_rng(1)
points, faces, _ = mesh_of(ornamented(boulder(rng), rng))
pieces = remend.fracture(remend.Shape(SIZE * points, faces=faces), 3, scatter=True, spacing=0.004)
for name, piece in zip("abc", pieces, strict=True):
    for number, side in enumerate(SIDES):
        seen = piece.points[(piece.normals @ side > 0) & (rng.random(len(piece.points)) < 0.6)]
        seen += rng.normal(scale=NOISE, size=seen.shape)
        write(remend.Shape(seen).moved(random_pose(rng, SIZE)), Path(sys.argv[1], name, f"side_{number}.ply"))
