"""Between a shape and a table with a row for each point."""

import re
from collections.abc import Mapping

import numpy as np

from remend.geometry.shape import Shape
from remend.io.checks import Fault
from remend.io.textures import point_colors

COORDINATES, NORMALS, COLORS = ("x", "y", "z"), ("nx", "ny", "nz"), ("red", "green", "blue")

_SPELLINGS = {
    "x": "easting east points0 posx positionx xcoord xcoordinate coordx",
    "y": "northing north points1 posy positiony ycoord ycoordinate coordy",
    "z": "elevation elev height altitude points2 posz positionz zcoord zcoordinate coordz",
    "nx": "normalx normals0",
    "ny": "normaly normals1",
    "nz": "normalz normals2",
    "red": "r rf diffusered colorred",
    "green": "g gf diffusegreen colorgreen",
    "blue": "b bf diffuseblue colorblue",
}
_MEANINGS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_WIDEST_ARRAY = 16  # columns: a wider array is a picture or a table of features
_MOSTLY = 0.9  # of the rows: scanners leave some normals unfinished
_UNIT_SLACK = 0.02  # of a normal's length, when it is written with two decimals


def roles(names: list[str]) -> dict[str, str]:
    """Which of `names` holds each of "x", "nx", "red" and the like. The exact name beats another spelling."""
    plain = {name: re.sub(r"[\W_]", "", name.lower()) for name in reversed(names)}
    found = {_MEANINGS[word]: name for name, word in plain.items() if word in _MEANINGS}
    return found | {word: name for name, word in plain.items() if word in _SPELLINGS}


def from_named(columns: Mapping[str, np.ndarray]) -> Shape:
    """A cloud from named columns. Those that are not coordinates, normals or colours become attributes."""
    rest, named = dict(columns), roles(list(columns))

    def take(triple: tuple[str, ...], dtype: type | None) -> np.ndarray | None:
        if not all(role in named for role in triple):
            return None
        return np.stack([rest.pop(named[role]) for role in triple], axis=1, dtype=dtype)

    points, normals, colors = take(COORDINATES, np.float64), take(NORMALS, np.float64), take(COLORS, None)
    if points is None:
        raise Fault("has no columns named x, y and z")
    return Shape(points, normals, None, colors, attributes={name: packed(values) for name, values in rest.items()})


def from_array(table: np.ndarray) -> Shape:
    """A cloud from named fields, or from rows of x, y, z and any further columns.

    Three further columns of unit vectors are normals, and three of bytes or fractions are colours.
    """
    if table.dtype.names:
        return from_named({name: table[name].ravel() for name in table.dtype.names if table[name].shape == table.shape})
    if table.ndim != 2 or not 3 <= table.shape[1] <= _WIDEST_ARRAY or table.dtype.kind not in "iuf":
        raise Fault(f"must hold (n, 3) numbers, one point a row, but holds {table.dtype} of shape {table.shape}")
    if table.shape[1] == 3:
        return Shape(table)
    return from_unnamed(list(table.T))


def from_unnamed(columns: list[np.ndarray]) -> Shape:
    """A cloud from columns without names, as `from_array` reads them."""
    names = [*COORDINATES, *(f"column_{index + 1}" for index in range(3, len(columns)))]
    for triple, fits in (NORMALS, _are_normals), (COLORS, _are_colors):
        # From the right, because intensity comes before colour.
        for start in range(len(columns) - 3, 2, -1):
            span = slice(start, start + 3)
            is_alpha = triple == COLORS and start > 3 and (columns[start + 2] == 255).all()
            if all(name.startswith("column_") for name in names[span]) and not is_alpha and fits(columns[span]):
                names[span] = triple
                break
    return from_named(dict(zip(names, columns, strict=True)))


def to_columns(shape: Shape) -> dict[str, np.ndarray]:
    """Every value of each point, as flat columns under one-word names."""
    columns: dict[str, np.ndarray] = {}
    for names, values in (COORDINATES, shape.points), (NORMALS, shape.normals), (COLORS, point_colors(shape)):
        if values is not None:
            columns |= zip(names, values.T, strict=True)
    return columns | attribute_columns(shape)


def attribute_columns(shape: Shape) -> dict[str, np.ndarray]:
    """The attributes as flat columns under distinct one-word names: (n, 2) "uv" becomes "uv_0" and "uv_1"."""
    columns: dict[str, np.ndarray] = {}
    for name, values in shape.attributes.items():
        values = np.asarray(values)
        if values.dtype.kind not in "biuf" or values.shape[:1] != (len(shape.points),):
            raise Fault(f"cannot hold the attribute {name!r}, which is not a number for each point")
        word = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "value"
        for index, column in enumerate(values.reshape(len(values), -1).T):
            key = word if values.ndim == 1 else f"{word}_{index}"
            while key in columns or key.lower() in _SPELLINGS:
                key += "_extra"
            columns[key] = column.view(np.uint8) if column.dtype == bool else column
    return columns


def packed(values: np.ndarray) -> np.ndarray:
    """A column on its own, in this machine's byte order, so that the rest of the file's buffer can be freed."""
    return np.ascontiguousarray(values, values.dtype.newbyteorder("="))


def _are_normals(columns: list[np.ndarray]) -> bool:
    lengths = np.sqrt(sum(np.square(column, dtype=float) for column in columns))
    lengths = lengths[lengths > 0]
    return len(lengths) > 0 and bool(np.mean(np.abs(lengths - 1) < _UNIT_SLACK) > _MOSTLY)


def _are_colors(columns: list[np.ndarray]) -> bool:
    low, high = np.min([column.min() for column in columns]), np.max([column.max() for column in columns])
    whole = all((column == np.rint(column)).all() for column in columns)
    return bool(low >= 0 and 0 < high <= (255 if whole else 1))
