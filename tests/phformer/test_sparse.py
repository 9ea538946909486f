import json

import numba
import numpy as np
import pytest
import trimesh

import remend
from remend.evaluation.placement import placement
from remend.geometry.neighbours import k_nearest
from remend.geometry.poses import displacement, inverse, moved, random_pose, rescaled
from remend.geometry.small_clouds import farthest_first, few_nearest
from remend.phformer.lookup import cropped, lookup_of, nearest_site
from remend.phformer.proxies import AT_ONCE
from remend.phformer.readings import reading_of
from remend.phformer.tray import Networks, SparseTray


def test_brute_force_finds_what_a_tree_finds(rng):
    points, queries = rng.normal(size=(500, 3)), 3 * rng.normal(size=(40, 3))
    assert np.array_equal(few_nearest(points, queries, 12), k_nearest(points, queries, 12)[1])
    assert np.array_equal(few_nearest(points[:5], queries, 12), k_nearest(points[:5], queries, 12)[1])
    lookup = cropped(lookup_of(points, points, 0), (0.0, 0.0, 0.0), 1.0)
    search = numba.njit(lambda *arguments: nearest_site(*arguments))
    found = points[[search(lookup, tuple(query), (0.0, 0.0, 0.0)) for query in queries]]
    inside = points[np.linalg.norm(points, axis=1) < 1]
    assert np.allclose(np.linalg.norm(found - queries, axis=1), k_nearest(inside, queries, 1)[0][:, 0], rtol=2e-3)


def test_farthest_points_halve_a_line():
    assert set(farthest_first(np.arange(9.0)[:, None], 5)) == {0, 8, 4, 2, 6}


def test_normals_and_fracture_are_found_without_normals(patterns):
    pattern = patterns[1]
    reading = reading_of(pattern.points[0, :1000].astype(float), Networks.load().finder)
    given = k_nearest(pattern.points[0], reading.points, 1)[1][:, 0]
    assert np.median((reading.normals * pattern.normals[0, given]).sum(axis=1)) > 0.99
    assert ((reading.fractured > 0.5) == pattern.fractured[0, given]).mean() > 0.93


@pytest.mark.parametrize("method", ["phformer-dip", "default"])
def test_sparse_thin_and_thick_pieces_are_mended(dish, ring, method):
    for points, truth in (dish, ring):
        assembly = remend.assemble(list(points), method=method)
        assert placement(assembly, truth, tolerance=0.015) == (len(points) - 1, len(points) - 1, 0)
        assert {join.verified for join in assembly.joins} == {method == "default"}


def test_pose_order_and_unit_do_not_matter(dish, rng):
    poses = np.array([random_pose(rng, 1e3) for _ in dish.points])
    clouds = [1000 * moved(pose, rng.permutation(points)) for pose, points in zip(poses, dish.points, strict=True)]
    expected = [each.transform for each in remend.assemble(list(dish.points), method="phformer-dip").fragments]
    found = np.array([each.transform for each in remend.assemble(clouds[::-1], method="phformer-dip").fragments[::-1]])
    for pose, known, points in zip(rescaled(found, 1e-3) @ poses, expected, dish.points, strict=True):
        assert displacement(pose, rescaled(found[0], 1e-3) @ poses[0] @ inverse(expected[0]) @ known, points) < 1e-3


def test_two_sparse_objects_stay_apart_until_a_best_guess(dish, ring):
    clouds, truth, objects = [*dish.points, *ring.points], [*dish.poses, *ring.poses], [0] * 4 + [1] * 3
    careful, guessed = remend.assemble(clouds), remend.assemble(clouds, best_guess=True)
    assert placement(careful, truth, objects=objects, tolerance=0.015) == (5, 5, 0)
    assert len(guessed.groups) == 1
    owner = dict(zip((each.id for each in guessed.fragments), objects, strict=True))
    for join in guessed.joins:
        assert join.verified == (owner[join.between[0]] == owner[join.between[1]])
        assert join.verified or join.confidence < 0.5


