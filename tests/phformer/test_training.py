import json
import subprocess
import sys

import numpy as np
import pytest

import remend
from remend.cli import app
from remend.geometry.neighbours import k_nearest

torch = pytest.importorskip("torch")

from safetensors.torch import load_file  # noqa: E402

from remend.networks.messages import EDGE_FEATURES, summed_messages  # noqa: E402
from remend.training.sparse_score import contest_loss  # noqa: E402
from remend.training.variations import varied  # noqa: E402


def run(*arguments):
    app([str(argument) for argument in arguments], result_action="return_value")


def test_the_kernels_give_the_sums_and_the_gradients_that_torch_does():
    torch.manual_seed(0)
    own, sent, edge, gate = (torch.randn(rows, 32, requires_grad=True) for rows in (7, 5, EDGE_FEATURES, EDGE_FEATURES))
    edges, near, weights = torch.randn(7, 3, EDGE_FEATURES), torch.randint(5, (7, 3)), torch.randn(7, 32)
    quick, plain = (summed_messages(each, sent, edge, gate, edges, near) for each in (own, own.detach()))
    assert torch.allclose(quick, plain, atol=1e-4)
    by_kernel = torch.autograd.grad((weights * quick).sum(), (own, sent, edge, gate))
    for found, expected in zip(
        by_kernel[1:], torch.autograd.grad((weights * plain).sum(), (sent, edge, gate)), strict=True
    ):
        assert torch.allclose(found, expected, atol=1e-4)
    assert torch.allclose(by_kernel[0].sum(dim=0), by_kernel[1].sum(dim=0), atol=1e-4)


def test_a_contest_is_lost_by_the_chance_of_its_right_answer():
    even, alone = torch.zeros(4, 1), np.log(2)
    assert contest_loss(even, torch.tensor([1.0, 0, 0, 0]), [3, 1]).item() == pytest.approx(np.log(4 * 2) / 2 + alone)


@pytest.mark.parametrize("seed", range(8))
def test_varied_pieces_still_share_their_rim(patterns, seed):
    pattern = varied(patterns[2], [0, 1], np.random.default_rng(seed))
    on_rim = pattern.rim_normals.any(axis=2)
    first, second = ((pattern.points + pattern.to_rim)[piece, on_rim[piece]] for piece in range(2))
    distances, nearest = (each[:, 0] for each in k_nearest(second, first, 1))
    assert np.median(distances) < 0.5 * np.sqrt(pattern.areas.max() / 1000)
    for directions, cosine in ((pattern.rim_normals, 1), (pattern.rim_outwards, -1)):
        assert cosine * np.median((directions[0, on_rim[0]] * directions[1, on_rim[1]][nearest]).sum(axis=1)) > 0.9


def test_two_processes_train_a_network_that_can_be_tuned_used_and_measured(break_set, tmp_path, ring, capsys):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    training = ["train", "phformer", str(break_set), "--batch", "2", "--steps", "2", "--mixed-precision"]
    first, tuned = tmp_path / "first", tmp_path / "tuned"
    subprocess.run([*launch, "-m", "remend", *training, "--reduced", "--variant", "D", "-o", first], check=True)
    assert (first / "loss.png").is_file()

    run(*training, "--start", first / "phformer.safetensors", "--seed", 1, "-o", tuned)
    before, after = (load_file(folder / "phformer.safetensors")["ranks.weight"] for folder in (first, tuned))
    assert 0 < (before - after).abs().max() < 0.01

    answers = [
        remend.assemble(list(ring.points), method="phformer", weights=tuned / f"phformer.{suffix}")
        for suffix in ("onnx", "safetensors")
    ]
    assert np.allclose(*([each.transform for each in answer.fragments] for answer in answers), atol=1e-3)
    capsys.readouterr()
    run(
        "evaluate",
        "assembly",
        break_set,
        "--method",
        "phformer",
        "--weights",
        tuned / "phformer.onnx",
        "--no-anchor",
        "--json",
    )
    result = json.loads(capsys.readouterr().out)
    assert not result["anchored"]
    assert {row["name"]: row["objects"] for row in result["rows"]} == {
        "dishes": 1, "rings": 2, "2 pieces": 1, "3 to 5 pieces": 2, "mean of categories": 3, "all": 3,
    }  # fmt: skip


def test_the_networks_of_phformer_dip_are_tuned_and_used(break_set, tmp_path, ring):
    from remend.evaluation.placement import placement
    from remend.inference.network import SHIPPED

    run(
        "train",
        "phformer",
        break_set,
        "--model",
        "dip",
        "--start",
        SHIPPED,
        "--steps",
        1,
        "--optimiser",
        "adam",
        "-o",
        tmp_path,
    )
    assembly = remend.assemble(list(ring.points), method="phformer-dip", weights=tmp_path)
    assert placement(assembly, ring.poses, tolerance=0.03) == (2, 2, 0)
