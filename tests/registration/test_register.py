import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import remend
from remend.geometry.poses import displacement, inverse, moved, normalised, random_pose, rigid


def error(source, target, truth, **options):
    result = remend.register(source, target, **options)
    assert result.accepted, result.reason
    return displacement(result.transform, truth, source[np.isfinite(source).all(axis=1)][:1000])


def test_a_planted_pose_is_recovered_to_below_the_noise(pair, yard):
    source, target, truth = pair
    result = remend.register(source, target)
    assert result.accepted and result.confidence > 0.99
    assert displacement(result.transform, truth, source) < yard.noise / 2
    assert 0.35 < result.overlap < 0.65
    assert 0 < result.residual < yard.noise


def test_it_is_repeatable_and_leaves_its_input_alone(pair):
    source, target, _ = pair
    copy = source.copy()
    assert np.array_equal(remend.register(source, target).transform, remend.register(source, target).transform)
    assert np.array_equal(source, copy)


def test_pose_order_unit_and_direction_do_not_matter(pair, rng):
    source, target, _ = pair
    pose = random_pose(rng)
    plain = remend.register(source, target)
    other = remend.register(1000 * target, 1000 * rng.permutation(moved(pose, source)))
    assert other.scale == pytest.approx(1000 * plain.scale, rel=0.01)
    back = inverse(rigid(other.transform[:3, :3], other.transform[:3, 3] / 1000)) @ pose
    assert displacement(back, plain.transform, source) < 0.002


def test_survey_coordinates_keep_their_precision(pair, yard):
    source, target, truth = pair
    first, second = rigid(None, np.array([6e5, 5.4e6, 300])), rigid(None, np.array([4e5, 7.1e6, 90]))
    assert error(moved(first, source), moved(second, target), second @ truth @ inverse(first)) < yard.noise


def test_nans_strays_and_duplicates_are_ignored(pair, yard, rng):
    source, target, truth = pair
    source = np.r_[source, source[:4000], np.full((50, 3), np.nan), rng.normal(scale=1e5, size=(20, 3))]
    target = np.r_[target, np.zeros((30_000, 3)), rng.uniform(-20, 20, (300, 3))]
    assert error(source, target, truth) < yard.noise


def test_densities_may_differ_thirtyfold(yard, rng):
    pose = random_pose(rng)
    assert error(yard.scan(0, 2.4, 1500), moved(pose, yard.scan(0.8, 3.2, 45_000)), pose) < 2 * yard.noise


def test_a_few_hundred_points_are_enough(rng):
    def lump(count):
        x, y, z = (directions := normalised(rng.normal(size=(count, 3)))).T
        return (
            directions
            * (1 + 0.3 * np.sin(3 * x + 1) * np.cos(2 * y) + 0.25 * z * x + 0.2 * y**3)[:, None]
            * (1.4, 1, 0.8)
        )

    pose = random_pose(rng)
    assert error(lump(500), moved(pose, lump(500)), pose) < 0.04  # points are 0.17 apart


def test_aligned_scans_stay_where_they_are(yard):
    scan = yard.scan(0, 2.4)
    assert error(scan, yard.scan(1, 3.4), np.eye(4)) < yard.noise
    assert error(scan, scan, np.eye(4)) < yard.noise / 100


def test_a_small_scan_is_found_in_a_large_map(make_yard, rng):
    yard, pose = make_yard(1, length=40), random_pose(rng)
    assert error(yard.scan(21, 22.5), moved(pose, yard.scan(0, 40)), pose) < yard.noise


def test_a_mesh_of_few_vertices_is_matched_by_its_surface(make_yard, rng):
    yard, pose = make_yard(2, length=2), random_pose(rng)
    model = remend.Shape(moved(pose, yard.mesh.points), faces=yard.mesh.faces)
    assert error(yard.scan(0, 2), model, pose) < yard.noise


