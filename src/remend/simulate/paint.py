"""Colours for the scans of a broken object: a pattern that runs across the cracks, and the ways scans disagree."""

from collections.abc import Sequence

import numpy as np

from remend.simulate.scanning import Scan
from remend.simulate.solids import log_uniform, waves

_STAINED = 0.15  # of pieces, which were burnt or lay in other soil


def painted(scans: Sequence[Scan], rng: np.random.Generator) -> list[np.ndarray]:
    """(n, 3) uint8 for each scan of an object of unit diagonal, in its assembled pose."""
    points, _, fractured = map(np.concatenate, zip(*scans, strict=True))
    ground = rng.uniform(0.3, 0.8) * rng.uniform(0.7, 1, 3)
    colors = np.tile(ground, (len(points), 1))
    for _ in range(rng.integers(1, 4)):
        pattern = np.tanh(log_uniform(rng, 0.5, 8) * waves(points, log_uniform(rng, 0.05, 0.6), rng))
        colors += np.outer(pattern, log_uniform(rng, 0.01, 0.2) * rng.normal(1, 0.5, 3))
    colors[fractured] = ground + rng.uniform(-0.1, 0.2)
    lighting, noise = log_uniform(rng, 0.01, 0.1), log_uniform(rng, 0.005, 0.04)
    pieces = []
    for own in np.split(np.arange(len(points)), np.cumsum([len(scan.points) for scan in scans])[:-1]):
        gain = np.exp(rng.normal(scale=0.3, size=3)) if rng.random() < _STAINED else 1
        lit = colors[own] * gain * np.exp(lighting * waves(points[own], 0.4, rng))[:, None]
        pieces.append((255 * (lit + rng.normal(scale=noise, size=lit.shape))).clip(0, 255).astype(np.uint8))
    return pieces