def test_unbroken_objects_stay_alone(rng):
    solids = [trimesh.creation.box(size) for size in ((1, 1, 0.5), (1, 1, 0.3), (1, 0.5, 0.7))]
    solids += [trimesh.creation.cylinder(0.3, height) for height in (0.5, 0.8)]
    assert not remend.assemble([trimesh.sample.sample_surface(solid, 1000, seed=rng)[0] for solid in solids]).joins


def test_a_forbidden_pair_never_meets(ring, tmp_path):
    shapes = [remend.Shape(points, name=name) for points, name in zip(ring.points, "abc", strict=True)]
    (path := tmp_path / "constraints.json").write_text(json.dumps({"format": 1, "pins": [], "forbidden": [["a", "b"]]}))
    assembly = remend.assemble(shapes, constraints=path)
    assert len(assembly.groups) == 2 and ("a", "b") not in [join.between for join in assembly.joins]
    assert all(candidate.between[0] == assembly.loose[0].id for candidate in assembly.candidates)


def test_a_pin_on_a_sparse_tray_is_kept_exactly(ring, tmp_path):
    shapes = [remend.Shape(points, name=name) for points, name in zip(ring.points, "abc", strict=True)]
    pose = inverse(ring.poses[0]) @ ring.poses[1]
    pins = [{"between": ["a", "b"], "first_from_second": pose.tolist()}]
    (path := tmp_path / "constraints.json").write_text(json.dumps({"format": 1, "pins": pins}))
    assembly = remend.assemble(shapes, constraints=path)
    assert placement(assembly, ring.poses) == (2, 2, 0)
    assert np.allclose(inverse(assembly.fragments[0].transform) @ assembly.fragments[1].transform, pose, atol=1e-9)


def test_a_best_guess_leaves_the_verified_joins_of_dense_scans_alone(break_set):
    files = [*sorted((break_set / "rings/a").glob("*.ply")), break_set / "dishes/a/piece_000.ply"]
    careful, guessed = remend.assemble(files), remend.assemble(files, best_guess=True)
    assert (len(careful.groups), len(guessed.groups)) == (2, 1)
    assert tuple(join for join in guessed.joins if join.verified) == careful.joins
    before, after = ([each.transform for each in result.fragments[:3]] for result in (careful, guessed))
    assert np.allclose(inverse(before[0]) @ before, inverse(after[0]) @ after)


def test_every_pair_of_a_large_tray_is_matched(dish):
    count = AT_ONCE + 3
    tray = SparseTray([dish.points[piece % 4][: 200 + piece] for piece in range(count)], Networks.load())
    assert np.array_equal(tray.matches.adjacency > 0, ~np.eye(count, dtype=bool))


@pytest.mark.parametrize("method", ["phformer", "phformer-dip", "default"])
def test_degenerate_pieces_get_rigid_poses(ring, rng, method):
    sheet, crumb = rng.random((300, 3)) * [1, 1, 0], rng.normal(scale=1e-3, size=(12, 3))
    assembly = remend.assemble([*ring.points, sheet, crumb], method=method, best_guess=True)
    assert len(assembly.groups) == 1
    for fragment in assembly.fragments:
        assert np.allclose(inverse(fragment.transform) @ fragment.transform, np.eye(4), atol=1e-6)
    odd = {fragment.id for fragment in assembly.fragments[-2:]}
    assert not any(join.verified for join in assembly.joins if odd & set(join.between))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "magic"}, "no method"),
        ({"method": "phformer", "constraints": "a.json"}, "takes no constraints"),
        ({"method": "geometric", "best_guess": True}, "need the networks"),
        ({"weights": "missing"}, "missing is not a folder"),
    ],
)
def test_options_that_cannot_work_are_refused(ring, options, cause):
    with pytest.raises(remend.InputError, match=cause):
        remend.assemble(list(ring.points), **options)
