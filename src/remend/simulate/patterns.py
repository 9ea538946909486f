"""Ideal breaks with as many pieces as Breaking Bad's: the training and test data of PHFormer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal, get_args

import numpy as np
from manifold3d import Manifold

from remend.geometry.shape import Shape
from remend.simulate import shapes
from remend.simulate.cracking import Fragment, crack
from remend.simulate.cutters import Material, Style
from remend.simulate.solids import at_unit_size, mesh_of, solid_from, wall_thickness
from remend.simulate.trays import THIN_WALLS, generated_solid

Split = Literal["train", "val"]

MOST_PIECES = 20
_FURTHER_PIECE = 0.79  # the chance of each piece after the third, which makes the mean 4.2
_BREAKS_OF_A_SHAPE = 4  # in training: making a shape takes as long as breaking it
_MESH_SHARE, _CUT_SHARE = 0.35, 0.1
_TOLERANCE = 0.0004  # of the diagonal: far below what a thousand points can show, and several times as quick to break


class Breaker:
    """Breaks objects by number. The `val` split has families that `train` lacks; `meshes` join the training ones."""

    def __init__(self, split: Split, meshes: Sequence[Shape] = ()) -> None:
        self.split, self.meshes = split, meshes
        self._stream = [3, get_args(Split).index(split), 0]
        self._training_solid = lru_cache(2)(self._training_solid_of)

    def broken(self, number: int) -> tuple[str, list[Fragment]]:
        """The family, and the pieces. The object's longest side is one, as in Breaking Bad."""
        rng = np.random.default_rng([*self._stream, number])
        count = 2 if rng.random() < 0.5 else min(MOST_PIECES, 2 + int(rng.geometric(1 - _FURTHER_PIECE)))
        shape = number // _BREAKS_OF_A_SHAPE
        while True:
            material = Material.draw(rng.choice(get_args(Style)), rng)
            if self.split == "train":
                family, solid = self._training_solid(shape)
                material = replace(material, flaking=float(rng.choice([0, 0, 0.4])))
            else:
                family, solid = generated_solid(shapes.HELD_OUT_THIN, shapes.HELD_OUT_THICK, rng.random() < 0.5, rng)
            if fragments := crack(solid, count, material, rng):
                side = np.ptp(mesh_of(solid)[0], axis=0).max()
                return family, [fragment._replace(points=fragment.points / side) for fragment in fragments]
            shape = int(rng.integers(2**31))

    def _training_solid_of(self, shape: int) -> tuple[str, Manifold]:
        rng = np.random.default_rng([*self._stream, shape, 1])
        while self.meshes and rng.random() < _MESH_SHARE:
            mesh = self.meshes[int(rng.integers(len(self.meshes)))]
            if mesh.faces is not None and (solid := solid_from(mesh.points, mesh.faces)).volume() > 0:
                solid = at_unit_size(solid)
                if wall_thickness(solid) > THIN_WALLS[0]:
                    return "mesh", solid.simplify(_TOLERANCE)
        thin = shapes.TRAINING_CUT if rng.random() < 2 * _CUT_SHARE else shapes.TRAINING_THIN
        family, solid = generated_solid(thin, shapes.TRAINING_THICK, rng.random() < 0.5, rng)
        return family, solid.simplify(_TOLERANCE)
