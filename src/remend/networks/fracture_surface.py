"""A graph U-Net that marks fracture surface. `assembly.fracture_surface` builds its input."""

import torch
from torch import Tensor, nn

NODE_FEATURES = 14
EDGE_FEATURES = 5
WIDTHS = (24, 40, 56, 64, 64)
MESSAGES = (16, 24, 40, 48, 48)
_ARRAYS_PER_LEVEL = 5


def _gathered(features: Tensor, neighbours: Tensor) -> Tensor:
    """(n, c) features at (m, k) indices. `index_select` has a much faster gradient than indexing has."""
    return features.index_select(0, neighbours.flatten()).unflatten(0, (-1, neighbours.shape[1]))


class Block(nn.Module):
    """x + f(x, mean over neighbours of relu(A xᵢ + B xⱼ + W eᵢⱼ))."""

    def __init__(self, width: int, message: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.own, self.other = nn.Linear(width, message), nn.Linear(width, message, bias=False)
        self.edge = nn.Linear(EDGE_FEATURES, message, bias=False)
        self.update = nn.Sequential(nn.Linear(width + message, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, features: Tensor, edges: Tensor, neighbours: Tensor) -> Tensor:
        normed = self.norm(features)
        messages = self.own(normed)[:, None] + _gathered(self.other(normed), neighbours) + self.edge(edges)
        return features + self.update(torch.cat([normed, messages.relu().mean(dim=1)], dim=1))


class FractureSurfaceNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.ModuleList(nn.Linear(NODE_FEATURES, width) for width in WIDTHS)
        self.down = nn.ModuleList(map(Block, WIDTHS, MESSAGES, strict=True))
        self.up = nn.ModuleList(map(Block, WIDTHS, MESSAGES, strict=True))
        self.pool = nn.ModuleList(map(nn.Linear, WIDTHS[:-1], WIDTHS[1:], strict=True))
        self.unpool = nn.ModuleList(map(nn.Linear, WIDTHS[1:], WIDTHS[:-1], strict=True))
        self.head = nn.Sequential(nn.LayerNorm(WIDTHS[0]), nn.Linear(WIDTHS[0], 1))

    def forward(self, *arrays: Tensor) -> Tensor:
        """Each level's nodes, edges, neighbours, seeds and parents → (n,) logits on the finest level."""
        nodes, edges, neighbours, seeds, parents = (arrays[k::_ARRAYS_PER_LEVEL] for k in range(_ARRAYS_PER_LEVEL))
        skips: list[Tensor] = []
        for level in range(len(WIDTHS)):
            features = self.embed[level](nodes[level])
            if level:
                around = neighbours[level - 1].index_select(0, seeds[level - 1])
                pooled = _gathered(skips[-1], around).mean(dim=1) + skips[-1].index_select(0, seeds[level - 1])
                features = features + self.pool[level - 1](pooled / 2)
            skips.append(self.down[level](features, edges[level], neighbours[level]))
        features = self.up[-1](skips[-1], edges[-1], neighbours[-1])
        for level in reversed(range(len(WIDTHS) - 1)):
            features = skips[level] + self.unpool[level](features).index_select(0, parents[level])
            features = self.up[level](features, edges[level], neighbours[level])
        return self.head(features)[:, 0]
