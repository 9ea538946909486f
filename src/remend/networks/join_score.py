"""Turns the evidence for a join into the log-odds that it is right."""

import torch
from torch import Tensor, nn

_WIDTH = 64


class JoinScoreNet(nn.Module):
    """Several small perceptrons, averaged: where the evidence is unlike any seen in training they disagree."""

    knee: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int, members: int) -> None:
        super().__init__()
        for name in ("knee", "mean", "deviation"):
            self.register_buffer(name, torch.ones(features))
        self.members = nn.ModuleList(
            nn.Sequential(
                nn.Linear(features, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, 1)
            )
            for _ in range(members)
        )

    def standardise_to(self, features: Tensor) -> None:
        """Each measurement turns logarithmic from a fraction of its usual size, so that ratios are differences."""
        self.knee = 0.3 * features.abs().where(features != 0, torch.nan).nanquantile(0.4, dim=0).nan_to_num(1)
        compressed = torch.asinh(features / self.knee)
        self.mean, self.deviation = compressed.mean(dim=0), compressed.std(dim=0) + 1e-3

    def standardised(self, features: Tensor) -> Tensor:
        return (torch.asinh(features / self.knee) - self.mean) / self.deviation

    def opinions(self, standardised: Tensor) -> Tensor:
        """(n, features) → (n, members) log-odds."""
        return torch.cat([member(standardised) for member in self.members], dim=1)

    def forward(self, features: Tensor) -> Tensor:
        return self.opinions(self.standardised(features)).mean(dim=1)
