"""DIP as published (Poiesi and Boscaini, ICPR 2020): a TNet, then a PointNet."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from remend.networks.dip_fast import DESCRIPTOR_SIZE


class PointNet(nn.Module):
    """Patches (b, n, 3) → the outputs (b, out), and the max-pooled signature γ (b, 1024)."""

    def __init__(self, out: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.shared = nn.Sequential(
            *(nn.Linear(3, 256), nn.BatchNorm1d(256), nn.ReLU(inplace=True)),
            *(nn.Linear(256, 512), nn.BatchNorm1d(512), nn.ReLU(inplace=True)),
            *(nn.Linear(512, 1024), nn.BatchNorm1d(1024)),
        )
        self.head = nn.Sequential(
            *(nn.Linear(1024, 512), nn.BatchNorm1d(512), nn.ReLU()),
            *(nn.Linear(512, 256), nn.Dropout(dropout), nn.BatchNorm1d(256), nn.ReLU()),
            nn.Linear(256, out),
        )

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        signature = self.shared(patches.flatten(0, 1)).unflatten(0, patches.shape[:2]).max(dim=1).values
        return self.head(signature).float(), signature.float()


class PublishedDip(nn.Module):
    """Patches (b, 256, 3) in their local frames → unit descriptors (b, 32), ρ = |γ| (b,), and TNet's patches."""

    def __init__(self) -> None:
        super().__init__()
        self.tnet = PointNet(9)
        self.descriptor = PointNet(DESCRIPTOR_SIZE, dropout=0.3)

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        affine = self.tnet(patches)[0].unflatten(1, (3, 3)) + torch.eye(3, device=patches.device)
        transformed = patches @ affine.mT
        outputs, signature = self.descriptor(transformed)
        return functional.normalize(outputs, dim=1), signature.norm(dim=1), transformed.float()
