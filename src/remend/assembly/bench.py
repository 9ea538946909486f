"""A tray made ready for matching, and the conversions between its working units and the files' own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remend.assembly.clouds import Cloud, clouds_of
from remend.assembly.pieces import Piece, piece_of
from remend.geometry.poses import inverse, rigid
from remend.geometry.shape import Shape
from remend.jobs.threads import in_parallel


class Bench(NamedTuple):
    """Each input three times: as given, as an oriented cloud, and as sites to match."""

    shapes: Sequence[Shape]
    clouds: list[Cloud]
    pieces: list[Piece]
    unit: float

    def from_file(self, piece: int, pose: np.ndarray) -> np.ndarray:
        """Turn anything_from_piece, in working units, into anything_from_file, in the files' unit."""
        return rigid(pose[:3, :3], pose[:3, 3] * self.unit) @ rigid(None, -self.clouds[piece].centre)

    def between_files(self, source: int, target: int, target_from_source: np.ndarray) -> np.ndarray:
        return inverse(self.from_file(target, np.eye(4))) @ self.from_file(source, target_from_source)

    def between_pieces(self, source: int, target: int, target_from_source: np.ndarray) -> np.ndarray:
        """The inverse of `between_files`."""
        pose = self.from_file(target, np.eye(4)) @ target_from_source @ inverse(self.from_file(source, np.eye(4)))
        return rigid(pose[:3, :3], pose[:3, 3] / self.unit)


def bench_of(shapes: Sequence[Shape]) -> Bench:
    clouds, unit = clouds_of(shapes)
    return Bench(
        shapes, clouds, in_parallel(lambda cloud: piece_of(cloud, unit), clouds, label="Finding fractures"), unit
    )
