"""A tray made ready for matching, and the conversions between its working units and the files' own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remend.assembly.clouds import Cloud, cloud_of, finest_spacing, working_unit
from remend.assembly.pieces import Piece, piece_of
from remend.geometry.poses import inverse, rescaled, rigid
from remend.geometry.sampling import area_of
from remend.geometry.shape import Shape
from remend.jobs.cache import Cache, Packing, digest
from remend.jobs.threads import in_parallel


class Bench(NamedTuple):
    """Each input as given, as an oriented cloud, as sites to match, and as a key, which with a cache is its digest."""

    shapes: Sequence[Shape]
    clouds: list[Cloud]
    pieces: list[Piece]
    keys: list[int]
    unit: float

    def from_file(self, piece: int, pose: np.ndarray) -> np.ndarray:
        """Turn anything_from_piece, in working units, into anything_from_file, in the files' unit."""
        return rescaled(pose, self.unit) @ rigid(None, -self.clouds[piece].centre)

    def from_piece(self, piece: int, pose: np.ndarray) -> np.ndarray:
        """The inverse of `from_file`."""
        return rescaled(pose @ rigid(None, self.clouds[piece].centre), 1 / self.unit)

    def between_files(self, source: int, target: int, target_from_source: np.ndarray) -> np.ndarray:
        return inverse(self.from_file(target, np.eye(4))) @ self.from_file(source, target_from_source)

    def between_pieces(self, source: int, target: int, target_from_source: np.ndarray) -> np.ndarray:
        """The inverse of `between_files`."""
        return self.from_piece(source, self.from_file(target, np.eye(4)) @ target_from_source)


def bench_of(shapes: Sequence[Shape], cache: Cache | None = None) -> Bench:
    cache = cache or Cache()
    contents = in_parallel(_content, shapes) if cache.folder else list(map(digest, range(len(shapes))))
    areas = cache.numbers("areas", area_of, shapes, contents)
    finest = cache.steady("finest", finest_spacing(areas))
    keys = [digest(content, finest) for content in contents]
    jobs = [(shape, finest, area) for shape, area in zip(shapes, areas, strict=True)]
    clouds = cache.results(cloud_of, jobs, keys, Packing(tuple, Cloud), "Reading surfaces")

    unit = cache.steady("unit", working_unit(clouds, finest))
    keys = [digest(key, unit) for key in keys]
    packing = Packing(Piece.packed, Piece.unpacked)
    pieces = cache.results(piece_of, [(cloud, unit) for cloud in clouds], keys, packing, "Finding fractures")
    return Bench(shapes, clouds, pieces, contents, unit)


def _content(shape: Shape) -> int:
    texture = shape.texture
    pictures = () if texture is None else (texture.uv, texture.image_of_face, *texture.images)
    return digest(shape.points, shape.normals, shape.faces, shape.colors, *pictures)
