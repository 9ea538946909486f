import hashlib
import json
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest
import trimesh

from remend import InputError, Shape
from remend.cli.summary import show
from remend.geometry.poses import inverse, moved, random_pose, rigid
from remend.io import load, load_all, write
from remend.io.formats import gltf
from remend.results.arrangement import Join, arrange
from remend.results.poses_file import read_poses
from remend.results.saving import check_output

STORED = Path(__file__).with_name("poses-format-1.json")
UTM = np.array([665171.375, 5648340.499, 233.514])


@pytest.fixture
def tray(tmp_path):
    """Boxes a, b, c and d, each larger than the last, at survey coordinates and in colours of their own."""
    for size, name in enumerate("abcd", 1):
        box = trimesh.creation.box((size, 2, 3))
        colors = np.full((8, 3), 10 * size, np.uint8)
        write(Shape(box.vertices + UTM, faces=box.faces, colors=colors), tmp_path / "tray" / f"{name}.ply")
    return load_all(tmp_path / "tray")


@pytest.fixture
def result(tray, rng):
    poses = [rigid(translation=UTM) @ random_pose(rng) @ rigid(translation=-UTM) for _ in range(2)]
    join = Join(("b", "c"), np.float32(0.5), evidence={"gap": np.float32(0.25), "slide": np.inf})
    return arrange(tray, [zip((1, 2), poses, strict=True)], [join], unit="mm", settings={"seed": 3})


def test_groups_are_numbered_largest_first_in_the_frame_of_the_fixed_or_largest_member(tray, rng):
    first, second = random_pose(rng), random_pose(rng)
    free, fixed = (arrange(tray, [[(0, first), (1, second)]], fixed=indices) for indices in ([], [0]))
    assert [[member.id for member in group] for group in free.groups] == [["a", "b"], ["d"], ["c"]]
    assert np.array_equal(free.fragments[1].transform, np.eye(4))
    assert np.allclose(free.fragments[0].transform, inverse(second) @ first)
    assert np.array_equal(fixed.fragments[0].transform, np.eye(4))


def test_poses_json_keeps_its_promise(result, tmp_path):
    written = result.save(tmp_path / "out")
    assert [path.name for path in written] == [
        "before-after.png",
        "group-0.glb",
        "group-0.ply",
        "poses.json",
        "report.html",
    ]
    content = json.loads(written[-2].read_text())
    assert (content["format"], content["unit"]) == (1, "mm")
    assert content["fragments"][0] == {
        "id": "a",
        "file": "../tray/a.ply",
        "part": None,
        "sha256": hashlib.sha256((tmp_path / "tray" / "a.ply").read_bytes()).hexdigest(),
        "group": 2,
        "transform": np.eye(4).tolist(),
    }
    assert content["joins"] == [
        {"between": ["b", "c"], "confidence": 0.5, "verified": True, "pinned": False, "evidence": {"gap": 0.25}}
    ]


def test_groups_keep_their_precision_colours_and_names(result, tmp_path):
    result.save(tmp_path / "out", picture=False)
    expected = [member.shape.moved(member.transform) for member in result.groups[0]]
    whole, nodes = load(tmp_path / "out" / "group-0.ply"), load_all(tmp_path / "out" / "group-0.glb")
    assert np.array_equal(whole.points[whole.faces], np.concatenate([one.points[one.faces] for one in expected]))
    assert whole.attributes["fragment"].tolist() == [1] * 8 + [2] * 8
    assert whole.colors[:, 0].tolist() == [20] * 8 + [30] * 8
    assert [node.name for node in nodes] == ["b", "c"]
    for node, one in zip(nodes, expected, strict=True):
        assert np.abs(node.points - one.points).max() < 1e-6
        assert np.array_equal(node.colors, one.colors)


def test_a_group_of_unlike_shapes_loses_nothing(tray, tmp_path, rng):
    cloud = Shape(rng.random((5, 3)), np.tile([0.0, 0, 1], (5, 1)), attributes={"heat": np.arange(5.0)}, name="cloud")
    arrange([cloud, tray[0]], [[(0, np.eye(4)), (1, np.eye(4))]]).save(tmp_path / "out")
    whole = load(tmp_path / "out" / "group-0.ply")
    assert np.array_equal(whole.faces, tray[0].faces + 5)
    assert np.array_equal(whole.attributes["heat"], [0, 1, 2, 3, 4, *[np.nan] * 8], equal_nan=True)
    assert whole.normals[:, 2].tolist() == [1] * 5 + [0] * 8


