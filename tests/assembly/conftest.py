import numpy as np
import pytest

import remend
from remend.simulate import shapes
from remend.simulate.solids import mesh_of


def broken(solid, pieces, **options):
    points, faces, _ = mesh_of(solid)
    return remend.fracture(remend.Shape(points, faces=faces), pieces, scatter=True, **options)


@pytest.fixture(scope="session")
def breaking():
    """Breaks and scatters an object of a family that no network was trained on."""
    return lambda family, pieces, *sizes, seed=0, **options: broken(
        getattr(shapes, family)(np.random.default_rng(seed), *sizes), pieces, seed=seed, **options
    )


@pytest.fixture(scope="session")
def column(breaking):
    return breaking("column", 5, spacing=0.006, noise=0.0003, chips=0.1)


@pytest.fixture(scope="session")
def mended_column(column):
    return remend.assemble(column)
