"""Triangle soups to build scenes from. Lengths are metres, z is up, and a prop stands on z = 0."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import trimesh
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from remend.geometry.poses import normalised
from remend.geometry.voxels import voxel_labels

_WAVES = 12
_CUBE = trimesh.creation.box()
_TUBE = trimesh.creation.cylinder(radius=1, height=1, sections=14)
_BALL = trimesh.creation.icosphere(subdivisions=2)


class Prop(NamedTuple):
    points: np.ndarray
    faces: np.ndarray

    def at(self, x: float = 0, y: float = 0, z: float = 0, *, heading: float = 0) -> Prop:
        """Turned about the vertical, then shifted."""
        cos, sin = np.cos(heading), np.sin(heading)
        return Prop(self.points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + (x, y, z), self.faces)

    def tilted(self, rotation_vector: ArrayLike) -> Prop:
        return Prop(Rotation.from_rotvec(rotation_vector).apply(self.points), self.faces)

    def scaled(self, factors: ArrayLike) -> Prop:
        return Prop(self.points * np.asarray(factors), self.faces)

    def standing(self) -> Prop:
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        return self.at(-(low[0] + high[0]) / 2, -(low[1] + high[1]) / 2, -low[2])


def together(props: Iterable[Prop]) -> Prop:
    props = list(props)
    starts = np.cumsum([0, *(len(prop.points) for prop in props)])
    faces = [prop.faces + start for prop, start in zip(props, starts, strict=False)]
    return Prop(np.concatenate([np.empty((0, 3)), *(p.points for p in props)]), np.concatenate([_NO_FACES, *faces]))


_NO_FACES = np.empty((0, 3), int)
_UNIT_BOX, _UNIT_TUBE, _UNIT_BALL = (Prop(np.array(m.vertices), np.array(m.faces)) for m in (_CUBE, _TUBE, _BALL))


def box(width: float, depth: float, height: float, x: float = 0, y: float = 0, z: float = 0) -> Prop:
    return Prop(_UNIT_BOX.points * (width, depth, height) + (x, y, z + height / 2), _UNIT_BOX.faces)


def tube(radius: float, height: float, *, taper: float = 1) -> Prop:
    """A cylinder, or a cone whose top is `taper` times as wide as its foot."""
    points = _UNIT_TUBE.points * (radius, radius, height) + (0, 0, height / 2)
    points[points[:, 2] > height / 2, :2] *= taper
    return Prop(points, _UNIT_TUBE.faces)


def cushion(rng: np.random.Generator, width: float, depth: float, height: float, *, lumps: float = 0.01) -> Prop:
    """A lumpy superellipsoid."""
    points = np.sign(_UNIT_BALL.points) * np.abs(_UNIT_BALL.points) ** rng.uniform(0.2, 0.8)
    points = points * (width / 2, depth / 2, height / 2) + (0, 0, height / 2)
    return Prop(points + lumps * waves(rng, points, max(width, depth) / 2), _UNIT_BALL.faces)


def sheet(width: float, depth: float, step: float) -> Prop:
    """A level grid of triangles about `step` wide."""
    x, y = (np.linspace(-side / 2, side / 2, int(side / step) + 2) for side in (width, depth))
    points = np.stack(np.meshgrid(x, y, [0.0], indexing="ij"), axis=-1).reshape(-1, 3)
    corner = np.arange(len(points)).reshape(len(x), len(y))[:-1, :-1].reshape(-1, 1)
    return Prop(points, np.r_[corner + np.array([0, len(y), 1]), corner + np.array([1, len(y), len(y) + 1])])


def foliage(rng: np.random.Generator, radius: float, leaf: float, count: int) -> Prop:
    """Loose triangles in clumps about the origin."""
    clumps = rng.normal(scale=radius / 2, size=(rng.integers(3, 14), 3))
    centres = rng.choice(clumps, count) + rng.normal(scale=radius / 5, size=(count, 3))
    corners = centres[:, None] + rng.normal(scale=leaf / 2, size=(count, 3, 3))
    return Prop(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


def ornament(points: np.ndarray, faces: np.ndarray, detail: int) -> Prop:
    """A mesh at size one, standing, with its vertices merged on a grid of `detail` cells a side."""
    points = (points - points.mean(axis=0)) / np.ptp(points, axis=0).max()
    labels, _ = voxel_labels(points, 1 / detail)
    faces = labels[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return Prop(points[np.unique(labels, return_index=True)[1]], faces).standing()


def waves(rng: np.random.Generator, points: np.ndarray, wavelength: float) -> np.ndarray:
    """A smooth random (n, 3) field of unit variance."""
    frequencies = normalised(rng.normal(size=(_WAVES, 3))) * rng.uniform(0.5, 1.5, (_WAVES, 1)) * 2 * np.pi / wavelength
    phases = (points @ frequencies.T + rng.uniform(0, 2 * np.pi, _WAVES)).astype(np.float32)
    return np.sin(phases) @ rng.normal(scale=np.sqrt(2 / _WAVES), size=(_WAVES, 3))
