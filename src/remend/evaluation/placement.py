"""How many pieces an assembly puts in their true place."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remend.geometry.poses import displacement, inverse, moved
from remend.results.arrangement import Arrangement

_STRIDE = 10  # of a piece's points, for their mean displacement


class Placed(NamedTuple):
    """A group with k pieces in place counts k − 1, so that its anchor is never free."""

    placed: int
    possible: int
    wrong: int  # in a group but not in place; a piece left alone is not wrong


def placement(
    assembly: Arrangement,
    object_from_piece: Sequence[np.ndarray],
    *,
    objects: Sequence[int] | None = None,
    tolerance: float = 0.01,
) -> Placed:
    """Score an assembly against its pieces' true poses, and against which of several `objects` each is from.

    A piece is in place if its points lie, on average, within `tolerance` × its object's diagonal of where they
    belong, measured from whichever member of its group puts the most in place.
    """
    owners = np.zeros(len(object_from_piece), int) if objects is None else np.asarray(objects)
    pieces = list(zip(assembly.fragments, object_from_piece, strict=True))
    points = [moved(truth, piece.shape.points[::_STRIDE]) for piece, truth in pieces]
    frames = [piece.transform @ inverse(truth) for piece, truth in pieces]
    wholes = {owner: np.concatenate([points[k] for k in np.flatnonzero(owners == owner)]) for owner in set(owners)}
    limits = {owner: tolerance * math.hypot(*np.ptp(whole, axis=0)) for owner, whole in wholes.items()}

    def agrees(anchor: int, k: int) -> bool:
        return owners[anchor] == owners[k] and displacement(frames[anchor], frames[k], points[k]) < limits[owners[k]]

    groups = np.array([piece.group for piece in assembly.fragments])
    members: list[list[int]] = [np.flatnonzero(groups == group).tolist() for group in set(groups)]
    right = sum(max(sum(agrees(anchor, k) for k in group) for anchor in group) for group in members)
    return Placed(int(right) - len(members), len(pieces) - len(wholes), len(pieces) - int(right))
