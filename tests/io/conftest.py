from io import BytesIO

import numpy as np
import pytest
import trimesh
from PIL import Image

from remend.geometry.shape import Shape, Texture


@pytest.fixture
def lump():
    """Makes a closed mesh without symmetry, another for each seed."""

    def make(seed=0, **fields):
        sphere = trimesh.creation.icosphere(2)
        radii = np.random.default_rng(seed).uniform(0.9, 1.1, (len(sphere.vertices), 1))
        return Shape(np.array(sphere.vertices * radii * (1, 2, 3)), faces=np.array(sphere.faces), **fields)

    return make


@pytest.fixture
def painted(lump):
    """A mesh whose upper faces show a red picture, and whose lower faces a blue one."""

    def picture(color):
        buffer = BytesIO()
        Image.new("RGB", (8, 8), color).save(buffer, "PNG")
        return buffer.getvalue()

    shape = lump()
    uv = np.random.default_rng(0).random((len(shape.faces), 3, 2), np.float32)
    is_low = shape.points[shape.faces, 2].mean(axis=1) < 0
    return lump(texture=Texture(uv, (picture("red"), picture("blue")), is_low.astype(np.int16)))
