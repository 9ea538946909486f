"""Chooses which pairs of bodies to match, so that the work grows about linearly with their number."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from remend.assembly.bodies import Body
from remend.geometry.neighbours import k_nearest

_PARTNERS = 40  # for each body, in one round


def shortlist(bodies: Sequence[Body], is_new: Callable[[int, int], bool], reach: int) -> list[list[int]]:
    """For each body, the later ones to match it against: of the `reach` most like it, some that `is_new` allows."""
    signatures = np.array([body.signature for body in bodies])
    nearest = k_nearest(signatures, signatures, min(len(bodies), reach + 1))[1]
    partners: list[set[int]] = [set() for _ in bodies]
    for own, others in enumerate(nearest.tolist()):
        pairs = ((min(own, other), max(own, other)) for other in others if other != own)
        for first, second in islice((pair for pair in pairs if is_new(*pair)), _PARTNERS):
            partners[first].add(second)
    return [sorted(later) for later in partners]
