"""Makes the search obey a person's pins and forbidden joins.

Pinned pieces are fused into one before the search starts, so it can neither part nor shift them.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from remend.assembly.bench import Bench
from remend.assembly.bodies import Layout, Proposal, between, body_of
from remend.assembly.cuts import touch_between
from remend.assembly.join_score import Judge
from remend.assembly.pieces import Piece
from remend.assembly.proposals import polished
from remend.assembly.refining import refined
from remend.geometry.poses import displacement, inverse, rigid
from remend.results.constraints import Pin

_SNAPPING_WIDTHS = np.array([4.0, 3.0, 3.0, 2.0, 2.0, 1.5, 1.0])
_SNAPPING_STARTS = 60
_SNAPPING_SITES = 500
_CLICK_TURN = 0.15  # radians about each axis, and
_CLICK_SHIFT = 2.0  # units along it, by which three clicked points miss
_AGREEING = 2.0  # units by which a loop of pins may fail to close


class Fused(NamedTuple):
    """The pieces that the search sees, each of which stands for one or more inputs."""

    pieces: list[Piece]
    members: list[Layout]
    pins: list[Pin]  # as kept: the rough ones are snapped
    contradictions: list[str]

    def unfused(self, layout: Layout) -> Layout:
        return {member: pose @ own for piece, pose in layout.items() for member, own in self.members[piece].items()}

    def as_pinned(self, layout: Layout) -> Layout:
        """A layout of inputs, with pinned ones put back exactly where their pins say."""
        anchors = {piece: min(members) for piece, members in enumerate(self.members) if min(members) in layout}
        return self.unfused({piece: layout[k] @ inverse(self.members[piece][k]) for piece, k in anchors.items()})


def fused(bench: Bench, pins: Sequence[Pin], left_out: Collection[int], judge: Judge) -> Fused:
    homes: list[Layout] = [{piece: np.eye(4)} for piece in range(len(bench.pieces))]
    kept, contradictions = [], []
    for pin in sorted(pins, key=lambda pin: pin.rough):
        first, second = pin.first, pin.second
        pose = bench.between_pieces(second, first, pin.first_from_second)
        if pin.rough:
            pose = _snapped(bench.pieces, second, first, pose, judge)
        kept.append(Pin(first, second, bench.between_files(second, first, pose)) if pin.rough else pin)
        if homes[first] is not homes[second]:
            into_first = homes[first][first] @ pose @ inverse(homes[second][second])
            for piece, own in list(homes[second].items()):
                homes[first][piece], homes[piece] = into_first @ own, homes[first]
        elif (
            displacement(pose, between(homes[first], second, first), bench.pieces[second].sites.solid.points)
            > _AGREEING
        ):
            contradictions.append(
                f"The pin of {bench.shapes[first].name} and {bench.shapes[second].name} is not kept: "
                "other pins already hold the two in another pose."
            )
    bodies = [
        body_of(bench.pieces, layout)
        for piece, layout in enumerate(homes)
        if piece == min(layout) and piece not in left_out
    ]
    pieces = [Piece(body.sites, body.model, body.noise, body.spacing) for body in bodies]
    return Fused(pieces, [body.layout for body in bodies], kept, contradictions)


class Forbidding(Judge):
    """Rejects every join of fused pieces that makes a forbidden pair of inputs touch."""

    def __init__(self, inputs: Sequence[Piece], tray: Fused, forbidden: Collection[tuple[int, int]]) -> None:
        self.inputs, self.tray, self.forbidden = inputs, tray, forbidden

    def score(self, proposals: Sequence[Proposal]) -> np.ndarray:
        return np.where([self._breaks_a_rule(proposal) for proposal in proposals], -np.inf, super().score(proposals))

    def _breaks_a_rule(self, proposal: Proposal) -> bool:
        source, target, pose = proposal
        moving = {piece: pose @ own for piece, own in self.tray.unfused(source.layout).items()}
        layout = self.tray.unfused(target.layout) | moving
        return any(
            touch_between(self.inputs, layout, first, second)
            for first, second in self.forbidden
            if first in layout and second in layout and (first in moving) != (second in moving)
        )


def _snapped(pieces: Sequence[Piece], moving: int, fixed: int, pose: np.ndarray, judge: Judge) -> np.ndarray:
    """The best fit that ICP reaches from around a rough pose."""
    source, target = (body_of(pieces, {piece: np.eye(4)}) for piece in (moving, fixed))
    rng = np.random.default_rng(0)
    turns, shifts = rng.normal(size=(2, _SNAPPING_STARTS, 3)) * np.linspace(0, 1, _SNAPPING_STARTS)[:, None]
    nudges = [
        rigid(turn, shift)
        for turn, shift in zip(
            Rotation.from_rotvec(_CLICK_TURN * turns).as_matrix(), _CLICK_SHIFT * shifts, strict=True
        )
    ]
    starts = refined(source.sites, target.model, pose @ nudges, _SNAPPING_WIDTHS, _SNAPPING_SITES)
    fits = polished([Proposal(source, target, start) for start in starts])
    return fits[judge.score(fits).argmax()].pose
