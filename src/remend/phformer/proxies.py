"""Proxies along each piece's rim, with DIP-style patches in their own frames, and the network that matches them."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit

from remend.geometry.compiled import kernel
from remend.geometry.small_clouds import few_nearest
from remend.geometry.tables import selected
from remend.geometry.vectors import dot, length, row, scale, store, subtract
from remend.inference.network import Network
from remend.phformer.graphs import EDGE_FEATURES, in_frame, softened
from remend.phformer.outlines import Outline, Rim
from remend.phformer.published import ordered_pairs

if TYPE_CHECKING:
    from torch import nn

NAME = "proxy_matcher"
PROXIES = 64  # for each piece
AT_ONCE = 20  # pieces: attention is quadratic
_SHELL_PATCHES = ((1000, 20), (250, 24), (60, 16))  # among how many points, and how many of them
_RIM_PATCHES = (10, 32)  # proxies: a stretch of rim, and half of it all
_CURVATURE_GAIN = 6.0  # brings a vessel's curvature to about one
_USUAL_RIM = 120  # sites
_USUAL_ERRORS = np.exp([-1.3, -2.7])  # of the gap and the step, in spacings


class Matches(NamedTuple):
    """Proxy k of piece i is number i · PROXIES + k."""

    chances: np.ndarray  # (proxies, proxies), symmetric: that two proxies meet
    adjacency: np.ndarray  # (pieces, pieces) probabilities


def proxies_of(rim: Rim) -> Rim:
    return selected(rim, np.arange(PROXIES) % len(rim.points))


def matches_of(outlines: Sequence[Outline], matcher: Network) -> Matches:
    """For two or more outlines as `normalised_tray` gives them."""
    count, patches = len(outlines), [patches_of(outline) for outline in outlines]
    chances, adjacency = np.zeros((count, PROXIES, count, PROXIES), np.float32), np.zeros((count, count))
    for lot in _lots(outlines):
        log_chances, odds, _ = matcher(*network_inputs([patches[piece] for piece in lot], [len(lot)]))
        found = np.exp((log_chances[:, :-1] + log_chances[:, :-1].T) / 2).reshape(len(lot), PROXIES, len(lot), PROXIES)
        first, second = ordered_pairs([len(lot)])
        chances[lot[first], :, lot[second]] = found[first, :, second]
        adjacency[lot[first], lot[second]] = expit(odds)
    for piece, outline in enumerate(outlines):
        chances[piece, len(outline.rim.points) :] = chances[:, :, piece, len(outline.rim.points) :] = 0  # repeats
    return Matches(chances.reshape(count * PROXIES, -1), adjacency)


def network_inputs(patches: Sequence[list[np.ndarray]], counts: Sequence[int]) -> list[np.ndarray]:
    return [ordered_pairs(counts), *(np.array(arrays) for arrays in zip(*patches, strict=True))]


def patches_of(outline: Outline) -> list[np.ndarray]:
    """Features of the proxies and of the shell; then the edges and the neighbours of each patch."""
    proxies, shell = proxies_of(outline.rim), selected(outline.shell, slice(_SHELL_PATCHES[0][0]))
    frames = np.stack([proxies.outwards, np.cross(proxies.normals, proxies.outwards), proxies.normals], axis=1)
    errors = np.log([proxies.gap_error, proxies.step_error] / np.outer(_USUAL_ERRORS, proxies.spacing))
    extent = np.full(PROXIES, np.log(len(outline.rim.points) / _USUAL_RIM))
    own = [2 * proxies.chance - 1, np.log(proxies.support + 0.1), *errors, 2 * np.log(proxies.spacing) + 0.5, extent]
    around = [2 * shell.fractured - 1, shell.certainty, np.log(shell.tilt_error) / 2 + 1]
    arrays = [
        np.c_[np.transpose(own), np.einsum("kad,kd->ka", frames, proxies.points) / 8].astype(np.float32),
        np.resize(np.transpose(around), (_SHELL_PATCHES[0][0], len(around))).astype(np.float32),
    ]
    sided, broken = shell.normals * shell.certainty[:, None], shell.normals * shell.fractured[:, None]
    for among, count in _SHELL_PATCHES:
        near = few_nearest(shell.points[:among], proxies.points, count)
        arrays += [_edges(proxies.points, frames, shell.points, sided, broken, near), near]
    for count in _RIM_PATCHES:
        near = few_nearest(proxies.points[: len(outline.rim.points)], proxies.points, count)
        arrays += [_edges(proxies.points, frames, *proxies[:3], near), near]
    return arrays


def build() -> nn.Module:
    from remend.networks.proxy_matcher import ProxyMatcher

    return ProxyMatcher()


def _lots(outlines: Sequence[Outline]) -> list[np.ndarray]:
    """Sets of at most AT_ONCE pieces, such that every two pieces share one."""
    by_size = np.argsort([outline.shell.spacing[0] for outline in outlines])
    count = 2 if len(outlines) <= AT_ONCE else -(-len(outlines) // (AT_ONCE // 2))
    return [np.r_[by_size[first::count], by_size[second::count]] for first, second in combinations(range(count), 2)]


@kernel
def _edges(
    centres: np.ndarray, frames: np.ndarray, points: np.ndarray, first: np.ndarray, second: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """Where each neighbour lies, and its two directions. Far offsets shrink, so that all pieces' patches are alike."""
    edges = np.empty((*near.shape, EDGE_FEATURES), np.float32)
    for i in range(len(near)):
        for k in range(near.shape[1]):
            j = near[i, k]
            offset = in_frame(frames, i, subtract(row(points, j), row(centres, i)))
            distance, height = length(offset), offset[2]
            features = (
                *scale(offset, 1 / np.sqrt(1 + distance)),
                2 * np.sqrt(distance) - 3,
                softened(height / 2),
                softened(_CURVATURE_GAIN * height / (dot(offset, offset) + 1) / 2),
                *in_frame(frames, i, row(first, j)),
                *in_frame(frames, i, row(second, j)),
            )
            store(edges[i, k], features)
    return edges