def test_las_scans_come_back_as_las_in_the_fixed_scans_system(tmp_path, rng):
    for name in "ab":
        header = laspy.LasHeader(version="1.4", point_format=6)
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(f"system {name}"))
        write(Shape(rng.random((20, 3)) + UTM, las_header=header), tmp_path / f"{name}.laz")
    scans, pose = load_all(tmp_path), rigid(translation=0.123456)
    arrange(scans, [[(0, pose), (1, np.eye(4))]], fixed=[1], kind="scans").save(tmp_path / "out", picture=False)
    survey = laspy.read(tmp_path / "out" / "group-0.laz")
    assert survey.header.vlrs[0].string == "system b"
    assert np.abs(survey.xyz[:20] - moved(pose, scans[0].points)).max() < 1e-6
    assert not (tmp_path / "out" / "group-0.glb").exists()


def test_a_group_too_large_for_glb_does_not_cost_the_result(result, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(gltf, "_LARGEST_GLB", 100)
    assert [path.name for path in result.save(tmp_path / "out", picture=False, report=False)] == [
        "group-0.ply",
        "poses.json",
    ]
    assert "group-0.glb" in caplog.text


def test_saving_again_replaces_the_result_and_nothing_else(result, tray, tmp_path):
    out = tmp_path / "out"
    result.save(out)
    check_output(out)
    arrange(tray, []).save(out)
    assert not list(out.glob("group-*"))
    (out / "group-0.ply").write_text("mine")
    for attempt in check_output, result.save:
        with pytest.raises(InputError, match=r"group-0\.ply"):
            attempt(out)
    assert (out / "group-0.ply").read_text() == "mine"
    assert not read_poses(out).joins


def test_a_result_reads_back_until_an_input_changes(result, tray, tmp_path):
    result.save(tmp_path / "out", formats=[], picture=False)
    again = read_poses(tmp_path / "out").load()
    assert (again.unit, again.settings) == ("mm", {"seed": 3})
    for before, after in zip(result.fragments, again.fragments, strict=True):
        assert (before.id, before.group) == (after.id, after.group)
        assert np.array_equal(before.transform, after.transform)
        assert np.array_equal(before.shape.points, after.shape.points)
    write(tray[1], tmp_path / "tray" / "a.ply")
    with pytest.raises(InputError, match=r"a\.ply has changed"):
        read_poses(tmp_path / "out").load()


def test_the_stored_format_still_reads():
    saved = read_poses(STORED)
    first, second = saved.fragments
    assert first.file == STORED.resolve().parents[1] / "tray" / "a.ply"
    assert (second.id, second.file, second.part, second.group) == ("b", None, "rim", 0)
    assert moved(second.transform, np.array([1.0, 0, 0])).tolist() == [5, 7, 7]
    assert saved.joins == (Join(("a", "b"), 0.99),)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "format 2"),
        ("[0,-1,0,5]", "[0,1,0,5]", "not a rigid motion"),
        ('"id": "b"', '"id": "a"', "repeated"),
        ('["a", "b"]', '["a", "z"]', "not listed"),
        ('"joins"', '"links"', "lacks the field 'joins'"),
        ("}]}", "", "not a usable poses file"),
    ],
)
def test_a_bad_poses_file_names_its_fault(tmp_path, old, new, cause):
    (tmp_path / "poses.json").write_text(STORED.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_poses(tmp_path)


def test_the_summary_shows_names_as_text_with_notices_and_files(tray, tmp_path, capsys):
    shapes = [replace(tray[0], name="[red]:smile:"), tray[1], replace(tray[2], name="[/x]", notices=("Mind [/b].",))]
    result = arrange(shapes, [[(0, np.eye(4)), (1, np.eye(4))]], [Join(("[red]:smile:", "b"), 0.987)])
    result.save(tmp_path / "out", picture=False)
    show(result, tmp_path / "out")
    text = capsys.readouterr().out
    for expected in (
        "2 of 3 pieces",
        "[red]:smile:, b",
        "0.99",
        "Loose: [/x]",
        "Mind [/b].",
        "poses.json",
        "group-0.glb",
    ):
        assert expected in text
