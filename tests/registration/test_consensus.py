import numpy as np
import pytest

from remend.descriptors.surface import Surface
from remend.geometry.poses import displacement, normalised, random_pose
from remend.geometry.tables import placed
from remend.registration.consensus import propose
from remend.registration.matching import Matches
from remend.registration.support import Support


def scattered(rng, count):
    return Surface(rng.uniform(-30, 30, (count, 3)), normalised(rng.normal(size=(count, 3))), np.zeros((count, 3)))


@pytest.mark.parametrize(("count", "right"), [(5, 5), (65, 10), (3000, 30)])
def test_a_planted_pose_comes_first_among_wrong_matches(rng, count, right):
    source, target, truth = scattered(rng, count), scattered(rng, count), random_pose(rng, 10)
    chosen, true = rng.permutation(count)[:right], placed(source, truth)
    target.points[chosen], target.normals[chosen] = true.points[chosen], -true.normals[chosen]
    best = propose(Support(Matches(source, target, np.ones(count, bool))))[0]
    assert displacement(best, truth, source.points) < 0.1


def test_two_matches_propose_nothing(rng):
    sites = scattered(rng, 2)
    assert propose(Support(Matches(sites, sites, np.ones(2, bool)))).shape == (0, 4, 4)
