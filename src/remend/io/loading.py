"""`load` and `load_all`: from whatever the user has to checked shapes."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from remend.errors import InputError
from remend.geometry.shape import Shape
from remend.io import formats, memory
from remend.io.checks import MAX_PIECES, Fault, standardised, usable
from remend.io.folders import scans_in
from remend.io.merging import merged
from remend.io.naming import unique_names
from remend.io.parts import compacted, islands, separate_pieces
from remend.io.tray import oddities, twins
from remend.jobs.progress import track

type Source = Any  # a path, an array, a Shape, a trimesh object, Open3D geometry or a torch tensor

_LONGEST_CAUSE = 120  # characters of a library's own message
_log = logging.getLogger("remend")


def load(source: Source) -> Shape:
    """Read one scan from a file, an array, a trimesh object, Open3D geometry or a torch tensor.

    The parts of a file come as one shape, with their node transforms or scan poses applied. Points that are not
    finite are dropped, and counted in `notices`.

    Raises:
        InputError: The source is missing, broken, ambiguous or in an unknown format.
    """
    if _is_path(source) and Path(source).is_dir():
        raise InputError(f"{source} is a folder, but one scan is needed here.")
    with _blaming(source) as label:
        shape = usable(_whole(_parts(source), source), label)
    _announce([shape], [source])
    return shape


def load_all(sources: Source | Iterable[Source]) -> list[Shape]:
    """Read every piece in a folder, in a file of several parts, or in a sequence of those and of single scans.

    Pieces come in the order given, and a folder's in the natural order of their paths. Each has a unique `name`.
    If all there is is one mesh file without parts, its separate surfaces are the pieces.
    Loose triangles, as in STL, are welded. Copies and pieces in another unit are pointed out in `notices`.

    Raises:
        InputError: Any of the sources is unusable.
    """
    return load_tray(sources)[0]


def load_tray(sources: Source | Iterable[Source]) -> tuple[list[Shape], dict[str, str]]:
    """What `load_all` returns, and for the name of each piece that was saved twice, that of the first."""
    skipped: list[str] = []
    scans = list(_expanded(sources, skipped))
    if not scans:
        raise InputError("No scans were given.")
    shapes: list[Shape] = []
    for scan in track(scans, "Reading", len(scans)):
        _check_piece_count(max(len(scans), len(shapes)))
        shapes += _pieces(scan)
    if len(shapes) == 1 and _is_path(scans[0]):
        shapes = islands(shapes[0])
    _check_piece_count(len(shapes))
    shapes = [replace(shape, name=name) for shape, name in zip(shapes, unique_names(shapes), strict=True)]
    copies = twins(shapes)
    for index, notice in [*((0, notice) for notice in skipped), *oddities(shapes, copies)]:
        if notice not in shapes[index].notices:
            shapes[index] = replace(shapes[index], notices=(*shapes[index].notices, notice))
    _announce(shapes, scans)
    return shapes, {shapes[copy].name: shapes[first].name for copy, first in copies.items()}


def _is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def _expanded(sources: Source, skipped: list[str]) -> Iterator[Source]:
    """The single scans in `sources`. Adds a notice to `skipped` for what a folder holds besides."""
    if _is_path(sources) and Path(sources).is_dir():
        with _blaming(sources):
            files, notices = scans_in(Path(sources))
        skipped += notices
        yield from files
    elif _is_path(sources) or not memory.is_collection(sources):
        yield sources
    else:
        for source in sources:
            yield from _expanded(source, skipped)


def _parts(source: Source) -> list[Shape]:
    if _is_path(source):
        path = Path(source)
        parts = [replace(part, name=path.stem, file=path.resolve()) for part in formats.read(path)]
    else:
        parts = memory.parts(source)
    parts = [standardised(part) for part in parts if np.size(part.points)]
    if not parts:
        raise Fault("holds no points")
    return parts


def _whole(parts: list[Shape], source: Source) -> Shape:
    return parts[0] if isinstance(source, Shape) else replace(merged(parts), part=None)


def _pieces(source: Source) -> list[Shape]:
    with _blaming(source) as label:
        pieces = separate_pieces(_parts(source))
        if len(pieces) == 1:
            return [compacted(usable(_whole(pieces, source), label))]
    checked = []
    for piece in pieces:
        with _blaming(source, piece.part) as label:
            checked.append(compacted(usable(replace(piece, name=piece.part or piece.name), label)))
    return checked


def _check_piece_count(count: int) -> None:
    if count > MAX_PIECES:
        raise InputError(f"The input holds at least {count:,} pieces, more than the limit of {MAX_PIECES:,}.")


def _announce(shapes: list[Shape], sources: list[Source]) -> None:
    known = {notice for source in sources if isinstance(source, Shape) for notice in source.notices}
    for notice in dict.fromkeys(notice for shape in shapes for notice in shape.notices if notice not in known):
        _log.warning(notice)


@contextmanager
def _blaming(source: Source, part: str | None = None) -> Iterator[str]:
    """Yields a label for `source`, and turns whatever goes wrong with it into one sentence that names it."""
    if _is_path(source):
        label = str(source)
    else:
        label = f"The shape {source.name!r}" if isinstance(source, Shape) else f"The {type(source).__name__}"
    if part is not None:
        label += f" (part {part!r})"
    try:
        with np.errstate(all="ignore"):
            yield label
    except Fault as fault:
        raise InputError(f"{label} {fault}.") from None
    except MemoryError as error:
        raise InputError(f"{label} needs more memory than there is; thin it, or check that it is whole.") from error
    except Exception as error:  # The libraries raise anything from AssertionError to struct.error on a bad file.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{label} cannot be read: {error.strerror}.") from error
        cause = "".join(filter(str.isprintable, str(error).split("\n")[0]))[:_LONGEST_CAUSE].rstrip(".! ")
        kind = f"is damaged or not a {Path(source).suffix} file" if _is_path(source) else "is not a usable shape"
        raise InputError(f"{label} {kind} ({cause or type(error).__name__}).") from error
