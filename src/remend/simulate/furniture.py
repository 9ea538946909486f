"""Random furniture. Each piece is centred on the origin with its back towards +y; numbers are everyday sizes."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from remend.simulate.props import Prop, box, cushion, foliage, sheet, together, tube, waves


class Workshop:
    """Makes the furniture of one room. As in real rooms, its chairs are all alike and its worktops equally high."""

    def __init__(self, rng: np.random.Generator, ornaments: Sequence[Prop] = ()) -> None:
        self.rng, self.ornaments = rng, ornaments
        self.between = rng.uniform
        self.untidiness = rng.choice([0.15, 0.5, 1.0, 2.0])
        self.table_height = self.between(0.68, 0.8)
        self.chair = self._swivel_chair() if self.chance(0.35) else self._dining_chair()

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def thing(self, size: float) -> Prop:
        """Something that people leave lying about."""
        kind = self.rng.random()
        width, depth, height = size * self.between(0.3, 1, 3)
        if kind < 0.35 and self.ornaments:
            return self.ornaments[int(self.rng.integers(len(self.ornaments)))].scaled(size * self.between(0.8, 1.2, 3))
        if kind < 0.65:
            return box(width, depth, height * self.between(0.2, 1.2))
        if kind < 0.8:
            return tube(width / 2.5, height * 1.2, taper=self.between(0.4, 1.4))
        return cushion(self.rng, width * 1.3, depth * 1.3, height * 0.8, lumps=size / 16)

    def clutter(self, width: float, depth: float, z: float, *, largest: float = 0.45) -> Prop:
        count = self.rng.poisson(5 * self.untidiness * width * depth)
        spots = self.between(-0.42, 0.42, (count, 2)) * (width, depth)
        things = (self.thing(self.between(0.1, largest)) for _ in spots)
        return together(t.at(x, y, z, heading=self.between(0, 7)) for t, (x, y) in zip(things, spots, strict=True))

    def table(self) -> Prop:
        width, depth = self.between(0.8, 2.6), self.between(0.6, 1.2)
        height = self.table_height if self.chance(0.8) else self.between(0.35, 0.55)
        if self.chance(0.2):
            width = depth = self.between(0.6, 1.3)
            parts = [tube(width / 2, 0.04).at(z=height - 0.04), tube(0.05, height), tube(0.25, 0.04)]
        else:
            parts = [self._on_legs(width, depth, height)]
        for side, x in product((1, -1), np.arange(0.35 - width / 2, width / 2 - 0.2, self.between(0.55, 0.9))):
            if height > 0.6 and self.chance(0.65):
                y, heading = (
                    side * (depth / 2 + self.between(-0.15, 0.35)),
                    np.pi * (side < 0) + self.rng.normal(0, 0.25),
                )
                parts.append(self.chair.at(x + self.rng.normal(0, 0.05), y, heading=heading))
        return together([*parts, self.clutter(width, depth, height, largest=0.35)])

    def desk(self) -> Prop:
        width, depth, height = self.between(1, 2.4), self.between(0.55, 0.85), self.table_height
        parts = [self._on_legs(width, depth, height), self.clutter(width, depth, height), self.clutter(width, depth, 0)]
        if self.chance(0.5):
            parts.append(box(0.42, depth * 0.9, height - 0.08, self.rng.choice([-1, 1]) * (width / 2 - 0.25)))
        for x in self.between(-0.35, 0.35, self.rng.integers(3)) * width:
            screen = [box(self.between(0.4, 0.8), 0.05, self.between(0.28, 0.45), z=0.12), box(0.08, 0.05, 0.2, y=0.04)]
            parts.append(together(screen).at(x, depth / 4, height, heading=self.rng.normal(0, 0.3)))
        if self.chance(0.25):
            parts.append(box(width, 0.3, self.between(0.03, 0.4), y=depth / 2 - 0.15, z=self.between(1.2, 1.5)))
        if self.chance(0.75):
            spot = self.between(-0.3, 0.3) * width, -depth / 2 - self.between(0, 0.4)
            parts.append(self.chair.at(*spot, heading=self.rng.normal(np.pi, 0.6)))
        return together(parts)

    def cupboard(self) -> Prop:
        width, depth, height = self.between(0.4, 1.6), self.between(0.35, 0.7), self.between(0.45, 2.1)
        return together([self._fronted(width, depth, height), self.clutter(width, depth, height)])

    def counter(self) -> Prop:
        width, depth, height = self.between(1.2, 3.5), self.between(0.55, 0.68), self.between(0.82, 0.95)
        parts = [
            self._fronted(width, depth - 0.04, height - 0.14).at(0, 0.02, 0.1),
            box(width, depth - 0.12, 0.1, y=0.06),
        ]
        basin, x = self.between(0.4, 0.7), self.between(-0.2, 0.2) * width
        if self.chance(0.4):
            parts = [box(width, 0.03, height, y=-depth / 2), box(width, depth, height - 0.2)]
            for start, end in ((-width / 2, x - basin / 2), (x + basin / 2, width / 2)):
                parts.append(box(end - start, depth, 0.2, (start + end) / 2, z=height - 0.2))
            parts += [box(basin, 0.1, 0.2, x, side * (depth / 2 - 0.05), height - 0.2) for side in (-1, 1)]
            parts.append(box(0.03, 0.2, 0.03, x, depth / 4, height + 0.2))
        else:
            parts.append(box(width, depth, 0.04, z=height - 0.04))
        if self.chance(0.7):
            upper = self._fronted(width * self.between(0.5, 1), 0.34, self.between(0.5, 0.9))
            parts.append(upper.at(0, depth / 2 - 0.17, self.between(1.3, 1.55)))
        return together([*parts, self.clutter(width, depth, height, largest=0.55), self.clutter(width, depth, height)])

    def shelves(self) -> Prop:
        width, depth, height = self.between(0.6, 2), self.between(0.25, 0.5), self.between(0.8, 2.2)
        pitch = self.between(0.28, 0.5)
        parts = [box(0.03, depth, height, x) for x in np.linspace(-width / 2, width / 2, self.rng.integers(2, 5))]
        for z in np.linspace(0.05, height, int(height / pitch) + 1):
            parts.append(box(width, depth, 0.03, z=z))
            x = -width / 2
            while (x := x + (run := self.between(0.06, 0.35))) < width / 2:
                if self.chance(0.55):
                    parts.append(
                        box(run, depth * self.between(0.4, 1), pitch * self.between(0.3, 0.9), x - run / 2, z=z)
                    )
        return together(parts)

    def sofa(self) -> Prop:
        seats, seat, depth = self.rng.integers(1, 4), self.between(0.5, 0.75), self.between(0.75, 1)
        width, arm, back = seats * seat, self.between(0.1, 0.28), self.between(0.4, 0.65)
        parts = [box(width, depth - 0.05, 0.25, z=0.06)]
        for x in (np.arange(seats) + 0.5) * seat - width / 2:
            parts.append(cushion(self.rng, seat * 1.05, depth, 0.22).at(x, 0, 0.26))
            parts.append(cushion(self.rng, seat * 1.1, 0.25, back).tilted([-0.2, 0, 0]).at(x, depth / 2 - 0.2, 0.36))
        rest = cushion(self.rng, arm, depth, self.between(0.5, 0.7))
        parts += [rest.at(side * (width + arm) / 2) for side in (-1, 1)]
        return together([*parts, self._pillows(width, int(self.rng.integers(3))).at(0, depth / 2 - 0.4, 0.5)])

    def bed(self) -> Prop:
        width, length, height = self.between(0.95, 2), self.between(1.9, 2.15), self.between(0.45, 0.72)
        cover = sheet(width + 2 * height, length + 2 * height, 0.06)
        inside = cover.points.clip((-width / 2, -length / 2, 0), (width / 2, length / 2, 0))
        overhang = np.linalg.norm(cover.points - inside, axis=1, keepdims=True)
        draped = inside + (cover.points - inside) * 0.1 / (0.1 + overhang) - (0, 0, 1) * overhang**2 / (0.1 + overhang)
        draped += self.between(0.002, 0.02) * (waves(self.rng, draped, 0.9) + waves(self.rng, draped, 0.3) / 2)
        head = box(width + self.between(0, 0.4), 0.08, self.between(0.8, 1.5), y=length / 2 + 0.08)
        pillows = self._pillows(width, int(self.rng.integers(1, 6))).at(0, length / 2 - 0.3, height)
        things = self.clutter(width / 2, length / 2, height)
        return together([Prop(draped, cover.faces).at(z=height), head, pillows, things])

    def stairs(self) -> Prop:
        width, rise, going = self.between(0.8, 1.3), self.between(0.16, 0.21), self.between(0.23, 0.3)
        steps, railed = self.rng.integers(3, 11), self.chance(0.6)
        parts = [box(width, going + 0.02, rise * (k + 1), y=k * going) for k in range(steps)]
        parts += [
            box(0.04, 0.04, 0.9, width / 2, k * going / 2, rise * (k // 2 + 1)) for k in range(2 * steps * railed)
        ]
        return together(parts).at(heading=self.rng.integers(-1, 2) * np.pi / 2).standing()

    def curtain(self) -> Prop:
        width, height = self.between(0.6, 3), self.between(1.4, 2.5)
        cloth = sheet(width / 0.03, 4, 1).scaled((0.03, height / 4, 1)).tilted([np.pi / 2, 0, 0]).at(z=2.5 - height / 2)
        folds = waves(self.rng, cloth.points * (1, 1, 0.04), self.between(0.15, 0.35)) * (
            0,
            self.between(0.015, 0.04),
            0,
        )
        return Prop(cloth.points + folds, cloth.faces)

    def lamp_or_plant(self) -> Prop:
        height = self.between(0.4, 1.5)
        if self.chance(0.5):
            shade = tube(self.between(0.13, 0.25), self.between(0.18, 0.32), taper=self.between(0.5, 1))
            return together([tube(0.14, 0.03), tube(0.02, height), shade.at(z=height)])
        leaves = foliage(self.rng, self.between(0.2, 0.4), 0.1, 200).at(z=0.4 + height / 2)
        return together([tube(0.14, 0.35, taper=1.3), tube(0.015, height), leaves])

    def heap(self) -> Prop:
        base = self.thing(self.between(0.35, 0.9))
        top = self.thing(self.between(0.2, 0.5)).at(z=base.points[:, 2].max() * 0.9, heading=self.between(0, 7))
        return together([base, top] if self.chance(0.4) else [base]).at(heading=self.rng.normal(0, 0.4))

    def _pillows(self, width: float, count: int) -> Prop:
        pillows = [cushion(self.rng, self.between(0.4, 0.75), 0.45, 0.18, lumps=0.015) for _ in range(count)]
        leaning = [pillow.tilted([self.between(0, 1.2), 0, self.rng.normal(0, 0.2)]) for pillow in pillows]
        return together(p.at(self.between(-0.35, 0.35) * width, self.between(-0.1, 0.1), 0.08) for p in leaning)

    def _on_legs(self, width: float, depth: float, height: float) -> Prop:
        leg, top, inset = self.between(0.025, 0.07), self.between(0.025, 0.09), self.between(0.02, 0.08)
        corners = product((inset - width / 2, width / 2 - inset), (inset - depth / 2, depth / 2 - inset))
        legs = [box(leg, leg, height, x, y) for x, y in corners]
        if self.chance(0.25):
            legs = [box(leg, depth, height, x) for x in (-width / 2, width / 2)]
        return together([box(width, depth, top, z=height - top), *legs])

    def _fronted(self, width: float, depth: float, height: float) -> Prop:
        """A box with doors or drawers."""
        across, up = int(width / self.between(0.35, 0.7)) + 1, self.rng.choice([1, 1, 2, 3, 4])
        relief, parts = self.between(0.005, 0.025), [box(width, depth, height)]
        for x, z in product((np.arange(across) + 0.5) * width / across - width / 2, np.arange(up) * height / up):
            parts.append(box(width / across - 0.04, 2 * relief, height / up - 0.04, x, -depth / 2, z + 0.02))
            parts.append(box(0.1, 0.08, 0.02, x, -depth / 2, z + 0.7 * height / up))
        return together(parts)

    def _dining_chair(self) -> Prop:
        width, seat, back = self.between(0.38, 0.52), self.between(0.42, 0.48), self.between(0.33, 0.55)
        rail = back * self.between(0.25, 1)
        slats = [box(0.04, 0.03, back, x) for x in np.linspace(-0.45, 0.45, self.rng.integers(2, 6)) * width]
        rest = together([box(width, 0.035, rail, z=back - rail), *slats]).tilted([-self.between(0, 0.25), 0, 0])
        return together([self._on_legs(width, width, seat), rest.at(0, width / 2, seat)])

    def _swivel_chair(self) -> Prop:
        rest = cushion(self.rng, 0.46, 0.09, self.between(0.35, 0.65)).tilted([-0.15, 0, 0]).at(0, 0.24, 0.54)
        feet = [box(0.32, 0.04, 0.05, 0.16, z=0.05).at(heading=k * 2 * np.pi / 5) for k in range(5)]
        arms = [box(0.06, 0.3, 0.04, x, z=0.66) for x in (-0.28, 0.28)] * self.chance(0.6)
        return together([cushion(self.rng, 0.5, 0.5, 0.1).at(z=0.42), tube(0.03, 0.45), rest, *feet, *arms])
