import json

import numpy as np
import pytest
import trimesh
from scipy.sparse.csgraph import connected_components

import remend
from remend.geometry.poses import moved
from remend.simulate import shapes
from remend.simulate.trays import held_out_tray, kept_tray

BOX = trimesh.creation.box((30, 20, 10))


def as_mesh(piece):
    return trimesh.Trimesh(piece.points, piece.faces, process=False)


@pytest.mark.parametrize(("style", "count"), [("stone", 2), ("glass", 7), ("faceted", 200)])
def test_pieces_are_watertight_and_make_up_the_object(style, count):
    broken = remend.fracture(BOX, count, style=style)
    meshes = [as_mesh(piece) for piece in broken]
    assert len(meshes) == count
    assert all(mesh.is_watertight and mesh.volume > 0 for mesh in meshes)
    assert sum(mesh.volume for mesh in meshes) == pytest.approx(BOX.volume, rel=0.005)
    skin = sum(mesh.area_faces[~fractured].sum() for mesh, fractured in zip(meshes, broken.fractured, strict=True))
    assert skin == pytest.approx(BOX.area, rel=0.005)
    assert connected_components(broken.adjacency)[0] == 1


def test_neighbours_are_the_pieces_that_share_fracture():
    broken = remend.fracture(BOX, 8, style="faceted", seed=1)
    corners = [set(map(tuple, piece.points.round(6))) for piece in broken]
    shared = np.array([[len(first & second) for second in corners] for first in corners]) * ~np.eye(8, dtype=bool)
    assert broken.adjacency[shared > 10].all()
    assert not broken.adjacency.all(where=~np.eye(8, dtype=bool))


def test_scattered_pieces_go_back_by_their_transforms():
    in_place, scattered = (remend.fracture(BOX, 3, scatter=scatter) for scatter in (False, True))
    for original, piece, pose in zip(in_place, scattered, scattered.transforms, strict=True):
        assert not np.allclose(piece.points, original.points)
        assert np.allclose(moved(pose, piece.points), original.points)


def test_wear_only_takes_material_away():
    points = np.concatenate([piece.points for piece in remend.fracture(BOX, 2, wear=0.02, spacing=0.006)])
    assert (np.abs(points) < BOX.extents / 2 + 0.02).all()
    assert np.linalg.norm(np.abs(points) - BOX.extents / 2, axis=1).min() > 0.1


def test_noise_has_the_size_asked_for():
    (piece, _), diagonal = remend.fracture(BOX, 2, noise=0.002, spacing=0.006), np.linalg.norm(BOX.extents)
    on_top = piece.normals[:, 2] > 0.9999
    assert piece.points[on_top, 2].std() == pytest.approx(0.002 * diagonal, rel=0.1)


def test_saved_pieces_carry_their_answer(tmp_path):
    broken = remend.fracture(BOX, 3, style="faceted", scatter=True)
    broken.save(tmp_path)
    for entry, piece, fractured in zip(
        json.loads((tmp_path / "break.json").read_text())["pieces"], broken, broken.fractured, strict=True
    ):
        assert np.allclose(remend.load(tmp_path / entry["file"]).points, piece.points, atol=1e-4)
        assert np.array_equal(np.arange(len(fractured)) >= entry["first_fracture_face"], fractured)


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        (trimesh.Trimesh(BOX.vertices, BOX.faces[:-2]), {}, "not a watertight mesh"),
        (np.random.default_rng(0).random((100, 3)), {}, "not a watertight mesh"),
        (BOX, {"pieces": 1}, "from 2 to 200"),
        (BOX, {"pieces": 201}, "from 2 to 200"),
        (BOX, {"noise": 0.5}, "noise is a share"),
    ],
)
def test_what_cannot_be_broken_is_refused(shape, options, cause):
    with pytest.raises(remend.InputError, match=cause):
        remend.fracture(shape, **options)


def test_a_kept_tray_comes_back_as_it_was_made(tmp_path):
    tray = held_out_tray(1)
    kept_tray(tmp_path / "tray.npz", lambda: tray)
    kept = kept_tray(tmp_path / "tray.npz", pytest.fail)
    assert (kept.family, kept.scanner) == (tray.family, tray.scanner)
    assert kept.family not in [
        family.__name__ for family in shapes.TRAINING_THIN + shapes.TRAINING_CUT + shapes.TRAINING_THICK
    ]
    for first, second in zip(tray.scans, kept.scans, strict=True):
        assert np.allclose(first.points, second.points, atol=1e-6)
        assert np.array_equal(first.fractured, second.fractured)
