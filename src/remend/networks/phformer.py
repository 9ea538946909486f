"""PHFormer as published (Cui, Yao and Du, AAAI 2024). `phformer.published` builds its input."""

from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from remend.errors import InputError
from remend.networks.attention import Attention, by_count, by_object

_MOST_RANKS = 20
_POSITION_STEP, _SLOWEST = 0.01, 10_000


class Variant(NamedTuple):
    """A row of the paper's Table 4."""

    encoder: Literal["pointnet", "edgeconv"]
    relations: Literal["fragments", "fragment-aware", "hybrid"]
    estimator: Literal["absolute", "unweighted", "hierarchical"]


VARIANTS = {
    "A": Variant("pointnet", "fragments", "absolute"),
    "B": Variant("edgeconv", "fragments", "absolute"),
    "C": Variant("pointnet", "fragments", "hierarchical"),
    "D": Variant("edgeconv", "fragment-aware", "hierarchical"),
    "E": Variant("edgeconv", "hybrid", "absolute"),
    "F": Variant("edgeconv", "hybrid", "unweighted"),
    "G": Variant("edgeconv", "hybrid", "hierarchical"),
}


class Size(NamedTuple):
    width: int
    stages: tuple[tuple[int, int], ...]  # each encoder stage's two layers
    neighbours: tuple[int, ...]


PAPER = Size(128, ((64, 128), (128, 256), (512, 128)), (50, 25, 10))
REDUCED = Size(64, ((16, 32), (32, 64), (64, 64)), (6, 6, 4))


class Estimates(NamedTuple):
    """Poses are a unit quaternion, scalar first, and then a translation."""

    poses: Tensor  # (pieces, 7) object_from_piece
    relative: Tensor  # (pairs, 7) second_from_first
    adjacency: Tensor  # (pairs,) probabilities
    attention: Tensor  # of the last layer, in the last object


def _normed(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True))


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(*_normed(inputs, hidden), nn.Linear(hidden, outputs))


class EdgeConv(nn.Module):
    """One stage of the encoder. The first layer is linear, so it is applied to points before they are grouped."""

    def __init__(self, features: int, hidden: int, outputs: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.of_centre, self.of_offset = nn.Linear(3 + features, hidden, bias=False), nn.Linear(3, hidden, bias=False)
        self.of_neighbour = nn.Linear(features, hidden, bias=False) if features else None
        self.rest = nn.Sequential(
            nn.BatchNorm1d(hidden),
            nn.ReLU(inplace=True),
            nn.Linear(hidden, outputs, bias=False),
            nn.BatchNorm1d(outputs),
        )

    def forward(self, points: Tensor, features: Tensor, groups: Tensor) -> Tensor:
        """(p, n, 3), (p, n, c) and (p, m, k) indices → (p, m, outputs), for the first m points."""
        groups, centres = groups[:, :, : self.neighbours], groups.shape[1]
        rows = (groups + torch.arange(groups.shape[0], device=groups.device)[:, None, None] * points.shape[1]).flatten()

        def grouped(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, rows).reshape(*groups.shape, -1)

        edges = self.of_offset(grouped(points) - points[:, :centres, None])
        edges = edges + self.of_centre(torch.cat([points[:, :centres], features[:, :centres]], dim=2))[:, :, None]
        if self.of_neighbour is not None:
            edges = edges + grouped(self.of_neighbour(features))
        # The last ReLU commutes with the maximum, and is far cheaper after it.
        return self.rest(edges.flatten(0, 2)).reshape(*groups.shape, -1).max(dim=2).values.relu()


class PoseHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*perceptron(width, 2 * width, width), nn.Linear(width, 7))

    def forward(self, features: Tensor) -> Tensor:
        quaternions, translations = self.layers(features).float().split([4, 3], dim=1)
        return torch.cat([functional.normalize(quaternions, dim=1), translations], dim=1)


