import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree

from remend.geometry.neighbours import k_nearest
from remend.geometry.normals import plane_normals
from remend.geometry.poses import moved, normalised, random_pose, turned
from remend.geometry.sampling import sample_mesh, spacing, thin


@pytest.fixture
def sphere(rng):
    return normalised(rng.normal(size=(8000, 3)))


def test_thinning_covers_the_surface_with_points_kept_apart(sphere):
    tree = cKDTree(sphere[thin(sphere, sphere, 0.1)])
    assert tree.query(sphere)[0].max() < 0.1
    assert tree.query(tree.data, 2)[0][:, 1].min() >= 0.1


def test_thinning_keeps_both_sides_of_a_wall(sphere):
    kept = thin(np.r_[sphere, 0.99 * sphere], np.r_[sphere, -sphere], 0.1)
    assert np.mean(kept < len(sphere)) == pytest.approx(0.5, abs=0.03)


def test_thinning_ignores_order_and_pose(sphere, rng):
    order, pose = rng.permutation(len(sphere)), random_pose(rng)
    again = thin(moved(pose, sphere[order]), turned(pose, sphere[order]), 0.1)
    assert np.array_equal(order[again], thin(sphere, sphere, 0.1))


def test_spacing_gives_the_area(sphere):
    assert spacing(sphere) ** 2 * len(sphere) == pytest.approx(4 * np.pi, rel=0.1)


def test_mesh_samples_follow_area(rng):
    box = trimesh.creation.box((1, 2, 3))
    _, normals, _ = sample_mesh(box.vertices, box.faces, 2200, rng)
    assert np.abs(normals).sum(axis=0) == pytest.approx([1200, 600, 400], abs=10)


def test_plane_normals_of_a_sphere_are_radial(sphere):
    neighbours = k_nearest(sphere, sphere, 12)[1]
    normals = plane_normals(sphere, neighbours, np.ones(neighbours.shape))
    assert np.abs((normals * sphere).sum(axis=1)).min() > 0.99
