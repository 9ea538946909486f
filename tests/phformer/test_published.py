import numpy as np
import pytest
from PIL import Image

import remend
from remend.cli import app
from remend.datasets.patterns import scattered
from remend.geometry.poses import moved
from remend.phformer.published import grouped, published_guess

torch = pytest.importorskip("torch")

from remend.networks.phformer import VARIANTS, Estimates, PHFormer  # noqa: E402
from remend.training.phformer import batch_of, total_loss  # noqa: E402


def test_it_has_the_parameters_of_the_released_model():
    constant_inputs = 7 * 256  # the released pose head is also fed an identity pose
    assert sum(each.numel() for each in PHFormer().parameters()) == 1_248_655 - constant_inputs


def test_groups_lie_within_their_balls(dish):
    points, first, second, third = grouped(dish.points)
    for groups, among, radius in ((first, 1000, 0.2), (second, 256, 0.3), (third, 64, 0.4)):
        offsets = points[0][groups[0]] - points[0, : groups.shape[1], None]
        assert groups.max() < among
        assert np.linalg.norm(offsets, axis=2).max() < 1.001 * radius * np.linalg.norm(points[0, :among], axis=1).max()


def test_the_order_of_points_and_pieces_their_place_and_their_unit_change_nothing(dish, rng):
    expected = published_guess(list(dish.points))
    clouds = [1000 * rng.permutation(points) + rng.normal(scale=1e4, size=3) for points in dish.points[::-1]]
    guess = published_guess(clouds)
    assert np.allclose(guess.adjacency[::-1, ::-1], expected.adjacency, atol=1e-3)
    assert np.allclose(guess.poses[::-1, :3, :3], expected.poses[:, :3, :3], atol=1e-2)
    centres = [moved(pose, cloud).mean(axis=0) for pose, cloud in zip(guess.poses, clouds, strict=True)]
    assert np.allclose(np.array(centres[::-1]) / 1000, expected.poses[:, :3, 3], atol=1e-3)


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_object_is_estimated_alike_alone_and_in_any_batch(patterns, rng, variant):
    network, objects = PHFormer(variant, reduced=True).eval(), [scattered(each, rng) for each in patterns]
    alone = network(*batch_of(patterns[1:2], objects[1:2])[0]).poses
    assert torch.allclose(network(*batch_of(patterns, objects)[0], counts=[4, 3, 2]).poses[4:7], alone, atol=1e-4)
    backwards = objects[1]._make(array[::-1] for array in objects[1])
    assert torch.allclose(network(*batch_of(patterns[1:2], [backwards])[0]).poses.flip(0), alone, atol=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_losses_reach_every_parameter(patterns, rng, variant):
    network = PHFormer(variant, reduced=True)
    inputs, truth = batch_of(patterns, [scattered(each, rng) for each in patterns])
    total_loss(network(*inputs, counts=[4, 3, 2]), truth, inputs[0][:, :64], network.variant.estimator).backward()
    assert all(each.grad.isfinite().all() for each in network.parameters())


def test_the_losses_have_the_papers_weights(patterns, rng):
    inputs, truth = batch_of(patterns, [scattered(each, rng) for each in patterns])

    def loss(poses=truth.poses, relative=truth.relative, adjacency=truth.adjacency):
        estimates = Estimates(poses, relative, adjacency, None)
        return total_loss(estimates, truth, inputs[0][:, :1], "hierarchical").item()

    shift = torch.tensor([0, 0, 0, 0, 0.1, 0, 0])
    assert loss() == pytest.approx(0, abs=1e-5)
    assert loss(adjacency=1 - truth.adjacency) == pytest.approx(1)
    assert loss(relative=truth.relative + shift) == pytest.approx(0.01, rel=1e-3)
    assert loss(poses=truth.poses + shift) == pytest.approx(0.01 + 10 * 2 * 0.01, rel=1e-3)


def test_its_answer_is_one_group_and_unverified(dish):
    assembly = remend.assemble(list(dish.points), method="phformer")
    assert len(assembly.groups) == 1 and len(assembly.joins) >= 3
    assert not any(join.verified for join in assembly.joins)


@pytest.mark.parametrize("method", ["phformer", "phformer-dip"])
def test_attention_is_drawn_for_two_fragments(break_set, tmp_path, method):
    files = [str(path) for path in sorted((break_set / "rings/b").glob("*.ply"))]
    app(["attention", *files, "--method", method, "-o", str(tmp_path / "a.png")], result_action="return_value")
    red, green, blue = np.array(Image.open(tmp_path / "a.png"), int).transpose(2, 0, 1)
    columns = np.indices(red.shape)[1]
    assert columns[red > green + 100].mean() < columns[(green > red + 30) & (green > blue + 20)].mean()
