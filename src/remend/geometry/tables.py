"""Tables of sites on a surface: named tuples of arrays that have one row for each site, `points` among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from remend.geometry.poses import moved, turned
from remend.geometry.small_clouds import columns_of

_DIRECTIONS = {"normals", "outwards", "fine_relief", "coarse_relief"}  # the fields that turn with a pose


def selected[Table: Any](sites: Table, chosen: np.ndarray | slice) -> Table:
    """The rows that a slice, a mask or indices choose. `take` is several times faster than indexing."""
    if isinstance(chosen, slice):
        return sites._make(column[chosen] for column in sites)
    rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    return sites._make(column.take(rows, axis=0) for column in sites)


def placed[Table: Any](sites: Table, pose: np.ndarray) -> Table:
    directions = {name: turned(pose, getattr(sites, name)) for name in _DIRECTIONS.intersection(sites._fields)}
    return sites._replace(points=moved(pose, sites.points), **directions)


class Columns(NamedTuple):
    """Sites as two (3, n) float32 arrays, for kernels that go through all of them with vector instructions."""

    points: np.ndarray
    normals: np.ndarray


def in_columns(sites: Any) -> Columns:
    return Columns(columns_of(sites.points), columns_of(sites.normals))


def together[Table: Any](parts: Sequence[Table]) -> Table:
    return parts[0]._make(map(np.concatenate, zip(*parts, strict=True)))
