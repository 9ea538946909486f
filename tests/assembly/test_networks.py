import numpy as np
import pytest

from remend.assembly import fracture_surface, join_score
from remend.assembly.bench import bench_of
from remend.assembly.bodies import body_of
from remend.assembly.surfaces import surface_of
from remend.cli import app
from remend.geometry.poses import random_pose
from remend.inference.network import SHIPPED, load_network
from remend.training.fracture_surface import train_fracture_surface
from remend.training.loop import Schedule


@pytest.fixture(scope="module")
def bench(column):
    return bench_of(column[:2])


def test_the_shipped_surface_network_agrees_with_its_source(bench):
    inputs = fracture_surface.network_inputs(fracture_surface.levels_of(surface_of(bench.clouds[0], bench.unit)))
    exported, source = (
        load_network(fracture_surface.NAME, fracture_surface._build, weights=weights)(*inputs)[0]
        for weights in (None, SHIPPED / "fracture_surface.safetensors")
    )
    assert np.allclose(exported, source, atol=1e-3)


def test_the_shipped_judges_agree_with_their_source(bench, rng):
    bodies = [body_of(bench.pieces, {piece: np.eye(4)}) for piece in range(2)]
    poses = np.array([random_pose(rng, 10) for _ in range(8)])
    for name, features in (
        (join_score.SCREEN, join_score.glances(*bodies, poses)),
        (join_score.SCORE, np.array([join_score.evidence_for(*bodies, pose) for pose in poses])),
    ):
        source = join_score.log_odds(name, features, SHIPPED / f"{name}.safetensors")
        assert np.allclose(join_score.log_odds(name, features), source, atol=1e-3)


def losses(folder):
    return np.loadtxt(folder / "loss.csv", delimiter=",", skiprows=1)[:, 1]


def test_the_surface_network_learns_and_is_exported(tmp_path):
    train_fracture_surface(tmp_path, [], trays=2, schedule=Schedule(30, save_every=10))
    first, _, last = losses(tmp_path / "fracture_surface")
    assert last < first
    assert (tmp_path / "fracture_surface.onnx").is_file()


def test_the_judges_learn_and_are_exported(tmp_path):
    app(["train", "join-score", "-o", str(tmp_path), "--trays", "2", "--steps", "400"], result_action="return_value")
    for name in (join_score.SCREEN, join_score.SCORE):
        first, last = losses(tmp_path / name)
        assert last < first
        assert (tmp_path / f"{name}.onnx").is_file()
