"""These need a GPU, and skip without one."""

import numpy as np
import pytest

import remend
from remend.cli import app
from remend.datasets.breaks import generated_breaks
from remend.datasets.generated import Generator
from remend.datasets.patterns import scattered
from remend.evaluation.placement import placement
from remend.geometry.poses import displacement, moved, random_pose

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")


@pytest.fixture(scope="module")
def views():
    scans, pairs = Generator().scene(0)
    return scans[pairs[0].source], scans[pairs[0].target]


@pytest.fixture(scope="module")
def pieces():
    return scattered(generated_breaks(2, "val")[1].make(), np.random.default_rng(0))


@pytest.mark.parametrize("model", ["fast", "published"])
def test_descriptors_are_those_of_the_processor(views, model):
    ours, theirs = (
        remend.describe(views[0], keypoints=views[0][::500], model=model, device=device) for device in ("cuda", "cpu")
    )
    assert np.allclose(ours.descriptors, theirs.descriptors, atol=0.01)


def test_a_planted_pose_is_recovered(views, rng):
    pose = random_pose(rng)
    assert (
        displacement(remend.register(views[0], moved(pose, views[1]), device="cuda").transform, pose, views[0]) < 0.03
    )


def test_phformer_guesses_as_on_the_processor(pieces):
    ours, theirs = (
        [each.transform for each in remend.assemble(list(pieces.points), method="phformer", device=device).fragments]
        for device in ("cuda", "cpu")
    )
    assert np.allclose(ours, theirs, atol=0.01)


def test_phformer_dip_mends_a_break(pieces):
    assembly = remend.assemble(list(pieces.points), method="phformer-dip", device="cuda")
    assert placement(assembly, pieces.poses, tolerance=0.03).placed == len(pieces.points) - 1


@pytest.mark.parametrize(
    "command",
    [
        "dip --simulated 1 --mixed-precision",
        "dip --simulated 1 --model published --warm-up 4 --mixed-precision",
        "phformer --generated 2 --warm-up 4 --mixed-precision",
        "phformer --generated 2 --model dip --mixed-precision",
        "fracture-surface --trays 1",
        "join-score --trays 1",
    ],
)
def test_each_network_trains_and_is_exported(command, tmp_path):
    app(
        ["train", *command.split(), "--steps", "8", "--device", "cuda", "-o", str(tmp_path)],
        result_action="return_value",
    )
    losses = [np.loadtxt(log, delimiter=",", skiprows=1)[1] for log in tmp_path.rglob("loss.csv")]
    assert np.isfinite(losses).all()
    assert len(losses) == len(list(tmp_path.rglob("*.onnx"))) > 0
