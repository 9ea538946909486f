"""The default descriptor: DIP's shared layers and pooling, applied to nested patches so that neighbours share work."""

import torch
from torch import Tensor, nn
from torch.nn import functional

DESCRIPTOR_SIZE = 32
_TRAITS, _PAIR_FEATURES = 3, 16
_NORM_MOMENTUM = 0.02  # a batch is one pair of scans, so statistics are gathered over many
_EPSILON = 1e-4  # keeps the gradient of a length finite at zero


class PatchPool(nn.Module):
    """Updates each centre from a patch of neighbours, whatever the patch's turn about the normal, or its sign.

    own (n, own), others (m, other), and a `descriptors.stencils.Stencil` → (n, out).
    """

    def __init__(self, own: int, other: int, channels: int, out: int) -> None:
        super().__init__()
        self.of_neighbour = nn.Linear(other, channels, bias=False)
        self.of_pair = nn.Linear(_PAIR_FEATURES, channels, bias=False)
        self.side = nn.Linear(channels, channels, bias=False)
        self.mix = nn.Sequential(nn.Linear(own + 5 * channels, out), _norm(out), nn.ReLU(), nn.Linear(out, out))
        self.skip = nn.Identity() if own == out else nn.Linear(own, out, bias=False)

    def forward(self, own: Tensor, others: Tensor, neighbours: Tensor, pairs: Tensor, moments: Tensor) -> Tensor:
        gathered = self.of_neighbour(others).index_select(0, neighbours.flatten())
        responses = torch.addmm(gathered, pairs.flatten(0, 1), self.of_pair.weight.T).relu_()
        mean, height, x, y, cos, sin = torch.bmm(moments, responses.unflatten(0, neighbours.shape)).unbind(1)
        first, second = _length(x, y), _length(cos, sin)
        # The angle between two channels' directions. Its sine and `height` both change sign with the normal.
        (x_a, x_b), (y_a, y_b), (first_a, first_b) = x.chunk(2, 1), y.chunk(2, 1), first.chunk(2, 1)
        side = torch.tanh(self.side(height))
        along = (x_a * x_b + y_a * y_b) / (first_a + first_b)
        across = (x_a * y_b - y_a * x_b) / (first_a + first_b) * side.chunk(2, 1)[0]
        invariants = [own, mean, height * side, first, second, 2 * along, 4 * across]
        return self.skip(own) + self.mix(torch.cat(invariants, 1))


class FastDip(nn.Module):
    """`descriptors.stencils.network_input` of n keypoints → unit descriptors (n, 32) and the logit of ρ (n,)."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = PatchPool(_TRAITS, _TRAITS, 24, 48)
        self.down = PatchPool(48, 48, 48, 96)
        self.middle = PatchPool(96, 96, 48, 96)
        self.coarse = nn.ModuleList(PatchPool(96, 96, 64, 96) for _ in range(2))
        self.up = PatchPool(96, 96, 48, 96)
        self.last = PatchPool(48, 96, 48, 96)
        self.head = nn.Sequential(nn.Linear(96, 96), _norm(96), nn.ReLU(), nn.Linear(96, DESCRIPTOR_SIZE + 1))

    def forward(self, traits: Tensor, to_middle: Tensor, to_coarse: Tensor, *arrays: Tensor) -> tuple[Tensor, Tensor]:
        in_fine, down, in_middle, in_coarse, up, last = (arrays[k : k + 3] for k in range(0, len(arrays), 3))
        fine = self.fine(traits, traits, *in_fine)
        middle = self.down(fine[to_middle], fine, *down)
        middle = self.middle(middle, middle, *in_middle)
        coarse = middle[to_coarse]
        for layer in self.coarse:
            coarse = layer(coarse, coarse, *in_coarse)
        middle = self.up(middle, coarse, *up)
        signature, quality = self.head(self.last(fine, middle, *last)).float().split(DESCRIPTOR_SIZE, 1)
        return functional.normalize(signature, dim=1), quality[:, 0]


def _norm(channels: int) -> nn.Module:
    return nn.BatchNorm1d(channels, momentum=_NORM_MOMENTUM)


def _length(x: Tensor, y: Tensor) -> Tensor:
    return torch.sqrt(x * x + y * y + _EPSILON)
