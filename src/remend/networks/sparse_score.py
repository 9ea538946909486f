"""Turns site-by-site measures of a join into the log-odds that it is right. `phformer.verifying` builds its input."""

import torch
from torch import Tensor, nn

SITE_FEATURES, SETTING_FEATURES, STREAMS = 16, 11, 6
_HIDDEN, _POOLED, _WIDTH = 32, 16, 96
_MEMBERS = 3


def _of_sites() -> nn.Sequential:
    return nn.Sequential(nn.Linear(SITE_FEATURES, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _POOLED), nn.ReLU())


class SparseScore(nn.Module):
    """A PointNet for rims and one for shells, pooled by sums, since evidence adds up, and by means."""

    def __init__(self) -> None:
        super().__init__()
        self.rim, self.shell = _of_sites(), _of_sites()
        pooled = STREAMS * (2 * _POOLED + 1) + SETTING_FEATURES
        self.members = nn.ModuleList(
            nn.Sequential(
                nn.Linear(pooled, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, 1)
            )
            for _ in range(_MEMBERS)
        )

    def opinions(self, sites: Tensor, shares: Tensor, setting: Tensor) -> Tensor:
        """(n, members) log-odds."""
        layers = (self.rim, self.shell, self.shell) * 2
        sums = torch.cat([shares[:, k, None] @ layer(sites[:, k]) for k, layer in enumerate(layers)], dim=1).float()
        totals = shares.sum(dim=2, keepdim=True)
        pooled = torch.cat([(1 + sums).log() / 2, 2 * sums / (totals + 1), (1 + totals).log() / 2 - 1], dim=2)
        return (
            3
            * torch.cat(
                [member(torch.cat([pooled.flatten(1), setting], dim=1)) for member in self.members], dim=1
            ).float()
        )

    def forward(self, sites: Tensor, shares: Tensor, setting: Tensor) -> Tensor:
        return self.opinions(sites, shares, setting).mean(dim=1)
