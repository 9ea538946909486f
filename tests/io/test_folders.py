from dataclasses import replace

import numpy as np
import pytest
import trimesh

from remend import InputError, Shape
from remend.geometry.poses import random_pose
from remend.io import load_all, write
from remend.io.merging import merged
from remend.io.tray import twins
from remend.results.arrangement import arrange


def names(shapes):
    return [shape.name for shape in shapes]


def notices(shapes):
    return [notice for shape in shapes for notice in shape.notices]


def test_clutter_and_earlier_results_are_passed_over(tmp_path, lump):
    for seed, name in enumerate(["sherd10.PLY", "sherd2.obj", "Éclat 1.txt"]):
        write(lump(seed), tmp_path / name)
    for name in "skin.jpg", "sherd2.mtl", "._sherd2.obj", ".DS_Store", "README.md", "empty.txt":
        (tmp_path / name).touch()
    (tmp_path / "notes.txt").write_text("Found on 12 03 2024 in trench 4.\n")
    (tmp_path / "finds.csv").write_text("id,length,width,weight\n" + "1,2.5,3.5,4.5\n" * 50)
    (tmp_path / "sherd3.fbx").touch()
    shapes = load_all(tmp_path)
    result = arrange(shapes, [[(0, np.eye(4)), (1, np.eye(4))]])
    result.save(tmp_path / "out", picture=False)
    result.save(tmp_path, picture=False)

    assert names(load_all(tmp_path)) == ["sherd2", "sherd10", "Éclat 1"]
    assert all(any(name in notice for notice in notices(shapes)) for name in ("notes.txt", "finds.csv", "sherd3.fbx"))


def test_a_damaged_text_scan_is_not_mistaken_for_notes(tmp_path, lump):
    write(lump(), tmp_path / "a.txt")
    (tmp_path / "b.txt").write_text((tmp_path / "a.txt").read_text() + "1.5 2")
    with pytest.raises(InputError, match=r"b\.txt"):
        load_all(tmp_path)


def test_a_folder_without_scans_is_refused(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.raises(InputError, match="holds no scans"):
        load_all(tmp_path)


def test_equal_names_are_told_apart(tmp_path, lump):
    for seed, name in enumerate(["one/mesh.ply", "two/mesh.ply", "rim.obj", "rim.ply"]):
        write(lump(seed), tmp_path / name)
    shapes = load_all([tmp_path, lump(7).points, lump(8).points, lump(9, name="shape-1")])
    assert names(shapes) == ["one/mesh", "rim.obj", "rim.ply", "two/mesh", "shape-2", "shape-3", "shape-1"]


@pytest.mark.parametrize("name", ["tray.glb", "tray.obj"])
def test_one_file_holds_the_pieces_and_a_surface_cut_into_parts_is_one(tmp_path, lump, name):
    base, rim = lump(0), lump(1)
    parts = {"base": (base, base.faces[:100]), "base2": (base, base.faces[100:]), "rim": (rim, rim.faces)}
    scene = trimesh.Scene({key: trimesh.Trimesh(shape.points, faces) for key, (shape, faces) in parts.items()})
    scene.export(tmp_path / name)
    shapes = load_all(tmp_path)
    assert [(shape.name, shape.part, len(shape.faces)) for shape in shapes] == [
        ("base", "base", 320),
        ("rim", "rim", 320),
    ]


def test_closed_pieces_that_touch_stay_apart():
    left = trimesh.creation.box()
    assert len(load_all(trimesh.Scene([left, left.copy().apply_translation((1, 0, 0))]))) == 2


def test_loose_triangles_are_welded(tmp_path, lump):
    write(lump(), tmp_path / "a.stl")
    assert len(load_all(tmp_path)[0].points) == len(lump().points)


def test_a_piece_saved_twice_is_found_in_any_format(tmp_path, lump):
    for seed, name in [(0, "a.ply"), (1, "b.ply"), (0, "c.stl"), (0, "d.xyz")]:
        write(lump(seed), tmp_path / name)
    shapes = load_all(tmp_path)
    assert twins(shapes) == {2: 0, 3: 0}
    assert notices(shapes) == ["c is a copy of a.", "d is a copy of a."]


def test_a_moved_copy_is_found_but_a_mirror_image_is_not(lump, rng):
    first = lump()
    shapes = [first, Shape(rng.permutation(first.points)).moved(random_pose(rng)), Shape(first.points * (-1, 1, 1))]
    assert twins(shapes) == {1: 0}


@pytest.mark.parametrize("factor", [1000, 25.4, 0.1, 0.001])
def test_a_piece_in_another_unit_is_named(lump, factor):
    odd = replace(lump(9), points=lump(9).points * factor, name="odd")
    (notice,) = notices(load_all([lump(0), lump(1), odd, lump(2)]))
    assert notice.startswith("odd is")
    assert "unit" in notice


def test_a_small_chip_is_not_taken_for_another_unit(rng):
    assert not notices(load_all([*rng.random((3, 20_000, 3)), rng.random((50, 3)) / 20]))


@pytest.mark.parametrize("suffix", [".obj", ".stl", ".glb"])
def test_the_separate_surfaces_of_a_lone_mesh_are_its_pieces(tmp_path, lump, suffix):
    speck = Shape(np.eye(3) / 100 + (21.5, 0, 0), faces=np.array([[0, 1, 2]]))
    pieces = [replace(lump(seed), points=lump(seed).points + np.array([10 * seed, 0, 0])) for seed in range(3)]
    write(merged([*pieces, speck]), tmp_path / f"all{suffix}")
    found = load_all(tmp_path)
    assert {shape.part: len(shape.faces) for shape in found} == {"island-1": 320, "island-2": 320, "island-3": 321}
    assert np.allclose(found[1].points[found[1].faces], pieces[1].points[pieces[1].faces], atol=1e-5)
    write(lump(), tmp_path / "other.ply")
    assert len(load_all(tmp_path)) == 2


def test_a_floating_speck_is_not_taken_for_another_unit(lump):
    specked = Shape(np.r_[lump(2).points, [[500.0, 0, 0]]])
    assert not any(shape.notices for shape in load_all([lump(0), lump(1), specked]))
