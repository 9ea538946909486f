import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from remend import InputError
from remend.inference.network import load_network

torch = pytest.importorskip("torch")

from remend.training.export import export  # noqa: E402
from remend.training.loop import Schedule, train  # noqa: E402


def build():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(3, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 1))


def fit(folder, schedule, stop_at=None):
    network = build()

    def loss(step, rng):
        if step == stop_at:
            raise KeyboardInterrupt
        points = torch.as_tensor(rng.normal(size=(32, 3)), dtype=torch.float32)
        return (network(points)[:, 0] - points.sum(dim=1)).square().mean()

    train(network, loss, schedule, folder)
    return network


@pytest.mark.parametrize("optimiser", ["adamw", "muon", "sgd"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, optimiser):
    schedule = Schedule(steps=60, optimiser=optimiser, save_every=10)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "broken", schedule, stop_at=25)
    resumed, unbroken = fit(tmp_path / "broken", schedule), fit(tmp_path / "unbroken", schedule)
    assert torch.equal(resumed[0].weight, unbroken[0].weight)
    losses = np.loadtxt(tmp_path / "broken" / "loss.csv", delimiter=",", skiprows=1)[:, 1]
    assert len(losses) == 6 and losses[-1] < losses[0] / 10


def test_two_processes_end_with_the_same_weights(tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([*launch, "--nproc-per-node=2", __file__, tmp_path], check=True, capture_output=True)
    first, second = (np.load(path) for path in tmp_path.glob("*.npy"))
    assert np.array_equal(first, second)
    assert not np.array_equal(first, fit(tmp_path / "alone", Schedule(steps=5))[0].weight.detach())


def test_an_exported_network_agrees_with_its_source_at_other_sizes(tmp_path, rng):
    export(build(), [torch.zeros(4, 3)], [{0: "points"}], tmp_path, "line")
    assert b"site-packages" not in (tmp_path / "line.onnx").read_bytes()
    for suffix in ("onnx", "safetensors"):
        network = load_network("line", build, weights=tmp_path / f"line.{suffix}")
        for count in (1, 9):
            points = rng.normal(size=(count, 3)).astype(np.float32)
            assert np.allclose(network(points)[0], build()(torch.tensor(points)).detach(), atol=2e-3)


@pytest.mark.parametrize("name", ["junk.onnx", "junk.safetensors"])
def test_a_file_that_holds_no_weights_is_named(tmp_path, name):
    (tmp_path / name).write_text("not a network")
    with pytest.raises(InputError, match=name):
        load_network("line", build, weights=tmp_path / name)


if __name__ == "__main__":  # one of the processes that torchrun starts
    import os

    run = Path(sys.argv[1])
    np.save(run / f"{os.environ['RANK']}.npy", fit(run, Schedule(steps=5))[0].weight.detach())
