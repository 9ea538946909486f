"""The Chamfer loss of both papers."""

import torch
from torch import Tensor


def chamfer_distance(first: Tensor, second: Tensor, probes: int | None = None) -> Tensor:
    """(b,) between (b, n, 3) clouds: the mean squared distance to the other's nearest point, summed over both ways.

    `probes` estimates it from only the last so many points of each. They are still measured against all of the other,
    since between two thinned clouds every wrong pose is a local minimum.
    """

    def one_way(source: Tensor, target: Tensor) -> Tensor:
        source = source[:, -probes:] if probes else source
        with torch.no_grad():
            nearest = torch.baddbmm(target.square().sum(dim=2)[:, None], source, target.mT, alpha=-2).min(dim=2).indices
        return (source - target.take_along_dim(nearest[..., None], dim=1)).square().sum(dim=2).mean(dim=1)

    return one_way(first, second) + one_way(second, first)
