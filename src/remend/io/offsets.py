"""Survey coordinates in formats that hold only float32: the points are stored about an offset, noted in the header."""

import logging
import re
from pathlib import Path

import numpy as np

from remend.geometry.shape import Shape

_FAR = 16  # sizes from the origin: nearer than this, float32 keeps a millionth of a shape's size
_NOTE_REACH = 128  # bytes from the start of a file, within which its note lies
_NOTE = re.compile(rb"remend offset (\S+) (\S+) (\S+)")


def offset_note(shape: Shape, path: Path) -> bytes:
    """A header comment of at most 80 bytes, which gives an offset if the shape needs one."""
    low, high = shape.bounds
    centre = (low + high) / 2
    if np.abs(centre).max() <= _FAR * (high - low).max():
        return b"Written by remend"
    offset = " ".join(f"{value:.12g}" for value in centre)
    logging.getLogger("remend").warning(
        f"{path.name} holds only float32, so its points are stored less the offset {offset}, which its header records."
    )
    return f"remend offset {offset}".encode()


def recorded_offset(header: bytes) -> np.ndarray:
    """What to add to the stored points of a file with this header."""
    found = _NOTE.search(header)
    return np.array(found.groups(), float) if found else np.zeros(3)


def has_offset(path: Path) -> bool:
    """Whether other programs find other coordinates in a file than remend does."""
    with path.open("rb") as file:
        return bool(recorded_offset(file.read(_NOTE_REACH)).any())
