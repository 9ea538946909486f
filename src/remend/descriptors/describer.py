"""Runs either DIP network on a cloud."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np
from scipy.special import expit

from remend.descriptors.patches import PATCH_RADIUS, Patches
from remend.descriptors.stencils import network_input
from remend.descriptors.surface import Surface, surface_of
from remend.errors import InputError
from remend.geometry.neighbours import k_nearest
from remend.geometry.poses import normalised
from remend.geometry.voxels import voxel_means
from remend.inference.network import Network, load_network
from remend.jobs.threads import in_parallel, lots_of

if TYPE_CHECKING:
    from torch import nn

Model = Literal["fast", "published"]

DROPPED_PERCENT = 5  # the paper's filter on ρ
_PUBLISHED_VOXEL = 0.2  # scales: the paper's 1 cm indoors
_PATCHES_AT_ONCE = {"cpu": 4, "cuda": 512}  # on a CPU, as many as stay in the cache
_BLENDED = 3  # keypoints that lend their descriptors to a point between them


class Described(NamedTuple):
    descriptors: np.ndarray  # (k, 32) float32 of length one
    quality: np.ndarray  # (k,) ρ

    def distinctive(self) -> np.ndarray:
        """The indices that pass the paper's filter on ρ."""
        return np.flatnonzero(self.quality >= np.percentile(self.quality, DROPPED_PERCENT))

    def ranks(self) -> np.ndarray:
        """Of ρ, from 0 to 1. The two networks give ρ itself in different units."""
        return np.argsort(np.argsort(self.quality)) / len(self.quality)


@dataclass(frozen=True)
class Describer:
    """A choice of network, weights and device."""

    model: Model = "fast"
    weights: str | Path | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.model not in get_args(Model):
            raise InputError(f"There is no model {self.model!r}; choose fast or published.")

    def on_surface(self, points: np.ndarray, scale: float, surface: Surface) -> Described:
        """At the keypoints of `surface`, which is that of `points` at `scale`."""
        if self.model == "published":
            return self.at(points, scale, surface.points * scale)
        descriptors, logits = self._network(*network_input(surface))
        return Described(descriptors, expit(logits))

    def at(self, points: np.ndarray, scale: float, keypoints: np.ndarray) -> Described:
        """At any `keypoints` on the cloud `points`."""
        if self.model == "fast":
            surface = surface_of(points, scale)
            descriptors, quality = self.on_surface(points, scale, surface)
            distances, nearest = k_nearest(surface.points, keypoints / scale, _BLENDED)
            weights = 1 / (distances**2 + 1e-6)
            weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
            blended = normalised(np.einsum("kn,knd->kd", weights, descriptors[nearest]))
            return Described(blended, (weights * quality[nearest]).sum(axis=1))
        points = voxel_means(points, _PUBLISHED_VOXEL * scale)
        points = points[np.argsort(points[:, 2])]  # so that the file's order does not decide which points are drawn
        patches = Patches(points, PATCH_RADIUS * scale, np.random.default_rng(0))
        network, size = self._network, _PATCHES_AT_ONCE["cpu" if self.device == "cpu" else "cuda"]
        batches = lots_of(keypoints, size)
        outputs = in_parallel(lambda centres: network(patches.around(centres))[:2], batches, label="Describing")
        return Described(*map(np.concatenate, zip(*outputs, strict=True)))

    @cached_property
    def _network(self) -> Network:
        return load_network(f"dip_{self.model}", self._build, weights=self.weights, device=self.device)

    def _build(self) -> nn.Module:
        from remend.networks.dip_fast import FastDip
        from remend.networks.dip_published import PublishedDip

        return FastDip() if self.model == "fast" else PublishedDip()
