import numpy as np
import pytest

import remend
from remend.datasets.breaks import breaks_in
from remend.datasets.patterns import scattered
from remend.simulate import shapes
from remend.simulate.solids import mesh_of


@pytest.fixture(scope="session")
def break_set(tmp_path_factory):
    """Three breaks as `remend fracture` writes them, of families that no network was trained on."""
    root, rng = tmp_path_factory.mktemp("breaks"), np.random.default_rng(0)
    solids = {
        "dishes/a": (shapes.tureen(rng, 0.012), 4),
        "rings/a": (shapes.quern(rng), 3),
        "rings/b": (shapes.quern(rng), 2),
    }
    for name, (solid, count) in solids.items():
        points, faces, _ = mesh_of(solid)
        remend.fracture(remend.Shape(points, faces=faces), count, scatter=True).save(root / name)
    return root


@pytest.fixture(scope="session")
def patterns(break_set):
    return [entry.make() for entry in breaks_in(break_set, "everyday", "val")]


@pytest.fixture(scope="session")
def dish(patterns):
    """A thin wall in four pieces of 1,000 points, and their true poses."""
    return scattered(patterns[0], np.random.default_rng(0))


@pytest.fixture(scope="session")
def ring(patterns):
    return scattered(patterns[1], np.random.default_rng(0))
