"""Everything about one scan that does not depend on what it is compared with."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from remend.descriptors.cloud import Cloud
from remend.descriptors.describer import Described, Describer
from remend.descriptors.surface import Surface, surface_of
from remend.geometry.grid import NearestGrid, nearest_grid
from remend.geometry.tables import selected
from remend.registration.viewpoint import View, views_of

REACH = 2.5  # scales: how far a point looks for the other surface
_GRID_CELL = 0.7  # finer than the keypoints, so that a cell nearly always names the nearest


class Indexed(NamedTuple):
    """A scan as kernels see it. Lengths are in scales; keypoints are shuffled, so any first few are a fair sample."""

    surface: Surface
    described: Described  # by the shipped default network, which the verdict is calibrated for
    grid: NearestGrid
    views: tuple[View, View]


@dataclass(frozen=True, eq=False)
class Scan:
    """`proposing` holds the descriptors that poses are proposed from: those of the user's choice of network."""

    cloud: Cloud
    scale: float
    indexed: Indexed
    proposing: Described

    @property
    def surface(self) -> Surface:
        return self.indexed.surface

    def __len__(self) -> int:
        return len(self.surface.points)


def prepare(cloud: Cloud, scale: float, describer: Describer) -> Scan:
    surface = surface_of(cloud.points, scale)
    default = Describer(device=describer.device)
    described = default.on_surface(cloud.points, scale, surface)
    order = np.random.default_rng(0).permutation(len(surface.points))
    surface, described = selected(surface, order), Described(*(values[order] for values in described))
    indexed = Indexed(surface, described, nearest_grid(surface.points, _GRID_CELL, REACH), views_of(surface))
    proposing = described if describer == default else describer.on_surface(cloud.points, scale, surface)
    return Scan(cloud, scale, indexed, proposing)
