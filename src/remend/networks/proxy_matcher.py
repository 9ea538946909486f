"""PHFormer's proxies, hybrid attention and adjacency head, on features that no pose changes.

Instead of poses, it gives the chance that two proxies meet. `phformer.proxies` builds its input.
"""

from typing import Any

import torch
from torch import Tensor, nn

from remend.networks.attention import Attention, by_object
from remend.networks.rim_finder import Listen

PROXY_FEATURES, SHELL_FEATURES = 9, 3
_WIDTH, _MESSAGE, _DESCRIPTOR = 96, 64, 64
_MASKED = -1e4


class ProxyMatcher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(PROXY_FEATURES, _WIDTH)
        self.patches = nn.ModuleList(Listen(_WIDTH, SHELL_FEATURES, _MESSAGE) for _ in range(3))
        self.near, self.far = Listen(_WIDTH, _WIDTH, _MESSAGE), Listen(_WIDTH, _WIDTH, _MESSAGE)
        self.intra = nn.ModuleList(Listen(_WIDTH, _WIDTH, _MESSAGE) for _ in range(2))
        self.whole = Attention(_WIDTH)
        self.inter: Any = nn.ModuleList(Attention(_WIDTH) for _ in range(2))
        self.describe = nn.Linear(_WIDTH, _DESCRIPTOR + 1)
        self.adjacent = nn.Sequential(nn.Linear(2 * _WIDTH + 2, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))

    def forward(self, pairs: Tensor, own: Tensor, shell: Tensor, *patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For one object: its matches as in `for_objects`, the log-odds that `pairs` touch, and the last attention."""
        matches, adjacency, attention = self.for_objects(None, pairs, own, shell, *patches)
        return matches[0], adjacency, attention

    def for_objects(
        self, counts: list[int] | None, pairs: Tensor, own: Tensor, shell: Tensor, *patches: Tensor
    ) -> tuple[list[Tensor], Tensor, Tensor]:
        """Each object's matches are (proxies, proxies + 1) logarithms of probabilities. The last column is "none"."""
        *in_shell, near, far = zip(patches[::2], patches[1::2], strict=True)
        proxies = self.embed(own)
        for layer, patch in zip(self.patches, in_shell, strict=True):
            proxies = layer(proxies, shell, *patch)
        proxies = self.near(proxies, proxies, *near)
        proxies = self.whole.within(self.far(proxies, proxies, *far))
        for inter, intra in zip(self.inter, self.intra, strict=True):
            proxies, attention = inter.across(proxies, counts)
            proxies = intra(proxies, proxies, *far)

        matches, masses = zip(*map(_matched, by_object(self.describe(proxies), counts)), strict=True)
        mass, nodes = masses[0] if counts is None else torch.block_diag(*masses), proxies.mean(dim=1).float()
        edges = [nodes[pairs[0]], nodes[pairs[1]], *(each[pairs[0], pairs[1], None] for each in (mass, mass.T))]
        both_ways = [
            self.adjacent(torch.cat([edges[k] for k in order], dim=1)) for order in ((0, 1, 2, 3), (1, 0, 3, 2))
        ]
        return list(matches), (both_ways[0] + both_ways[1])[:, 0].float(), attention


def _matched(described: Tensor) -> tuple[Tensor, Tensor]:
    """The matches, and how much of each piece they send to each other. Half of a descriptor changes sign in a mate."""
    pieces, proxies = described.shape[:2]
    alike, opposite, alone = described.flatten(0, 1).split([_DESCRIPTOR // 2, _DESCRIPTOR // 2, 1], dim=1)
    owners = torch.arange(pieces, device=described.device)[:, None].expand(pieces, proxies).flatten()
    scores = (torch.cat([alike, opposite], dim=1) @ torch.cat([alike, -opposite], dim=1).T).float() / 2
    matches = torch.cat([scores.masked_fill(owners[:, None] == owners, _MASKED), 3 * alone.float()], dim=1).log_softmax(
        dim=1
    )
    mass = matches.detach()[:, :-1].exp().reshape(pieces, proxies, pieces, proxies).sum(dim=(1, 3))
    return matches, (mass + 0.1).log()
