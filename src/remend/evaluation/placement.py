"""How many pieces an assembly puts in their true place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remend.geometry.poses import displacement, inverse, moved
from remend.results.arrangement import Arrangement


class Placed(NamedTuple):
    """A group with k pieces in place counts k − 1, so that its anchor is never free."""

    placed: int
    possible: int
    wrong: int  # in a group but not in place; a piece left alone is not wrong


def placement(assembly: Arrangement, object_from_piece: Sequence[np.ndarray], *, tolerance: float = 0.01) -> Placed:
    """Score the assembly of one object against its pieces' true poses.

    A piece is in place if its points lie, on average, within `tolerance` × the object's diagonal of where they
    belong, measured from whichever member of its group puts the most in place.
    """
    truth = dict(zip((fragment.id for fragment in assembly.fragments), object_from_piece, strict=True))
    points = {fragment.id: moved(truth[fragment.id], fragment.shape.points) for fragment in assembly.fragments}
    limit = tolerance * np.linalg.norm(np.ptp(np.concatenate(list(points.values())), axis=0))
    placed = wrong = 0
    for group in assembly.groups:
        frames = {member.id: member.transform @ inverse(truth[member.id]) for member in group}
        right = max(
            sum(displacement(anchor, frame, points[name][::10]) < limit for name, frame in frames.items())
            for anchor in frames.values()
        )
        placed, wrong = placed + right - 1, wrong + len(group) - right
    return Placed(int(placed), len(truth) - 1, int(wrong))
