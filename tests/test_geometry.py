import numpy as np
from numba import njit
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from remend.geometry.grid import NOTHING, nearest, nearest_grid
from remend.geometry.icp import SYSTEM_SHAPE, add_plane, take_step
from remend.geometry.pose_graph import Link, relaxed
from remend.geometry.poses import displacement, inverse, moved, normalised, random_pose, rigid
from remend.geometry.voxels import voxel_labels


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
