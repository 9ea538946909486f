"""The verdict on a registration: a committee of small perceptrons that weigh a candidate pose's evidence."""

import torch
from torch import Tensor, nn

_MEMBERS, _WIDTH = 4, 64
_RARE = 0.001  # features are clipped to this quantile of the training set, so that odd input is not extrapolated


class _Member(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.side = nn.Sequential(nn.Linear(features, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH))
        self.both = nn.Sequential(nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, 1))

    def forward(self, features: Tensor) -> Tensor:
        return self.both(self.side(features).sum(-2))[..., 0]


class VerdictNet(nn.Module):
    """Evidence (k, 2, f), from either scan's side in any order → log-odds (k,)."""

    limits: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(_Member(features) for _ in range(_MEMBERS))
        self.register_buffer("limits", torch.zeros(2, features))
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def fit_range(self, samples: Tensor) -> None:
        """Take the limits, mean and spread of the features from (n, f) samples."""
        self.limits.copy_(samples.quantile(torch.tensor([_RARE, 1 - _RARE]), dim=0))
        self.mean.copy_(samples.mean(0))
        self.spread.copy_(samples.std(0) + 1e-3)

    def opinions(self, features: Tensor) -> Tensor:
        """(members, ...) log-odds."""
        standard = (features.clamp(*self.limits) - self.mean) / self.spread
        return torch.stack([member(standard) for member in self.members])

    def forward(self, features: Tensor) -> Tensor:
        return self.opinions(features).mean(0)
