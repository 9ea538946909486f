"""Breaks as the rim finder sees them: the training data of the networks that come after it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from remend.datasets.patterns import Entry
from remend.geometry.tables import placed, selected, together
from remend.inference.network import Network
from remend.jobs.cache import kept_arrays
from remend.phformer.outlines import Outline, Rim, Shell, outline_of, spread_out
from remend.phformer.readings import reading_of
from remend.training.variations import distorted, varied

_MIXED, _INCOMPLETE = 0.15, 0.2  # of the trays


class Outlined(NamedTuple):
    """Pieces in their assembled poses. Those of different `objects` do not belong together."""

    outlines: list[Outline]
    adjacency: np.ndarray
    objects: np.ndarray


def kept_outlined(
    number: int, entries: Sequence[Entry], kept: Path, finder: Network, folder: Path, strange: bool = False
) -> Outlined:
    """Variation `number` of the set, made only once for each `folder`. A `strange` one is new to the finder."""

    def arrays() -> dict[str, np.ndarray]:
        pattern, rng = entries[number % len(entries)].kept_in(kept), np.random.default_rng(number)
        pattern = distorted(pattern, rng) if strange else pattern
        pattern = varied(pattern, list(range(len(pattern.areas))), rng)
        outlines, adjacency = [outline_of(reading_of(points, finder)) for points in pattern.points], pattern.adjacency
        rims, shells = zip(*outlines, strict=True)
        tables = {
            name: np.column_stack(together(kind)).astype(np.float32)
            for name, kind in (("rims", rims), ("shells", shells))
        }
        return tables | {"adjacency": adjacency, "lengths": np.array([len(rim.points) for rim in rims])}

    file = kept_arrays(folder / f"{number}.npz", arrays)
    rims = np.split(file["rims"].astype(float), np.cumsum(file["lengths"])[:-1])
    shells = np.split(file["shells"].astype(float), len(rims))
    outlines = [
        Outline(Rim(*_columns(rim, 3)), Shell(*_columns(shell, 2))) for rim, shell in zip(rims, shells, strict=True)
    ]
    return Outlined(outlines, file["adjacency"], np.zeros(len(rims), int))


def as_found(own: Outlined, strays: Outlined, rng: np.random.Generator, most: int) -> Outlined:
    """At most `most` pieces of a tray that may be mirrored, lack some, or hold `strays`. Its proxies fall anew."""
    count = len(own.outlines)
    chosen = rng.permutation(count)[: max(2, rng.integers(count) if rng.random() < _INCOMPLETE else count)][:most]
    extra = rng.permutation(len(strays.outlines))[: rng.integers(1, 3) * (rng.random() < _MIXED)][: most - len(chosen)]
    adjacency = np.zeros((len(chosen) + len(extra),) * 2, bool)
    adjacency[: len(chosen), : len(chosen)] = own.adjacency[np.ix_(chosen, chosen)]
    adjacency[len(chosen) :, len(chosen) :] = strays.adjacency[np.ix_(extra, extra)]
    mirror = np.diag([rng.choice([-1.0, 1.0]), 1, 1, 1])
    outlines = [
        Outline(spread_out(placed(selected(rim, rng.permutation(len(rim.points))), mirror)), placed(shell, mirror))
        for rim, shell in [*(own.outlines[k] for k in chosen), *(strays.outlines[k] for k in extra)]
    ]
    return Outlined(outlines, adjacency, np.repeat([0, 1], [len(chosen), len(extra)]))


def _columns(table: np.ndarray, vectors: int) -> list[np.ndarray]:
    return [*(table[:, 3 * k : 3 * k + 3].copy() for k in range(vectors)), *table[:, 3 * vectors :].T.copy()]
