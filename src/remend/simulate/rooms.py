"""Random furnished rooms, in metres."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from remend.simulate.furniture import Workshop
from remend.simulate.props import Prop, box, together, tube

_WALL = 0.14  # thickness
_ATTEMPTS = 6  # to find free floor for a piece


class Room(NamedTuple):
    mesh: Prop
    size: np.ndarray  # width, depth, height; the floor is centred on the origin
    footprints: np.ndarray  # (n, 2, 2): the low and high corner of each piece of furniture

    def is_free(self, spot: np.ndarray) -> bool:
        """Whether a person could stand at (x, y)."""
        taken = ((self.footprints[:, 0] < spot) & (spot < self.footprints[:, 1])).all(axis=1).any()
        return bool((np.abs(spot) < self.size[:2] / 2 - 0.2).all() and not taken)


def random_room(rng: np.random.Generator, ornaments: Sequence[Prop] = (), *, longest: float = 6.5) -> Room:
    size = np.array([*rng.uniform(0.45, 1, 2) * longest, rng.uniform(2.4, 3.1)])
    shop = Workshop(rng, ornaments)
    along_walls: list[Callable[[], Prop]] = [shop.desk, shop.cupboard, shop.counter, shop.shelves, shop.sofa, shop.bed]
    along_walls += [shop.stairs, shop.curtain, shop.lamp_or_plant, shop.heap, lambda: shop.chair]
    tastes = rng.dirichlet([1, 1.2, 0.7, 0.7, 0.6, 0.5, 0.25, 0.4, 0.5, 0.8, 0.5])
    pieces, shell = [], [box(size[0] + 4, size[1] + 4, 0.1, z=z) for z in (-0.1, size[2])]
    for side in range(4):
        length, distance, heading = size[side % 2], size[1 - side % 2] / 2, side * np.pi / 2
        shell.append(_wall(shop, length, size[2]).at(y=distance).at(heading=heading))
        x = -length / 2
        while x < length / 2:
            piece = along_walls[rng.choice(len(along_walls), p=tastes)]()
            low, high = piece.points.min(axis=0), piece.points.max(axis=0)
            x += rng.exponential(0.45) * shop.chance(0.7)
            if x + high[0] - low[0] < length / 2:
                pieces.append(piece.at(x - low[0], distance - high[1] - rng.exponential(0.04)).at(heading=heading))
            x += high[0] - low[0]
    kept: list[Prop] = []
    footprints: list[np.ndarray] = []

    def place(piece: Prop) -> bool:
        low, high = piece.points[:, :2].min(axis=0), piece.points[:, :2].max(axis=0)
        if any((np.minimum(high, other[1]) - np.maximum(low, other[0]) > 0.2).all() for other in footprints):
            return False
        kept.append(piece)
        footprints.append(np.array([low, high]))
        return True

    for index in rng.permutation(len(pieces)):
        place(pieces[index])
    free_standing = [shop.table, shop.table, shop.desk, shop.sofa, shop.heap, shop.heap, lambda: shop.chair]
    for _ in range(rng.poisson(size[0] * size[1] / 7)):
        heading = rng.integers(4) * np.pi / 2 + rng.normal() * shop.chance(0.3)
        piece = free_standing[rng.integers(len(free_standing))]()
        any(place(piece.at(*rng.uniform(-0.4, 0.4, 2) * size[:2], heading=heading)) for _ in range(_ATTEMPTS))
    for y in np.arange(-size[1] / 2, size[1] / 2, rng.uniform(1.5, 5))[1:] if shop.chance(0.5) else []:
        shell.append(box(size[0] * rng.uniform(0.3, 1), 0.3, 0.25, rng.normal(), y, size[2] - 0.25))
    return Room(together([*shell, *kept]), size, np.reshape(footprints, (-1, 2, 2)))


def _wall(shop: Workshop, length: float, height: float) -> Prop:
    """A wall whose face is y = 0, in stretches that are plain, or hold a door, a window, a pier or a picture."""
    between, parts, start = shop.between, [], -length / 2 - _WALL
    skirting = between(0.05, 0.15)
    while start < length / 2:
        kind = shop.rng.choice(["plain", "door", "window", "pier", "picture"], p=[0.35, 0.14, 0.16, 0.15, 0.2])
        width = between(0.75, 1) if kind == "door" else between(0.3, 1.8)
        x, start = start + width / 2, start + width
        if kind in ("door", "window"):
            sill, lintel = (0, 2.05) if kind == "door" else (between(0.6, 1.1), between(1.9, 2.3))
            parts += [box(width, _WALL, sill, x, _WALL / 2), box(width, _WALL, height - lintel, x, _WALL / 2, lintel)]
            parts += [box(0.08, 0.05, lintel - sill, x + side * width / 2, z=sill) for side in (-1, 1)]
            parts.append(box(width, 0.05, 0.08, x, z=lintel))
            swing = -between(0, 1.8) * (kind == "door" and shop.chance(0.4))
            if shop.chance(0.7):
                leaf = box(width, 0.04, lintel - sill, width / 2, z=sill)
                parts.append(leaf.at(x - width / 2, between(0.03, _WALL), heading=swing))
            if kind == "window":
                parts += [
                    box(width, between(0.05, 0.25), 0.04, x, z=sill),
                    box(0.05, 0.08, lintel - sill, x, 0.06, sill),
                ]
            continue
        parts += [box(width, _WALL, height, x, _WALL / 2), box(width, 0.035, skirting, x)]
        if kind == "pier":
            parts.append(
                box(width, between(0.15, 1.3), height, x) if shop.chance(0.85) else tube(0.12, height).at(x, -0.15)
            )
        elif kind == "picture":
            parts.append(box(width * 0.8, between(0.04, 0.25), between(0.3, 1), x, z=between(0.2, 1.5)))
    return together(parts)
