import json
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

# Any import of these fails, as it would in an install without extras.
WITHOUT_EXTRAS = """
from importlib.machinery import PathFinder
find, extras = PathFinder.find_spec, {"torch", "onnx", "safetensors", "embreex", "pye57", "distributed"}
PathFinder.find_spec = lambda name, *rest: None if name in extras else find(name, *rest)
from remend.cli import main
main()
"""


def remend(*arguments):
    return subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS, *arguments], capture_output=True, text=True)


def test_the_demo_mends_its_vase_without_extras(tmp_path):
    run = remend("demo", "-o", tmp_path)
    assert run.returncode == 0, run.stderr
    assert "before-after.png" in run.stdout
    poses = json.loads((tmp_path / "mended/poses.json").read_text())
    truth = json.loads((tmp_path / "pieces/break.json").read_text())["pieces"]
    frames = [
        np.array(found["transform"]) @ np.linalg.inv(true["transform"])
        for found, true in zip(poses["fragments"], truth, strict=True)
    ]
    assert len(frames) == 12
    assert np.allclose(frames, frames[0], atol=0.01)
    (model,) = (tmp_path / "mended").glob("*.glb")
    assert sorted(trimesh.load(model).graph.nodes_geometry) == [fragment["id"] for fragment in poses["fragments"]]
    assert np.asarray(Image.open(tmp_path / "mended/before-after.png")).std() > 10


def test_what_fracture_breaks_assemble_mends(tmp_path):
    trimesh.creation.icosphere(4).export(tmp_path / "ball.stl")
    assert (
        remend("fracture", tmp_path / "ball.stl", "--pieces", "3", "--scatter", "-o", tmp_path / "tray").returncode == 0
    )
    assert remend("assemble", tmp_path / "tray", "-o", tmp_path / "out", "--unit", "mm").returncode == 0
    poses = json.loads((tmp_path / "out/poses.json").read_text())
    assert poses["unit"] == "mm"
    assert [fragment["group"] for fragment in poses["fragments"]] == [0, 0, 0]


def test_an_unusable_file_gets_one_sentence_and_no_output(tmp_path):
    (tmp_path / "tray").mkdir()
    trimesh.creation.box().export(tmp_path / "tray/good.ply")
    (tmp_path / "tray/bad.ply").write_text("ply\nformat")
    run = remend("assemble", tmp_path / "tray", "-o", tmp_path / "out")
    assert run.returncode == 2
    assert "bad.ply" in run.stderr
    assert len(run.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("network", ["fracture-surface", "join-score"])
def test_training_without_its_extra_names_the_extra(tmp_path, network):
    run = remend("train", network, "-o", tmp_path)
    assert run.returncode == 2
    assert "[train]" in run.stderr


def test_a_scheduler_without_its_extra_names_the_extra(tmp_path):
    trimesh.creation.box().export(tmp_path / "box.ply")
    run = remend("assemble", tmp_path / "box.ply", "-o", tmp_path / "out", "--scheduler", "tcp://127.0.0.1:8786")
    assert run.returncode == 2
    assert "[cluster]" in run.stderr


def test_help_imports_nothing_heavy():
    run = subprocess.run([sys.executable, "-X", "importtime", "-m", "remend", "--help"], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "assemble" in run.stdout
    assert not imported & {"numpy", "numba", "scipy", "trimesh", "onnxruntime", "torch"}
