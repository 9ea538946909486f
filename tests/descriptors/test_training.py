import json

import numpy as np
import pytest

import remend
from remend.cli import app
from remend.datasets.posed import posed_scene
from remend.descriptors.describer import Describer
from remend.descriptors.surface import surface_of
from remend.geometry.poses import displacement, inverse, moved, random_pose
from remend.geometry.tables import selected
from remend.inference.network import SHIPPED
from remend.io import write
from remend.simulate.props import waves

torch = pytest.importorskip("torch")

from remend.networks.dip_published import PublishedDip  # noqa: E402
from remend.training import dip_fast, dip_published, dip_verdict  # noqa: E402


def hills(rng, count=4000):
    points = np.c_[rng.uniform(-0.5, 0.5, (count, 2)), np.zeros(count)]
    return points + waves(np.random.default_rng(5), points, 0.5) * (0, 0, 0.05)


def write_posed_scans(folder, layout, rng):
    poses = [random_pose(rng) for _ in range(2)]
    for index, pose in enumerate(poses):
        write(remend.Shape(moved(inverse(pose), hills(rng))), folder / f"cloud_bin_{index}.ply")
        if layout == "info":
            np.savetxt(folder / f"cloud_bin_{index}.info.txt", pose, header="scene seq 0 49", comments="")
    if layout == "log":
        np.savetxt(folder / "gt.log", inverse(poses[1]) @ poses[0], header="1\t0\t2\t", comments="")
    if layout == "json":
        listed = {f"cloud_bin_{index}.ply": pose.tolist() for index, pose in enumerate(poses)}
        (folder / "world_from_scan.json").write_text(json.dumps(listed))
    return poses


@pytest.mark.parametrize("layout", ["info", "log", "json"])
def test_each_layout_gives_scans_that_coincide(layout, tmp_path, rng):
    write_posed_scans(tmp_path, layout, rng)
    scans, [(source, target, pose)] = posed_scene(tmp_path)
    result = remend.register(scans[source], scans[target])
    assert displacement(result.transform, pose, scans[source]) < 0.005


@pytest.mark.parametrize(
    ("command", "module"),
    [
        ("dip --steps 12", dip_fast),
        ("dip --model published --steps 2 --warm-up 1 --anchors 3", dip_published),
        ("verdict --rounds 2 --steps 12", dip_verdict),
    ],
)
def test_each_command_trains_its_network(command, module, tmp_path, rng, monkeypatch):
    """Exporting is slow, and is tested once for all networks."""
    exported = []
    monkeypatch.setattr(module, "export", lambda network, example, *_: exported.append(network(*example)))
    write_posed_scans(tmp_path / "scans", "json", rng)
    with pytest.raises(SystemExit, match="0"):
        app(["train", *command.split(), str(tmp_path / "scans"), "-o", str(tmp_path / "run")])
    step, loss, _ = np.loadtxt(tmp_path / "run/loss.csv", delimiter=",", skiprows=1)
    assert f"--steps {step:.0f}" in command and np.isfinite(loss)
    assert exported[0][0].isfinite().all()


@pytest.mark.parametrize("model", ["fast", "published"])
def test_the_shipped_files_hold_the_same_network(model, rng):
    points = hills(rng)
    surface = surface_of(points, 0.04)
    surface = surface if model == "fast" else selected(surface, np.arange(3))
    through_torch = Describer(model, SHIPPED / f"dip_{model}.safetensors").on_surface(points, 0.04, surface)
    for ours, theirs in zip(Describer(model).on_surface(points, 0.04, surface), through_torch, strict=True):
        assert np.allclose(ours, theirs, rtol=0.01, atol=0.01)


def test_the_published_network_has_the_papers_size():
    assert sum(parameter.numel() for parameter in PublishedDip().parameters()) == 2_648_873


def test_the_hardest_contrastive_loss_by_hand():
    apart = torch.eye(2, 32)
    assert dip_published.hardest_contrastive_loss(apart, apart) == pytest.approx(0, abs=1e-6)
    swapped = dip_published.hardest_contrastive_loss(apart, apart.flip(0))
    assert swapped == pytest.approx((2**0.5 - 0.1) ** 2 + 1.4**2, abs=1e-4)


def test_the_chamfer_loss_by_hand():
    first, second = torch.tensor([[[0.0, 0, 0], [1, 0, 0]]]), torch.tensor([[[0.0, 0, 0], [0, 2, 0]]])
    assert dip_published.chamfer_loss(first, second) == pytest.approx((1 / 2 + 4 / 2) / 2)


def test_the_verdicts_loss_by_hand():
    odds, errors = torch.log(torch.tensor([[3.0, 4, 100]] * 2)), torch.tensor([[0, 50, np.nan], [50, 50, np.nan]])
    assert dip_verdict.choice_loss(odds, errors) == pytest.approx(-(np.log(3 / 8) + np.log(1 / 8)) / 2, abs=1e-5)


def test_simulated_scenes_are_repeatable_and_overlap():
    pytest.importorskip("embreex")
    from remend.datasets.generated import KINDS, Generator
    from remend.geometry.neighbours import k_nearest

    for kind in ("room", "hall", "outdoors"):
        scans, pairs = Generator().scene(KINDS.index(kind))
        assert np.array_equal(scans[0], Generator().scene(KINDS.index(kind)).scans[0])
        source, target = scans[pairs[0].source], scans[pairs[0].target]
        assert (k_nearest(target, source[::10], 1)[0] < np.ptp(target, axis=0).max() / 100).mean() > 0.05
