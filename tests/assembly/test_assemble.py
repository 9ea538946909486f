import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh

import remend
from remend.evaluation.placement import placement
from remend.geometry.poses import displacement, inverse, random_pose, rescaled


def test_scanned_stone_is_mended_tightly(column, mended_column):
    assert placement(mended_column, column.transforms, tolerance=0.001) == (4, 4, 0)


def test_joins_are_true_neighbours_with_evidence(column, mended_column):
    index = {piece.name: k for k, piece in enumerate(column)}
    assert len(mended_column.joins) >= 4
    for join in mended_column.joins:
        assert join.confidence > 0.9
        if join.evidence["contact_area"] > 0.002:
            assert column.adjacency[index[join.between[0]], index[join.between[1]]]
            assert 0 < join.evidence["gap"] < 0.003


@pytest.mark.parametrize(("wall", "spacing"), [(0.02, 0.005), (0.005, 0.0025)])
def test_thin_walls_are_mended(breaking, wall, spacing):
    pot = breaking("tureen", 6, wall, spacing=spacing, noise=spacing / 20)
    assert placement(remend.assemble(pot), pot.transforms) == (5, 5, 0)


def test_meshes_are_mended(breaking):
    ring = breaking("quern", 4, style="faceted")
    assert placement(remend.assemble(ring), ring.transforms, tolerance=0.002) == (3, 3, 0)


def test_the_large_groups_of_a_shattered_stone_are_joined_with_confidence(breaking):
    ring = breaking("quern", 60)
    assembly = remend.assemble(ring)
    assert len(assembly.groups) == 1
    assert placement(assembly, ring.transforms).wrong == 0
    assert np.quantile([join.confidence for join in assembly.joins], 0.25) > 0.99


def test_bare_noisy_arrays_are_mended(column, rng):
    arrays = [piece.points + rng.normal(scale=0.0015, size=piece.points.shape) for piece in column]
    assert placement(remend.assemble(arrays), column.transforms) == (4, 4, 0)


@pytest.mark.parametrize("spoil", [np.negative, np.zeros_like, lambda normals: np.roll(normals, 1, axis=0)])
def test_untrustworthy_normals_are_replaced(column, spoil):
    pieces = [replace(piece, normals=spoil(piece.normals)) for piece in column]
    assert placement(remend.assemble(pieces), column.transforms) == (4, 4, 0)


def test_the_same_input_gives_the_same_output(column, mended_column):
    again = remend.assemble(column)
    assert again.joins == mended_column.joins
    for first, second in zip(again.fragments, mended_column.fragments, strict=True):
        assert np.array_equal(first.transform, second.transform)


def test_unit_pose_and_order_do_not_matter(column, mended_column, rng):
    poses, pieces = [random_pose(rng, 1e6) for _ in column], []
    for piece, pose in zip(column, poses, strict=True):
        order = rng.permutation(len(piece.points))
        pieces.append(remend.Shape(1000 * piece.points[order], piece.normals[order], name=piece.name).moved(pose))
    moved = remend.assemble(pieces[::-1]).fragments[::-1]
    in_metres = np.diag([1e-3, 1e-3, 1e-3, 1])
    frames = [
        in_metres @ each.transform @ pose @ np.linalg.inv(in_metres) for each, pose in zip(moved, poses, strict=True)
    ]
    expected = [fragment.transform for fragment in mended_column.fragments]
    for frame, known, piece in zip(frames, expected, column, strict=True):
        assert displacement(inverse(frames[0]) @ frame, inverse(expected[0]) @ known, piece.points) < 0.001


def test_two_objects_and_a_stray_are_kept_apart(breaking, column):
    ring, stray = breaking("quern", 3, spacing=0.006), breaking("column", 4, seed=1, spacing=0.006)[0]
    pieces = [replace(piece, name=f"ring_{piece.name}") for piece in ring] + [*column, replace(stray, name="stray")]
    assembly = remend.assemble(pieces)
    assert [{member.id.split("_")[0] for member in group} for group in assembly.groups] == [
        {"piece"},
        {"ring"},
        {"stray"},
    ]


def test_unbroken_objects_stay_alone():
    solids = [
        trimesh.creation.box((1, 1, 0.5)),
        trimesh.creation.box((1, 0.5, 0.7)),
        trimesh.creation.icosphere(3, 0.5),
    ]
    assembly = remend.assemble(solids)
    assert len(assembly.loose) == 3
    assert not assembly.joins


def test_two_cones_are_not_joined_base_to_base():
    cones = [trimesh.creation.cone(0.4, height) for height in (0.5, 0.8)]
    for seed in range(3):
        assert not remend.assemble([trimesh.sample.sample_surface(cone, 4000, seed=seed)[0] for cone in cones]).joins


def test_degenerate_pieces_stay_alone_and_spoil_nothing(column, rng):
    sheet = np.c_[rng.uniform(0, 0.3, (2000, 2)), np.zeros(2000)]
    crumb = rng.normal(scale=1e-3, size=(30, 3))
    assembly = remend.assemble([*column, sheet, crumb])
    assert [len(group) for group in assembly.groups] == [5, 1, 1]


def test_one_piece_is_a_group_of_its_own(column):
    (only,) = remend.assemble([column[0]]).fragments
    assert np.array_equal(only.transform, np.eye(4))


def test_a_piece_saved_twice_is_used_once(column, rng):
    assembly = remend.assemble([*column, replace(column[0].moved(random_pose(rng)), name="again")])
    assert [piece.id for piece in assembly.loose] == ["again"]


def test_real_scans_of_a_brick_are_mended(public_data, rng):
    pieces = [remend.load(path) for path in sorted((public_data / "fragments/real/brick").glob("*.ply"))]
    poses = np.array([random_pose(rng, 100) for _ in pieces])
    assembly = remend.assemble([piece.moved(pose) for piece, pose in zip(pieces, poses, strict=True)])
    assert placement(assembly, inverse(poses)) == (5, 5, 0)


def test_thin_sherds_beside_stones_are_mended_at_their_own_scale(breaking, tmp_path):
    tile, stone = breaking("roof_tile", 4, 0.007, spacing=0.003), breaking("quern", 6, spacing=0.006)
    large = [replace(piece, points=3 * piece.points, name=f"stone_{piece.name}") for piece in stone]
    truth, objects = [*tile.transforms, *rescaled(stone.transforms, 3)], [0] * 4 + [1] * 6
    assembly = remend.assemble([*tile, *large])
    assert placement(assembly, truth, objects=objects) == (8, 8, 0)

    pair = next(join.between for join in assembly.joins if join.between[0].startswith("piece"))
    (path := tmp_path / "no.json").write_text(json.dumps({"format": 1, "forbidden": [pair]}))
    joins = [join.between for join in remend.assemble([*large, *tile], constraints=path).joins]
    assert pair not in joins and any(first.startswith("piece") for first, _ in joins)
