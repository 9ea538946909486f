"""Cracks: solids whose upper face is a random height field."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from manifold3d import Manifold
from scipy import fft

from remend.simulate.solids import log_uniform, solid_from, waves

Style = Literal["stone", "glass", "faceted"]

_STEP = 0.005  # of the object's diagonal: the finest relief of a crack
_FEWEST_STEPS = 24
_FLOOR = -3.0  # below any part of an object of unit diagonal


@dataclass(frozen=True)
class Material:
    """How an object of unit diagonal cracks."""

    slope: float  # root mean square, between neighbouring grid points
    hurst: float  # small values put the relief in fine detail
    facet: float | None  # the width of flat facets, if any
    bend: float  # the slope of the crack's overall curve and of its kinks
    flaking: float = 0.0  # the share of cracks that take off only a flake

    @staticmethod
    def draw(style: Style, rng: np.random.Generator) -> Material:
        bend = rng.uniform(0.05, 0.35)
        if style == "glass":
            return Material(rng.uniform(0.04, 0.14), rng.uniform(0.9, 1.3), None, bend)
        if style == "faceted":
            return Material(rng.uniform(0.15, 0.75), rng.uniform(0.1, 0.8), log_uniform(rng, 0.012, 0.14), bend)
        return Material(log_uniform(rng, 0.13, 0.6), rng.uniform(0.45, 1), None, bend)


def cutter(low: np.ndarray, high: np.ndarray, material: Material, rng: np.random.Generator) -> Manifold:
    """The solid below a crack through the origin that spans the rectangle from `low` to `high` in x and y."""
    size = (high - low).max()
    step = min(material.facet, size / 4) if material.facet else min(_STEP, size / _FEWEST_STEPS)
    margin = 2 * step + 0.02 * size
    axes = [np.arange(start - margin, stop + margin + step, step) for start, stop in zip(low, high, strict=True)]
    plane = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    rows, columns, _ = plane.shape
    if material.facet:
        plane += rng.uniform(-0.24, 0.24, plane.shape) * step  # under a quarter step, no triangle folds over
    plane = plane.reshape(-1, 2)
    heights = _relief(rows, columns, material.hurst, rng).ravel() * material.slope * step
    heights += material.bend * _sweep(plane, size, rng)
    heights -= heights[np.square(plane).sum(axis=1).argmin()]
    return _solid_below(np.c_[plane, heights].reshape(rows, columns, 3), rng)


def _relief(rows: int, columns: int, hurst: float, rng: np.random.Generator) -> np.ndarray:
    """Fractional Brownian heights whose neighbours differ by one, root mean square."""
    side = fft.next_fast_len(max(rows, columns))
    frequency = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side))
    frequency[0, 0] = np.inf
    field = fft.irfft2(fft.rfft2(rng.normal(size=(side, side))) * frequency ** -(1 + hurst), (side, side))
    return field[:rows, :columns] / np.diff(field).std()


def _sweep(plane: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """A gentle curve, with the kinks that a crack takes where another branches from it."""
    heights = waves(plane, size, rng) * size / (2 * np.pi)
    for angle in rng.uniform(0, np.pi, rng.integers(0, 3)):
        heights += rng.normal() * np.abs((plane - rng.choice(plane) / 2) @ [np.cos(angle), np.sin(angle)])
    return heights


def _solid_below(grid: np.ndarray, rng: np.random.Generator) -> Manifold:
    """Close a (rows, columns, 3) surface, split along random diagonals, with upright sides and a floor."""
    top = grid.reshape(-1, 3)
    index = np.arange(len(top)).reshape(grid.shape[:2])
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1).reshape(-1, 4)
    quads = np.where(rng.random((len(quads), 1)) < 0.5, quads, np.roll(quads, 1, axis=1))
    border = np.r_[index[:-1, 0], index[-1, :-1], index[:0:-1, -1], index[0, :0:-1]]
    foot = len(top) + np.arange(len(border))
    quads = np.r_[quads, np.c_[np.roll(border, -1), border, foot, np.roll(foot, -1)]]
    floor = np.c_[np.roll(foot, -1), foot, np.full(len(foot), foot[-1] + 1)]
    below = np.r_[top[border], [top.mean(axis=0)]] * [1, 1, 0] + [0, 0, _FLOOR]
    return solid_from(np.r_[top, below], np.r_[quads[:, [0, 1, 2]], quads[:, [0, 2, 3]], floor])
