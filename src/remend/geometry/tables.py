"""Tables of sites on a surface: named tuples of arrays that have one row for each site, `points` among them."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from remend.geometry.poses import moved, turned

Table = TypeVar("Table", bound=Any)

_DIRECTIONS = {"normals", "outwards", "fine_relief", "coarse_relief"}  # the fields that turn with a pose


def selected(sites: Table, chosen: np.ndarray | slice) -> Table:
    return sites._make(column[chosen] for column in sites)


def placed(sites: Table, pose: np.ndarray) -> Table:
    directions = {name: turned(pose, getattr(sites, name)) for name in _DIRECTIONS.intersection(sites._fields)}
    return sites._replace(points=moved(pose, sites.points), **directions)


def together(parts: Sequence[Table]) -> Table:
    return parts[0]._make(map(np.concatenate, zip(*parts, strict=True)))
