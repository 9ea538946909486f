import numpy as np
import pytest

from remend.geometry.poses import moved, random_pose
from remend.geometry.sampling import sample_mesh
from remend.simulate.furniture import Workshop
from remend.simulate.props import box, sheet, together, waves


class Yard:
    """Rolling ground with things strewn over it, `length` by 2 m. Every call samples its surface afresh."""

    noise = 0.003

    def __init__(self, seed, length=6.0):
        self.rng = rng = np.random.default_rng([9, seed])
        ground, shop = sheet(length, 2, 0.05).at(length / 2), Workshop(rng)
        ground.points[:, 2] = 0.03 * waves(rng, ground.points, 1.5)[:, 2]
        spots = rng.uniform((0, -0.9), (length, 0.9), (int(7 * length), 2))
        things = [shop.thing(rng.uniform(0.2, 0.6)).at(*spot, heading=rng.uniform(0, 7)) for spot in spots]
        self.mesh, self.length = together([ground, box(length, 0.01, 0.4, length / 2, 1), *things]), length

    def scan(self, start, end, density=8000):
        """What faces upwards or sideways between x = `start` and `end`, at about `density` points a metre."""
        points, normals, _ = sample_mesh(*self.mesh, int(density * self.length), self.rng)
        points = points[(start < points[:, 0]) & (points[:, 0] < end) & (normals[:, 2] > -0.5) & (points[:, 2] > -0.1)]
        return points + self.rng.normal(scale=self.noise, size=points.shape)


@pytest.fixture
def yard():
    return Yard(0)


@pytest.fixture
def make_yard():
    return Yard


@pytest.fixture
def pair(yard, rng):
    """(source, target, target_from_source), of which half overlaps."""
    truth = random_pose(rng, 3)
    return moved(np.linalg.inv(truth), yard.scan(0, 2.4)), yard.scan(1.2, 3.6), truth
