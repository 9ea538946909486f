"""Chooses which pairs of bodies to match, so that the work grows about linearly with their number.

Neighbours broke from the same material and the same stretch of wall, so their fractures are alike in relief, and
their rims in thickness, texture and colour.
"""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from remend.assembly.bodies import Body
from remend.geometry.neighbours import k_nearest

_PARTNERS = 40  # for each body, in one round
_ROUNDS = 5  # an unchanged body is never tried against more than this many lots of partners


def shortlist(bodies: Sequence[Body], is_new: Callable[[int, int], bool]) -> list[list[int]]:
    """For each body, the later ones to match it against: pairs that are alike, and that `is_new` lets through."""
    signatures = np.array([_signature(body) for body in bodies])
    nearest = k_nearest(signatures, signatures, min(len(bodies), _PARTNERS * _ROUNDS))[1]
    partners: list[set[int]] = [set() for _ in bodies]
    for own, others in enumerate(nearest.tolist()):
        pairs = ((min(own, other), max(own, other)) for other in others if other != own)
        for first, second in islice((pair for pair in pairs if is_new(*pair)), _PARTNERS):
            partners[first].add(second)
    return [sorted(later) for later in partners]


def _signature(body: Body) -> np.ndarray:
    """Logarithms, so that each measure counts by its ratio."""
    _, face, rim = body.sites
    reliefs = [np.linalg.norm(relief, axis=1) for relief in (face.fine_relief, face.coarse_relief)]
    return np.log([np.median(values) + 0.01 if len(values) else 1 for values in (*reliefs, rim.wall, rim.roughness)])
