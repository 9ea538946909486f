"""Pairs of keypoints whose descriptors are alike."""

from typing import NamedTuple

import numpy as np

from remend.descriptors.describer import Described
from remend.descriptors.surface import Surface
from remend.geometry.tables import selected
from remend.jobs.threads import in_parallel, lots_of

MATCHES = 5000  # nearly all of them, unless a scan is a large map
_BLOCK_VALUES = 2**18  # similarities at a time: they stay in the cache
_FEWEST_ROWS = 16  # in a block: BLAS is slow on fewer
_MUTUAL_BONUS = 0.15  # in similarity
_QUALITY_BONUS = 0.15  # for the best ρ against the worst


class Matches(NamedTuple):
    """Row i of `source` is matched with row i of `target`; the most promising come first."""

    source: Surface
    target: Surface
    mutual: np.ndarray


def nearest_descriptors(queries: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(index, cosine) of the nearest of `others` to each query. All have length one."""
    columns, rows = np.ascontiguousarray(others.T), max(_FEWEST_ROWS, _BLOCK_VALUES // len(others))
    nearest = np.concatenate([(block @ columns).argmax(axis=1) for block in lots_of(queries, rows)])
    return nearest, np.einsum("nd,nd->n", queries, others[nearest])


def match(source: Surface, of_source: Described, target: Surface, of_target: Described) -> Matches:
    """Each distinctive keypoint's nearest neighbour in the other scan, from both sides."""
    kept = of_source.distinctive(), of_target.distinctive()
    sides = of_source.descriptors[kept[0]], of_target.descriptors[kept[1]]
    (forward, forward_cosine), (backward, backward_cosine) = in_parallel(
        lambda pair: nearest_descriptors(*pair), [sides, sides[::-1]]
    )
    one_sided = np.flatnonzero(forward[backward] != np.arange(len(backward)))
    sources, targets = kept[0][np.r_[: len(forward), backward[one_sided]]], kept[1][np.r_[forward, one_sided]]
    mutual = np.r_[backward[forward] == np.arange(len(forward)), np.zeros(len(one_sided), bool)]
    quality = np.minimum(of_source.ranks()[sources], of_target.ranks()[targets])
    promise = np.r_[forward_cosine, backward_cosine[one_sided]] + _MUTUAL_BONUS * mutual + _QUALITY_BONUS * quality
    best = np.argsort(-promise)[:MATCHES]
    return Matches(selected(source, sources[best]), selected(target, targets[best]), mutual[best])
