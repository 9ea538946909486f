"""The layouts of the 3DMatch and ETH benchmarks: numbered clouds, and a gt.log of pairs."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from remend.datasets.scenes import Pair
from remend.errors import InputError

_CLOUD = re.compile(r"(?:cloud_bin|Hokuyo)_(\d+)\.ply")
_HEADER = 3  # numbers before each matrix: i, j and the count of clouds


@dataclass(frozen=True)
class BenchmarkScene:
    """`information` holds gt.info's 6×6 matrix for each pair, if the scene has that file."""

    name: str
    clouds: dict[int, Path]
    pairs: list[Pair]
    information: list[np.ndarray] | None

    def keypoint_indices(self, cloud: int) -> np.ndarray | None:
        """The benchmark's own choice of keypoints, where it has one."""
        path = self.clouds[cloud]
        listed = next(path.parent.glob(f"01_Keypoints/{path.stem}_Keypoints.txt"), None)
        return np.loadtxt(listed, int) if listed else None


def numbered_clouds(folder: Path) -> dict[int, Path]:
    return dict(sorted((int(match[1]), path) for path in folder.iterdir() if (match := _CLOUD.fullmatch(path.name))))


def benchmark_scene(folder: Path, log: str = "gt.log") -> BenchmarkScene | None:
    """The scene whose clouds lie directly in `folder`. Its `log` is there too, or in `<folder>-evaluation`."""
    places = (folder / log, folder.with_name(f"{folder.name}-evaluation") / log)
    clouds, path = numbered_clouds(folder), next((place for place in places if place.is_file()), None)
    if not clouds or path is None:
        return None
    pairs = [Pair(j, i, pose) for i, j, pose in _records(path, 4)]
    if missing := {index for pair in pairs for index in pair[:2]} - set(clouds):
        raise InputError(f"{path} names cloud {min(missing)}, which is not in {folder}.")
    information = None
    if path.with_suffix(".info").is_file():
        by_pair = {(j, i): matrix for i, j, matrix in _records(path.with_suffix(".info"), 6)}
        information = [by_pair[pair[:2]] for pair in pairs] if all(pair[:2] in by_pair for pair in pairs) else None
    return BenchmarkScene(folder.parent.name if folder.name == "01_Data" else folder.name, clouds, pairs, information)


def benchmark_scenes(root: Path, log: str = "gt.log") -> list[BenchmarkScene]:
    """Every scene in or below `root`."""
    scenes = [scene for folder in sorted(root.resolve().glob("**/")) if (scene := benchmark_scene(folder, log))]
    if not scenes:
        raise InputError(f"{root} holds no scene with numbered clouds and a {log}.")
    return scenes


def _records(path: Path, size: int) -> list[tuple[int, int, np.ndarray]]:
    try:
        records = np.array(path.read_text().split(), float).reshape(-1, _HEADER + size * size)
    except ValueError as error:
        raise InputError(f"{path} is not a list of pairs, each with a {size}×{size} matrix.") from error
    return [(int(record[0]), int(record[1]), record[_HEADER:].reshape(size, size)) for record in records]
