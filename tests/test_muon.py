import pytest

torch = pytest.importorskip("torch")

from remend.training.muon import Muon, orthogonalised  # noqa: E402


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_an_update_keeps_its_singular_vectors_and_evens_their_values(shape, rng):
    matrix = torch.as_tensor(rng.normal(size=shape))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(1000 * matrix) @ right.T
    assert torch.allclose(values, values.diag().diag(), atol=1e-8)
    assert (values.diag() - 1).abs().max() < 0.35


def test_a_run_begun_with_the_muon_of_torch_goes_on_alike(rng):
    first, *gradients = torch.as_tensor(rng.normal(size=(7, 16, 8)), dtype=torch.float32)
    theirs = torch.nn.Parameter(first)
    reference = torch.optim.Muon([theirs], lr=0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for theirs.grad in gradients[:3]:
        reference.step()
    ours = torch.nn.Parameter(theirs.detach().clone())
    optimiser = Muon([ours], lr=0.1, weight_decay=0.1)
    optimiser.state[ours] = {name: value.clone() for name, value in reference.state[theirs].items()}
    for gradient in gradients[3:]:
        ours.grad = theirs.grad = gradient
        reference.step()
        optimiser.step()
    assert torch.allclose(ours, theirs, atol=0.003)