class PHFormer(nn.Module):
    def __init__(self, variant: str = "G", reduced: bool = False) -> None:
        super().__init__()
        self.register_buffer("settings", torch.tensor([ord(variant), reduced]))
        self.variant, size = VARIANTS[variant], REDUCED if reduced else PAPER
        width, outputs = size.width, [0, *(last for _, last in size.stages)]
        if self.variant.encoder == "pointnet":
            self.pointnet = nn.Sequential(*(_normed(*pair) for pair in pairwise([3, *outputs[1:]])))
        else:
            stages = zip(outputs, size.stages, size.neighbours, strict=False)
            self.stages = nn.ModuleList(EdgeConv(inputs, *layers, neighbours) for inputs, layers, neighbours in stages)
        self.layers = nn.ModuleList(Attention(width) for _ in range(4))
        if self.variant.relations == "fragment-aware":
            self.ranks = nn.Embedding(_MOST_RANKS, width)
        if self.variant.estimator != "absolute":
            self.edge, self.node = (perceptron(2 * width, width, width) for _ in range(2))
            self.relative = PoseHead(width)
        if self.variant.estimator == "hierarchical":
            self.adjacent = perceptron(width, width // 2, 1)
        self.context, self.absolute = perceptron(width, 2 * width, width), PoseHead(width)

    @staticmethod
    def as_in(weights: Path) -> PHFormer:
        """An untrained network of the variant and size in an exported .safetensors file."""
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(weights, "pt") as file:
                variant, reduced = file.get_tensor("settings").tolist()
        except (OSError, SafetensorError) as error:
            raise InputError(f"{weights} does not hold weights of PHFormer.") from error
        return PHFormer(chr(variant), bool(reduced))

    def forward(self, points: Tensor, pairs: Tensor, *groups: Tensor, counts: list[int] | None = None) -> Estimates:
        """(pieces, n, 3) points, (2, pairs) indices of all ordered pairs in each object, and each stage's groups."""
        features = self._encoded(points, groups)
        nodes, attention = self._related(features, points[:, : features.shape[1]], counts)
        relative, adjacency = torch.zeros_like(pairs.T[:, :1]).expand(-1, 7).float(), torch.ones_like(pairs[0]).float()
        if self.variant.estimator != "absolute":
            edges = self.edge(torch.cat([nodes[pairs[0]], nodes[pairs[1]]], dim=1))  # equation 4
            relative = self.relative(edges)  # equation 5
            if self.variant.estimator == "hierarchical":
                adjacency = self.adjacent(edges)[:, 0].float().sigmoid()
            shares = (pairs[0] == torch.arange(nodes.shape[0], device=nodes.device)[:, None]) * adjacency
            heard = shares / (shares.sum(dim=1, keepdim=True) + 1e-6) @ edges.float()
            nodes = self.node(torch.cat([nodes, heard], dim=1))  # equation 6
        contexts = [
            each.mean(dim=1, keepdim=True).expand_as(each).flatten(0, 1)
            for each in by_count(self.context(nodes), counts)
        ]
        return Estimates(self.absolute(nodes + torch.cat(contexts)), relative, adjacency, attention)

    def _encoded(self, points: Tensor, groups: tuple[Tensor, ...]) -> Tensor:
        if self.variant.encoder == "pointnet":
            centres = points[:, : groups[0].shape[1]]
            return self.pointnet(centres.flatten(0, 1)).reshape(*centres.shape[:2], -1)
        features = points[:, :, :0]
        for stage, its_groups in zip(self.stages, groups, strict=True):
            features = stage(points[:, : features.shape[1]], features, its_groups)
        return features

    def _related(self, proxies: Tensor, positions: Tensor, counts: list[int] | None) -> tuple[Tensor, Tensor]:
        """One feature for each piece (equation 2), and the last attention."""
        relations, code = self.variant.relations, _positional_code(positions, proxies.shape[2])
        if relations == "fragments":
            proxies, code = proxies.amax(dim=1, keepdim=True), torch.zeros_like(code[:, :1])
        elif relations == "fragment-aware":
            sizes = by_object(positions.square().sum(dim=(1, 2)), counts)
            ranks = torch.cat([(each[:, None] < each).sum(dim=1) for each in sizes])
            proxies = proxies + self.ranks(ranks.clamp(max=_MOST_RANKS - 1))[:, None]
        layers: list = list(self.layers)
        for first, second in zip(layers[::2], layers[1::2], strict=True):
            proxies = proxies + code
            proxies = first.within(proxies) if relations == "hybrid" else first.across(proxies, counts, own_too=True)[0]
            proxies, attention = second.across(proxies, counts, own_too=relations != "hybrid")
        return proxies.mean(dim=1), attention


def _positional_code(positions: Tensor, width: int) -> Tensor:
    count = width // 6
    frequencies = _SLOWEST ** -(torch.arange(count, device=positions.device) / count)
    phases = (positions[..., None] + 1) / _POSITION_STEP * frequencies
    return functional.pad(torch.cat([phases.sin(), phases.cos()], dim=3).flatten(2), (0, width - 6 * count))
