"""Random streets, parks and woods, in metres."""

from collections.abc import Callable, Sequence

import numpy as np

from remend.simulate.props import Prop, box, cushion, foliage, sheet, together, tube, waves

SIDE = 100.0


def random_outdoors(rng: np.random.Generator, ornaments: Sequence[Prop] = ()) -> Prop:
    """Ground with a clear lane along the x axis, and buildings, trees and street furniture beside it."""
    ground = sheet(SIDE, SIDE, 1.5)
    hills, seed = rng.choice([0.03, 0.2, 0.8]), rng.integers(2**31)

    def height(points: np.ndarray) -> np.ndarray:
        return hills * waves(np.random.default_rng(seed), points, 40)[:, 2]

    ground.points[:, 2] = height(ground.points)
    lane, built_up = rng.uniform(3, 10), rng.random()
    placed = []
    for side in (-1, 1):
        x = -SIDE / 2
        while (x := x + (width := rng.uniform(6, 25))) < SIDE / 2:
            if rng.random() < built_up:
                heading = np.pi * (side < 0) + rng.normal(0, 0.3) * (rng.random() < 0.3)
                placed.append((_building(rng, width), x - width / 2, side * (lane + rng.exponential(4)), heading))
    makers: list[Callable[[np.random.Generator], Prop]] = [_tree, _bush, _car, _pole, _fence, _shelter]
    for make in makers:
        for _ in range(rng.poisson(rng.exponential(35 * (1.2 - built_up) if make in (_tree, _bush) else 7))):
            heading = rng.normal(0, 0.05) if rng.random() < built_up else rng.uniform(0, 7)
            placed.append((make(rng), rng.normal(0, 18), rng.choice([-1, 1]) * (2.5 + rng.exponential(lane)), heading))
    for index in rng.permutation(len(ornaments))[:6]:
        placed.append((ornaments[index].scaled(rng.uniform(1, 4)), rng.normal(0, 15), rng.choice([-1, 1]) * lane, 0))
    levels = height(np.array([[x, y, 0] for _, x, y, _ in placed]).reshape(-1, 3))
    return together([ground, *(p.at(x, y, z, heading=turn) for (p, x, y, turn), z in zip(placed, levels, strict=True))])


def _building(rng: np.random.Generator, width: float) -> Prop:
    """Its front is y = 0."""
    depth, height, bay, relief = rng.uniform(6, 15), rng.uniform(3, 16), rng.uniform(2, 5), rng.uniform(0.1, 0.6)
    parts = [box(width, depth, height + 2, y=depth / 2, z=-2)]
    parts += [box(bay * 0.4, relief, height, x) for x in np.arange(-width / 2, width / 2, bay)]
    parts += [box(width, relief, 1.2, z=z) for z in np.arange(0, height - 1, rng.uniform(2.8, 4))]
    for _ in range(rng.integers(4)):
        annex = box(*rng.uniform(1, 5, 3))
        parts.append(annex.at(rng.uniform(-0.5, 0.5) * width, z=float(rng.choice([0, 0, 3]))))
    return together(parts)


def _tree(rng: np.random.Generator) -> Prop:
    height, girth = rng.uniform(2.5, 10), rng.uniform(0.08, 0.4)
    parts = [tube(girth, height + 1, taper=0.6).tilted(rng.normal(0, 0.07, 3)).at(z=-0.5)]
    for z in rng.uniform(0.4, 1, rng.integers(2, 7)) * height:
        parts.append(tube(girth / 3, height / 2, taper=0.3).tilted(rng.normal(0, 0.7, 3)).at(z=z))
    return together([*parts, foliage(rng, rng.uniform(1.2, 3.5), 0.35, int(rng.integers(30, 900))).at(z=height)])


def _bush(rng: np.random.Generator) -> Prop:
    return foliage(rng, rng.uniform(0.4, 1.3), 0.2, 300).scaled((rng.uniform(1, 3), 1, 1)).at(z=0.5)


def _car(rng: np.random.Generator) -> Prop:
    length = rng.uniform(3.6, 5.5)
    cabin = cushion(rng, length * rng.uniform(0.5, 0.8), 1.6, rng.uniform(0.8, 1.3)).at(-0.3, 0, 0.7)
    return together([cushion(rng, length, 1.8, 0.85).at(z=0.15), cabin])


def _pole(rng: np.random.Generator) -> Prop:
    height = rng.uniform(1, 8)
    return together([tube(rng.uniform(0.04, 0.15), height), box(*rng.uniform(0.1, 0.9, 3)).at(z=height)])


def _fence(rng: np.random.Generator) -> Prop:
    return box(rng.uniform(1.5, 15), rng.uniform(0.1, 0.8), rng.uniform(0.7, 2.5), z=-0.3)


def _shelter(rng: np.random.Generator) -> Prop:
    radius, height, posts = rng.uniform(1.2, 3), rng.uniform(2.2, 3.2), rng.integers(4, 9)
    legs = [tube(0.1, height).at(radius).at(heading=k * 2 * np.pi / posts) for k in range(posts)]
    return together([*legs, tube(radius * 1.2, rng.uniform(0.2, 1.2), taper=rng.random()).at(z=height)])
