import json

import numpy as np
import pytest
from PIL import Image

import remend
from remend.cli import app
from remend.geometry.poses import displacement, moved
from remend.io import write


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        app([str(argument) for argument in arguments])
    return stop.value.code


@pytest.fixture
def files(pair, tmp_path):
    paths = [tmp_path / "scans" / name for name in ("a.ply", "b.ply")]
    for path, points in zip(paths, pair, strict=False):
        write(remend.Shape(points), path)
    return paths


def test_register_prints_the_matrix_and_writes_the_moved_source(pair, files, tmp_path, capsys):
    assert run("register", *files, "-o", tmp_path / "out") == 0
    matrix = np.array(capsys.readouterr().out.split(), float).reshape(4, 4)
    assert displacement(matrix, pair[2], pair[0]) < 0.003
    assert np.array_equal(np.loadtxt(tmp_path / "out/transform.txt"), matrix)
    assert np.allclose(remend.load(tmp_path / "out/moved.ply").points, moved(matrix, pair[0]), atol=1e-5)
    assert np.asarray(Image.open(tmp_path / "out/overlay.png")).std() > 10
    assert run("register", *files, "--start", tmp_path / "out/transform.txt", "--json") == 0
    assert json.loads(capsys.readouterr().out)["accepted"]


def test_a_refusal_exits_with_one_and_removes_the_earlier_answer(files, make_yard, tmp_path, capsys):
    write(remend.Shape(make_yard(3).scan(0, 2.4)), tmp_path / "other.ply")
    assert run("register", *files, "-o", tmp_path / "out") == 0
    assert run("register", files[0], tmp_path / "other.ply", "-o", tmp_path / "out") == 1
    assert "Not accepted." in capsys.readouterr().err
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"overlay.png", "registration.json"}


def test_align_writes_poses_a_merged_cloud_and_a_picture(pair, files, tmp_path):
    assert run("align", files[0].parent, "--fixed", files[1], "-o", tmp_path / "out") == 0
    poses = json.loads((tmp_path / "out/poses.json").read_text())
    first, second = (np.array(fragment["transform"]) for fragment in poses["fragments"])
    assert np.array_equal(second, np.eye(4)) and displacement(first, pair[2], pair[0]) < 0.003
    assert poses["joins"][0]["evidence"]["residual"] < 0.003
    (merged,) = (tmp_path / "out").glob("*.ply")
    assert len(remend.load(merged).points) == len(pair[0]) + len(pair[1])
    assert list((tmp_path / "out").glob("*.png"))


def test_describe_writes_arrays_or_a_coloured_cloud(files, tmp_path):
    assert run("describe", files[0], "-o", tmp_path / "a.npz") == 0
    assert run("describe", files[0], "-o", tmp_path / "a.ply", "--color", "quality") == 0
    features, cloud = remend.describe(files[0]), remend.load(tmp_path / "a.ply")
    with np.load(tmp_path / "a.npz") as saved:
        assert all(np.array_equal(saved[name], getattr(features, name)) for name in saved)
        assert set(saved) == {"keypoints", "descriptors", "quality", "scale"}
    assert cloud.colors[features.quality.argmax(), 0] > 200 > cloud.colors[features.quality.argmin(), 0]
    with pytest.raises(remend.InputError):
        app(["describe", str(files[0]), "-o", str(files[0])])
