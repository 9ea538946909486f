import numpy as np
import pytest
from numba import njit
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from remend.geometry.grid import NOTHING, nearest, nearest_grid
from remend.geometry.icp import SYSTEM_SHAPE, add_plane, take_step
from remend.geometry.points import bounds_of, centre_of, radius_of
from remend.geometry.pose_graph import Link, relaxed
from remend.geometry.poses import (
    displacement,
    inverse,
    moved,
    nearest_rotation,
    normalised,
    random_pose,
    rigid,
    twist_stiffness,
)
from remend.geometry.voxels import voxel_labels, voxel_means


@njit
def look_up(grid, queries):
    return [nearest(grid, (q[0], q[1], q[2])) for q in queries]


@njit
def plane_system(points, onto, normals):
    system = np.zeros(SYSTEM_SHAPE)
    for p, q, n in zip(points, onto, normals):  # noqa: B905
        add_plane(system, (p[0], p[1], p[2]), (n[0], n[1], n[2]), ((p - q) * n).sum(), 1.0)
    return system


@njit
def step(system, pose):
    take_step(system, pose, (0.0, 0.0, 0.0), 1e-9)


def nudge(rng):
    return rigid(Rotation.from_rotvec(rng.normal(scale=0.1, size=3)).as_matrix(), rng.normal(scale=0.1, size=3))


def test_a_pose_times_its_inverse_is_the_identity(rng):
    poses = np.array([random_pose(rng) for _ in range(5)])
    assert np.allclose(poses @ inverse(poses), np.eye(4))


def test_the_grid_finds_a_point_within_a_cell_of_the_nearest(rng):
    points, queries = 20 * normalised(rng.normal(size=(3000, 3))), rng.uniform(-30, 30, (5000, 3))
    found = np.array(look_up(nearest_grid(points, 0.5, 3.0), queries))
    true, diagonal = cKDTree(points).query(queries)[0], 0.5 * 3**0.5
    hit = found != NOTHING
    assert hit[true < 3 - diagonal].all()
    assert not hit[true > 3 + diagonal].any()
    assert (np.linalg.norm(points[found] - queries, axis=1) - true)[hit].max() < diagonal


def test_plane_steps_recover_a_planted_pose(rng):
    points, normals = rng.normal(size=(50, 3)), normalised(rng.normal(size=(50, 3)))
    truth, pose = nudge(rng), np.eye(4)
    for _ in range(6):
        step(plane_system(moved(pose, points), moved(truth, points), normals), pose)
    assert np.allclose(pose, truth, atol=1e-9)


def test_relaxing_closes_a_loop(rng):
    points, normals = rng.normal(size=(50, 3)), normalised(rng.normal(size=(50, 3)))
    truth = np.array([random_pose(rng) for _ in range(4)])
    poses = dict(enumerate([truth[0], *(pose @ nudge(rng) for pose in truth[1:])]))

    def link(a, b):
        now, wanted = inverse(poses[b]) @ poses[a], inverse(truth[b]) @ truth[a]
        return Link(a, b, plane_system(moved(now, points), moved(wanted, points), normals))

    for _ in range(6):
        poses = relaxed(poses, [link(a, (a + 1) % 4) for a in range(4)])
    assert max(displacement(a, b, points) for a, b in zip(poses.values(), truth, strict=True)) < 1e-7


def test_voxels_are_numbered_in_order_of_appearance_however_many_there_are(rng):
    points = rng.normal(scale=12, size=(60_000, 3)) + np.array([4e6, -5e6, 0])
    labels, count = voxel_labels(points, 1.0)
    _, first, same = np.unique(np.floor(points), axis=0, return_index=True, return_inverse=True)
    assert count == len(first)
    assert np.array_equal(labels, np.argsort(np.argsort(first))[same])


@pytest.mark.parametrize("count", [1, 31, 32, 20_001])
def test_summaries_agree_with_numpy_far_from_the_origin(rng, count):
    points = rng.normal(size=(count, 3)) + np.array([4e6, -5e6, 0])
    assert np.array_equal(bounds_of(points), [points.min(axis=0), points.max(axis=0)])
    assert np.allclose(centre_of(points), points.mean(axis=0), rtol=0, atol=1e-6)
    assert radius_of(points) == pytest.approx(np.sqrt(points.var(axis=0).sum()))


def test_a_cloud_that_is_averaged_in_parts_keeps_each_cell_whole(rng):
    cells = np.unique(rng.integers(-60, 60, (100_000, 3)), axis=0)
    points = rng.permutation(np.concatenate([cells + offset for offset in (0.125, 0.375, 0.625, 0.875)]))
    means = voxel_means(points, 1.0)
    assert np.array_equal(means[np.lexsort(means.T[::-1])], cells + 0.5)


def test_a_twist_moves_points_as_its_stiffness_says(rng):
    points, twist = rng.normal(size=(50, 3)) + 5, rng.normal(size=6)
    motions = np.cross(twist[:3], points) + twist[3:]
    assert twist @ twist_stiffness(points) @ twist == pytest.approx(np.square(motions).sum(axis=1).mean())


def test_the_nearest_rotation_is_never_a_reflection():
    assert np.allclose(nearest_rotation(np.diag([3.0, 2.0, -1.0])), np.eye(3))
