"""Runs PHFormer as published: one pass from points to poses, which nothing verifies."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from remend.geometry.compiled import kernel
from remend.geometry.poses import rigid
from remend.geometry.small_clouds import columns_of, drawn, spread_first, squared_distances
from remend.geometry.vectors import row
from remend.inference.network import load_network

if TYPE_CHECKING:
    from torch import nn

NAME = "phformer"
POINTS = 1000  # of each piece, whatever its size
_TYPICAL_SIZE = 0.45  # of an object whose longest side is one, as `size_of` measures it


class Stage(NamedTuple):
    centres: int
    radius: float  # of the distance to the piece's farthest point
    neighbours: int


STAGES = (Stage(256, 0.2, 50), Stage(64, 0.3, 25), Stage(32, 0.4, 10))  # as in the released code


class Guess(NamedTuple):
    poses: np.ndarray  # (p, 4, 4) object_from_piece
    adjacency: np.ndarray  # (p, p) probabilities
    proxies: np.ndarray  # (p, k, 3) in each piece's own frame
    attention: np.ndarray  # (p, k, p, k): how much each proxy attends to each other


def published_guess(clouds: Sequence[np.ndarray], weights: Path | None = None, device: str = "cpu") -> Guess:
    """For two or more (n, 3) clouds, in any one unit."""
    points = np.array([cloud[np.resize(drawn(cloud, POINTS), POINTS)] for cloud in clouds])
    centres = points.mean(axis=1, keepdims=True)
    guess = guess_as_given(points - centres, weights, device)
    shifts = np.array([rigid(None, -centre) for centre in centres[:, 0]])
    return guess._replace(poses=guess.poses @ shifts, proxies=guess.proxies + centres)


def guess_as_given(points: np.ndarray, weights: Path | None = None, device: str = "cpu") -> Guess:
    """For (p, POINTS, 3) points that are centred and in random order."""
    size, pairs = size_of(points), ordered_pairs([len(points)])
    inputs, *groups = grouped(points / size)
    network = load_network(NAME, partial(_build, weights), weights=weights, device=device)
    poses, _, chances, attention = (output.astype(float) for output in network(inputs, pairs, *groups))
    rotations = Rotation.from_quat(poses[:, :4], scalar_first=True).as_matrix()
    adjacency = np.zeros((len(points),) * 2)
    adjacency[tuple(pairs)] = chances
    proxies = size * inputs[:, : len(attention) // len(points)]
    poses = np.array(list(map(rigid, rotations, size * poses[:, 4:], strict=True)))
    return Guess(poses, (adjacency + adjacency.T) / 2, proxies, attention.reshape(proxies.shape[:2] * 2))


def size_of(points: np.ndarray) -> float:
    """About the object's longest side, from (p, n, 3) centred pieces."""
    return float(np.sqrt(np.square(points).sum() / points.shape[1])) / _TYPICAL_SIZE


def ordered_pairs(counts: Sequence[int]) -> np.ndarray:
    """(2, pairs) indices of the distinct pieces of each object, where objects of `counts` pieces follow each other."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return np.array(np.nonzero((owners[:, None] == owners) & ~np.eye(len(owners), dtype=bool)))


def grouped(points: np.ndarray) -> list[np.ndarray]:
    """The points, with each stage's centres first; and for each stage, (p, centres, neighbours) indices of them."""
    return [np.array(arrays) for arrays in zip(*map(_grouped, points), strict=True)]


def _grouped(points: np.ndarray) -> list[np.ndarray]:
    order = spread_first(points, STAGES[0].centres)
    points, groups = points[order], []
    searched = np.argsort(order)  # the first stage takes neighbours in their given order, as PointNet++ does
    for count, radius, neighbours in STAGES:
        reach = radius * np.linalg.norm(points[searched], axis=1).max()
        groups.append(searched[_first_in_balls(columns_of(points[searched]), points[:count], reach, neighbours)])
        searched = np.arange(count)
    return [points.astype(np.float32), *groups]


@kernel
def _first_in_balls(columns: np.ndarray, centres: np.ndarray, radius: float, most: int) -> np.ndarray:
    """A short list is filled up with its first entry."""
    found, squares = np.zeros((len(centres), most), np.int64), np.empty(columns.shape[1], np.float32)
    for centre in range(len(centres)):
        squared_distances(columns, row(centres, centre), squares)
        count = 0
        for i in range(len(squares)):
            found[centre, count] = i
            count += squares[i] <= radius**2
            if count == most:
                break
        found[centre, count:] = found[centre, 0]
    return found


def _build(weights: Path | None) -> nn.Module:
    from remend.networks.phformer import PHFormer

    return PHFormer() if weights is None else PHFormer.as_in(weights)
