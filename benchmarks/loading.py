"""Time and memory of reading, against each format's library alone, and of a tray of large meshes.

python benchmarks/loading.py               binary PLY and LAS at 1 and 10 million points
python benchmarks/loading.py --tray 20     read, clean and save 20 meshes of 2 million triangles
"""

import argparse
import resource
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import laspy
import numpy as np
import trimesh

from remend import Shape
from remend.geometry.repair import clean_mesh
from remend.io import load, load_all, write
from remend.results.arrangement import arrange

REPEATS = 5
TRAY_TRIANGLES = 2_000_000


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The least processor time of several runs, which other programs disturb less than the clock."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def ring(point_count: int, seed: int = 0) -> Shape:
    """A closed, coloured, uneven ring, with twice as many triangles as points."""
    rng, side = np.random.default_rng(seed), int(point_count**0.5)
    u, v = (angle.ravel() for angle in np.meshgrid(*[np.linspace(0, 2 * np.pi, side, endpoint=False)] * 2))
    tube = 1 + 0.2 * np.sin(3 * u + rng.random()) * np.cos(2 * v + rng.random()) + 0.2 * rng.random()
    points = np.c_[(3 + tube * np.cos(v)) * np.cos(u), (3 + tube * np.cos(v)) * np.sin(u), tube * np.sin(v)]
    grid = np.arange(side**2, dtype=np.int32).reshape(side, side)
    a, b, c, d = (np.roll(grid, shift, (0, 1)).ravel() for shift in [(0, 0), (0, -1), (-1, -1), (-1, 0)])
    colors = rng.integers(0, 256, points.shape, np.uint8)
    return Shape(points, faces=np.r_[np.c_[a, b, c], np.c_[a, c, d]], colors=colors)


def compare(name: str, path: Path, bare: Callable[[Path], object]) -> None:
    ours, theirs = seconds(lambda: load(path)), seconds(lambda: bare(path))
    peak = peak_megabytes(lambda: load(path))
    print(f"{name:<24} {ours:6.3f} s, library {theirs:6.3f} s, ratio {ours / theirs:4.2f}, peak {peak:5.0f} MB")


def reading(folder: Path) -> None:
    for millions in 1, 10:
        mesh = ring(millions * 1_000_000)
        trimesh.PointCloud(mesh.points, mesh.colors).export(folder / "cloud.ply")
        trimesh.Trimesh(mesh.points, mesh.faces, process=False).export(folder / "mesh.ply")
        write(Shape(mesh.points, colors=mesh.colors), folder / "cloud.las")
        del mesh
        compare(f"PLY cloud, {millions} million", folder / "cloud.ply", lambda path: trimesh.load(path, process=False))
        compare(f"PLY mesh, {millions} million", folder / "mesh.ply", lambda path: trimesh.load(path, process=False))
        compare(f"LAS, {millions} million", folder / "cloud.las", lambda path: laspy.read(path).xyz)
        compare("  to its raw records", folder / "cloud.las", laspy.read)


def tray(folder: Path, count: int) -> None:
    for index in range(count):
        write(ring(TRAY_TRIANGLES // 2, index), folder / f"{index}.ply")
    shapes: list[Shape] = []
    print(f"read {count} meshes: {seconds(lambda: shapes.extend(load_all(folder)), 1):.1f} s")
    print(f"clean one: {seconds(lambda: clean_mesh(shapes[0]), 1):.1f} s")
    result = arrange(shapes, [[(index, np.eye(4)) for index in range(count)]])
    print(f"save as one group: {seconds(lambda: result.save(folder / 'out'), 1):.1f} s")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")  # Linux counts kilobytes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tray", type=int, metavar="PIECES")
    pieces = parser.parse_args().tray
    with tempfile.TemporaryDirectory() as scratch:
        if pieces:
            tray(Path(scratch), pieces)
        else:
            reading(Path(scratch))
