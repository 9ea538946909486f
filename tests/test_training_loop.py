import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from remend import InputError
from remend.inference.network import load_network

torch = pytest.importorskip("torch")

from remend.training import feeding  # noqa: E402
from remend.training.export import export  # noqa: E402
from remend.training.loop import Schedule, train  # noqa: E402


def build():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(3, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 1))


def fit(folder, schedule, stop_at=None):
    network = build()

    def draw(step, rng):
        if step == stop_at:
            raise KeyboardInterrupt
        return (rng.normal(size=(32, 3)).astype(np.float32),)

    def loss_of(points):
        return (network(points)[:, 0] - points.sum(dim=1)).square().mean()

    train(network, draw, loss_of, schedule, folder)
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


def test_batches_from_other_processes_give_the_same_run(tmp_path, monkeypatch):
    alone = fit(tmp_path / "alone", Schedule(steps=10))
    monkeypatch.setattr(feeding, "_workers", lambda _: 2)
    assert torch.equal(fit(tmp_path / "fed", Schedule(steps=10))[0].weight, alone[0].weight)


def test_bad_input_in_another_process_stays_one_sentence(monkeypatch):
    def refuse(_):
        raise InputError("No scans overlap.")

    monkeypatch.setattr(feeding, "_workers", lambda _: 1)
    with pytest.raises(InputError, match=r"^No scans overlap\.$"):
        next(feeding.made_ahead(refuse, range(2), torch.device("cpu")))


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
