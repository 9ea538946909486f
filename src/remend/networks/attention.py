"""The attention layer of both PHFormers (equation 1, in the post-norm form of the authors' code)."""

from itertools import groupby

import torch
from torch import Tensor, nn

_HEADS = 4
_MASKED = -1e4


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))

    def within(self, proxies: Tensor) -> Tensor:
        """Intra-fragment attention, on (pieces, k, width)."""
        return self._updated(proxies, _attended(self.project(proxies))[0])

    def across(self, proxies: Tensor, counts: list[int] | None, *, own_too: bool = False) -> tuple[Tensor, Tensor]:
        """Inter-fragment attention, and the last object's (pieces · k, pieces · k) weights α.

        Objects of `counts` pieces follow each other, so nothing is padded. None means a single object.
        """
        heard = []
        for projected in by_count(self.project(proxies), counts):
            owners = torch.arange(projected.shape[1], device=proxies.device)[:, None].expand(projected.shape[1:3])
            mask = None if own_too else _MASKED * (owners.reshape(-1, 1) == owners.reshape(1, -1))
            values, weights = _attended(projected.flatten(1, 2), mask)
            heard.append(values.reshape(-1, *proxies.shape[1:]))
        return self._updated(proxies, torch.cat(heard)), weights[-1].detach().mean(dim=0).float()

    def _updated(self, proxies: Tensor, heard: Tensor) -> Tensor:
        proxies = self.norms[0](proxies + self.mix(heard))
        return self.norms[1](proxies + self.feed(proxies))


def by_object(rows: Tensor, counts: list[int] | None) -> tuple[Tensor, ...]:
    return (rows,) if counts is None else rows.split(counts)


def by_count(rows: Tensor, counts: list[int] | None) -> list[Tensor]:
    """(objects, pieces, …) for each run of objects with equally many pieces, which a GPU can then take at once."""
    if counts is None:
        return [rows[None]]
    runs = [(len(list(run)), count) for count, run in groupby(counts)]
    parts = rows.split([objects * count for objects, count in runs])
    return [part.unflatten(0, run) for part, run in zip(parts, runs, strict=True)]


def _attended(projected: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    queries, keys, values = (part.unflatten(2, (_HEADS, -1)).transpose(1, 2) for part in projected.chunk(3, dim=2))
    scores = (queries * queries.shape[3] ** -0.5) @ keys.mT
    weights = (scores if mask is None else scores + mask.to(scores.dtype)).softmax(dim=3)
    return (weights @ values).transpose(1, 2).flatten(2), weights
