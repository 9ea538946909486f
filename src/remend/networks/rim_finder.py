"""A graph U-Net that finds normals, fracture and rims in a sparse cloud. `phformer.graphs` builds its input."""

import torch
from torch import Tensor, nn

from remend.networks.messages import EDGE_FEATURES, summed_messages

NODE_FEATURES = 10
OUTPUTS = 18
_FINE, _MIDDLE, _COARSE = 48, 96, 128


class Listen(nn.Module):
    """Nodes (p, n, c) hear others (p, m, d) along edges (p, n, k, e): x + f(x, mean of relu(A x + B y + W e) ⊙ V e).

    The product with V e can turn a direction from the neighbour's frame into the listener's.
    """

    def __init__(self, width: int, heard: int, message: int) -> None:
        super().__init__()
        self.own, self.other = nn.Linear(width, message), nn.Linear(heard, message, bias=False)
        self.edge, self.gate = (nn.Linear(EDGE_FEATURES, message, bias=False) for _ in range(2))
        self.update = nn.Sequential(
            nn.Linear(width + message, 3 * width // 2), nn.ReLU(), nn.Linear(3 * width // 2, width)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, nodes: Tensor, others: Tensor, edges: Tensor, neighbours: Tensor) -> Tensor:
        starts = torch.arange(others.shape[0], device=others.device)[:, None, None] * others.shape[1]
        own, sent, near = (each.flatten(0, 1) for each in (self.own(nodes), self.other(others), neighbours + starts))
        sums = summed_messages(own, sent, self.edge.weight.T, self.gate.weight.T, edges.flatten(0, 1), near)
        heard = sums.reshape(*nodes.shape[:2], -1) * (2 / neighbours.shape[2])
        return self.norm(nodes + self.update(torch.cat([nodes, heard.to(nodes.dtype)], dim=2)))


class RimFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(NODE_FEATURES, _FINE)
        self.widen = nn.ModuleList([nn.Linear(_FINE, _MIDDLE), nn.Linear(_MIDDLE, _COARSE)])
        self.fine = nn.ModuleList(Listen(_FINE, _FINE, 32) for _ in range(3))
        self.middle = nn.ModuleList(Listen(_MIDDLE, _MIDDLE, 48) for _ in range(3))
        self.coarse = nn.ModuleList(Listen(_COARSE, _COARSE, 48) for _ in range(2))
        self.down = nn.ModuleList([Listen(_MIDDLE, _FINE, 48), Listen(_COARSE, _MIDDLE, 64)])
        self.up = nn.ModuleList([Listen(_MIDDLE, _COARSE, 64), Listen(_FINE, _MIDDLE, 48)])
        self.head = nn.Sequential(nn.Linear(_FINE, 2 * _FINE), nn.ReLU(), nn.Linear(2 * _FINE, OUTPUTS))

    def forward(self, *arrays: Tensor) -> Tensor:
        """The nodes, then each link's edges and neighbours, for p pieces of equal size → (p, n, OUTPUTS)."""
        links = zip(arrays[1::2], arrays[2::2], strict=True)
        in_fine, to_middle, in_middle, to_coarse, in_coarse, from_coarse, from_middle = links
        fine = self.embed(arrays[0])
        for layer in self.fine[:-1]:
            fine = layer(fine, fine, *in_fine)
        middle = self.down[0](self.widen[0](fine[:, : to_middle[1].shape[1]]), fine, *to_middle)
        middle = self.middle[0](middle, middle, *in_middle)
        coarse = self.down[1](self.widen[1](middle[:, : to_coarse[1].shape[1]]), middle, *to_coarse)
        for layer in self.coarse:
            coarse = layer(coarse, coarse, *in_coarse)
        middle = self.up[0](middle, coarse, *from_coarse)
        for layer in self.middle[1:]:
            middle = layer(middle, middle, *in_middle)
        fine = self.up[1](fine, middle, *from_middle)
        return self.head(self.fine[-1](fine, fine, *in_fine)).float()