def test_level_scans_turn_only_about_the_vertical(yard):
    truth = rigid(Rotation.from_euler("z", 2.2).as_matrix(), np.array([3, -1, 0.5]))
    source = yard.scan(0, 2.4)
    result = remend.register(source, moved(truth, yard.scan(1.2, 3.6)), level=True)
    assert result.accepted and displacement(result.transform, truth, source) < yard.noise
    assert np.allclose(result.transform[2, :3], (0, 0, 1), atol=1e-7)


def test_a_tilted_scan_is_not_accepted_as_level(yard):
    tilt = rigid(Rotation.from_euler("x", 0.9).as_matrix())
    assert not remend.register(yard.scan(0, 2.4), moved(tilt, yard.scan(1.2, 3.6)), level=True).accepted


def test_repeated_surroundings_need_a_start(yard):
    source, shift = yard.scan(0.3, 1.9), rigid(None, np.array([0, 5.0, 0]))
    twice = np.r_[yard.scan(0, 2.2), moved(shift, yard.scan(0, 2.2))]
    assert "Another pose" in remend.register(source, twice).reason
    rough = shift @ rigid(Rotation.from_euler("y", 0.15).as_matrix(), 0.1)
    assert error(source, twice, shift, start=rough) < yard.noise


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_unrelated_scans_are_not_accepted(yard, make_yard, seed):
    result = remend.register(yard.scan(0, 2.4), make_yard(seed).scan(0, 2.4))
    assert not result.accepted and result.confidence < 0.5


SLIDING = {
    "plane": lambda u, v: np.c_[2 * u, v, 0 * u],
    "fold": lambda u, v: np.c_[2 * u, v.clip(0), (-v).clip(0)],
    "cylinder": lambda u, v: np.c_[2 * u, np.cos(np.pi * v), np.sin(np.pi * v)],
    "sphere": lambda u, v: np.c_[u, np.sqrt(1 - u**2) * np.cos(np.pi * v), np.sqrt(1 - u**2) * np.sin(np.pi * v)],
}


@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize("shape", SLIDING)
def test_shapes_that_can_slide_are_not_accepted(shape, noise, rng):
    first, second = (SLIDING[shape](*rng.uniform(-1, 1, (2, 8000))) + rng.normal(0, noise, (8000, 3)) for _ in range(2))
    result = remend.register(first, moved(random_pose(rng), second))
    assert not result.accepted and "slide" in result.reason


@pytest.mark.parametrize("shape", ["line", "fog", "specks"])
def test_what_is_no_surface_is_not_accepted(shape, rng):
    make = {
        "line": lambda: np.outer(rng.random(2000), (1, 2, 3)),
        "fog": lambda: rng.random((3000, 3)),
        "specks": lambda: rng.random((25, 3)),
    }[shape]
    result = remend.register(make(), make())
    assert not result.accepted and np.isfinite(result.transform).all()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"start": np.diag([2.0, 2, 2, 1])}, "not a rigid motion"),
        ({"start": np.diag([-1.0, 1, 1, 1])}, "not a rigid motion"),
        ({"start": np.eye(3)}, "not a 4×4 matrix"),
        ({"start": "missing.txt"}, "missing.txt"),
        ({"scale": 1e-5}, "does not suit"),
        ({"scale": float("nan")}, "does not suit"),
        ({"model": "best"}, "no model"),
        ({"weights": "missing.onnx"}, "missing.onnx"),
    ],
)
def test_unusable_options_are_named(pair, options, complaint):
    with pytest.raises(remend.InputError, match=complaint):
        remend.register(*pair[:2], **options)


def test_too_few_points_are_named(pair):
    with pytest.raises(remend.InputError, match="the target has 10 distinct points"):
        remend.register(pair[0], np.tile(pair[1][:10], (5, 1)))


def test_scans_in_different_units_are_pointed_out(pair):
    with pytest.raises(remend.InputError, match=r"the target is too much larger .* share a unit"):
        remend.register(pair[0], 1000 * pair[1])
