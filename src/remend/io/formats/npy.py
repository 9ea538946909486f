"""NumPy's own files: rows of x, y, z and further columns, or named fields."""

from pathlib import Path

import numpy as np

from remend.geometry.shape import Shape
from remend.io.checks import check_count
from remend.io.columns import from_array, to_columns


def read(path: Path) -> list[Shape]:
    # Mapping checks the header against the file's length before anything is allocated, and refuses pickles.
    mapped = np.lib.format.open_memmap(path, mode="r")
    check_count(len(mapped))
    return [from_array(np.array(mapped))]


def write(shape: Shape, path: Path) -> None:
    """(n, 3) for bare points; otherwise named fields."""
    columns = to_columns(shape)
    fields = np.dtype([(name, column.dtype) for name, column in columns.items()])
    table = shape.points if len(columns) == 3 else np.rec.fromarrays(list(columns.values()), fields)
    with path.open("wb") as file:
        np.save(file, table, allow_pickle=False)
