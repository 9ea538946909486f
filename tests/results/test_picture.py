import itertools

import numpy as np
import pytest
import trimesh
from scipy import ndimage

from remend import Shape
from remend.geometry.poses import moved, normalised, random_pose, rigid
from remend.results.arrangement import arrange
from remend.results.layout import shelve, standing_view
from remend.results.picture import BACKGROUND, before_and_after, render

RED, BLUE = (255, 0, 0), (0, 0, 255)


def ball(kind):
    if kind == "mesh":
        sphere = trimesh.creation.icosphere(3)
        return Shape(np.array(sphere.vertices), faces=np.array(sphere.faces))
    points = normalised(np.random.default_rng(0).normal(size=(8000, 3)))
    return Shape(points, points if kind == "normals" else None)


def drawn(picture):
    return (np.asarray(picture) != BACKGROUND).any(axis=2)


@pytest.mark.parametrize("kind", ["mesh", "normals", "points"])
def test_a_ball_is_a_solid_disc_lit_from_the_upper_left(kind):
    picture = render([ball(kind)], colors=[RED], size=(300, 300))
    covered, red = drawn(picture), np.asarray(picture)[..., 0]
    assert covered.sum() / covered.any(axis=0).sum() ** 2 == pytest.approx(np.pi / 4, abs=0.03)
    assert red[100:120, 100:120].mean() > red[200:220, 200:220].mean() + 40


@pytest.mark.parametrize("kind", ["mesh", "points"])
@pytest.mark.parametrize("depth", [-3, 3])
def test_the_nearer_shape_hides_the_farther_even_at_survey_coordinates(kind, depth):
    poses = [rigid(translation=np.array([0, 0, z]) + 5e6) for z in (0, depth)]
    red, _, blue = render([ball(kind)] * 2, poses, colors=[RED, BLUE], view=np.eye(3)).getpixel((400, 400))
    assert (red > blue) == (depth > 0)


def test_before_shows_every_piece_apart_and_after_shows_groups_and_loose_pieces():
    group = [(index, rigid(translation=np.array([index, 0, 0]))) for index in range(4)]
    covered = drawn(before_and_after(arrange([ball("mesh")] * 7, [group])))[60:]
    assert [ndimage.label(half)[1] for half in (covered[:, :635], covered[:, 645:])] == [7, 4]


@pytest.mark.parametrize("points", [np.eye(3)[:2], np.outer(np.arange(50.0), [1, 0, 0]), np.eye(3) * 1e-9])
def test_shapes_without_a_surface_still_draw(points):
    assert drawn(render([Shape(points)], size=(100, 100))).any()


def test_shelved_boxes_fit_the_room_without_overlap(rng):
    sizes = rng.uniform(0.1, 3, (30, 2))
    centres, scale = shelve(sizes, (600, 400))
    low, high = centres - scale * sizes / 2 + 1e-6, centres + scale * sizes / 2 - 1e-6
    assert (low >= 0).all()
    assert (high <= (600, 400)).all()
    assert all((high[a] < low[b]).any() or (high[b] < low[a]).any() for a, b in itertools.combinations(range(30), 2))


@pytest.mark.parametrize("height", [4, 0.6])
def test_a_vessel_stands_on_its_base_from_any_pose(rng, height):
    angles = rng.uniform(0, 2 * np.pi, 3000)
    radii = np.r_[np.ones(2500), np.sqrt(rng.random(500))]
    points = np.c_[radii * np.cos(angles), radii * np.sin(angles), np.r_[rng.uniform(0, height, 2500), np.zeros(500)]]
    for pose in (random_pose(rng) for _ in range(4)):
        view = standing_view(moved(pose, points))
        right, down, away = view @ pose[:3, 2]
        assert abs(right) < 0.1
        assert down < 0
        assert away < 0
        assert np.linalg.det(view) == pytest.approx(1)
