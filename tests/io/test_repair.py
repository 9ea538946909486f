import numpy as np
import pytest
import trimesh

from remend import Shape
from remend.geometry.grouping import distinct_rows
from remend.geometry.repair import clean_mesh
from remend.io.merging import merged


def triangles(shape):
    """The mesh as a set of wound triangles, whatever its numbering."""
    corners = [list(map(tuple, triangle)) for triangle in shape.points[shape.faces].tolist()]
    return sorted(min(tuple(c[k:] + c[:k]) for k in range(3)) for c in corners)


@pytest.mark.parametrize("holes", [0, 12])
@pytest.mark.parametrize("flipped_share", [0, 0.1, 0.5, 0.9, 1])
def test_a_spoiled_mesh_cleans_to_the_sound_one(lump, rng, flipped_share, holes):
    points = lump().points + 1e6
    sound = Shape(points, faces=np.delete(lump().faces, 25 * np.arange(holes), axis=0))
    faces = rng.permutation(np.r_[sound.faces, sound.faces[:5], [[0, 0, 1]]])
    flipped = rng.random(len(faces)) < flipped_share
    faces[flipped] = faces[flipped, ::-1]
    soup = Shape(points[faces].reshape(-1, 3), faces=np.arange(faces.size).reshape(-1, 3))
    speck = Shape(lump(1).points / 50 + 1e6 + 9, faces=lump().faces)
    cleaned = clean_mesh(merged([soup, speck]))
    assert triangles(cleaned) == triangles(sound)
    assert len(cleaned.points) == len(np.unique(sound.faces))


def test_an_open_sheet_keeps_the_side_that_most_of_it_has(lump):
    points, faces = lump().points, lump().faces
    inward = faces[points[faces, 0].mean(axis=1) > 0.2][:, ::-1]
    spoiled = np.r_[inward[:5, ::-1], inward[5:]]
    assert triangles(clean_mesh(Shape(points, faces=spoiled))) == triangles(Shape(points, faces=inward))


@pytest.mark.parametrize("step", [1, -1])
def test_a_cavity_keeps_facing_inwards(lump, step):
    hollow = merged([lump(), Shape(lump().points / 2, faces=lump().faces[:, ::-1])])
    assert triangles(clean_mesh(Shape(hollow.points, faces=hollow.faces[:, ::step]))) == triangles(hollow)


def test_a_surface_of_many_small_islands_is_kept(lump, rng):
    points = lump().points[lump().faces].reshape(-1, 3)
    shape = Shape(points + rng.normal(scale=1e-5, size=points.shape), faces=np.arange(len(points)).reshape(-1, 3))
    assert triangles(clean_mesh(shape)) == triangles(shape)


def test_values_follow_their_points():
    box = trimesh.creation.box()
    points = box.triangles.reshape(-1, 3)
    cleaned = clean_mesh(Shape(points, faces=np.arange(36).reshape(-1, 3), attributes={"x": points[:, 0]}))
    assert np.array_equal(cleaned.attributes["x"], cleaned.points[:, 0])


@pytest.mark.parametrize("faces", [[[0, 1, 2]], [[0, 0, 1]]])
def test_a_mesh_without_area_becomes_a_cloud(faces):
    assert clean_mesh(Shape(np.outer([0.0, 1, 2], [1, 0, 0]), faces=np.array(faces))).faces is None


def test_distinct_rows_agree_with_numpy(rng):
    rows = rng.integers(-3, 4, (2000, 3)) * rng.choice([-0.5, 0.5], (2000, 3))
    first, inverse = distinct_rows(rows)
    assert np.array_equal(first, np.sort(np.unique(rows, axis=0, return_index=True)[1]))
    assert np.array_equal(rows[first][inverse], rows)
