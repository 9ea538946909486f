"""Makes the search obey a person's pins and forbidden joins.

Pinned pieces are fused into one before the search starts, so it can neither part nor shift them.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from remend.assembly.bench import Bench
from remend.assembly.bodies import Proposal, alone, body_of
from remend.assembly.join_score import Judge
from remend.assembly.pieces import Piece
from remend.assembly.proposals import polished
from remend.assembly.refining import refined
from remend.assembly.touches import meets, touch_between
from remend.geometry.pose_graph import Layout, between, unfused
from remend.geometry.poses import displacement, inverse, rigid
from remend.jobs.cache import digest
from remend.results.constraints import Constraints, Pin

_SNAPPING_WIDTHS = np.array([4.0, 3.0, 3.0, 2.0, 2.0, 1.5, 1.0])  # from as wide as the grids reach
_SNAPPING_STARTS, _SNAPPING_SITES = 60, 500  # ICP finds a fit only from within some two units
_CLICK_TURN = 0.15  # radians about each axis, and
_CLICK_SHIFT = 2.0  # units along it, by which three clicked points miss
_AGREEING = 2.0  # units by which a loop of pins may fail to close


class Fused(NamedTuple):
    """The pieces that the search sees, each of which stands for one or more inputs."""

    inputs: Sequence[Piece]
    pieces: list[Piece]
    members: list[Layout]
    keys: list[int]
    constraints: Constraints  # as kept: rough pins are snapped
    contradictions: list[str]

    def unfused(self, layout: Layout) -> Layout:
        return unfused(self.members, layout)

    def as_pinned(self, layout: Layout) -> Layout:
        """A layout of inputs, with pinned ones put back exactly where their pins say."""
        anchors = {piece: min(members) for piece, members in enumerate(self.members) if min(members) in layout}
        return self.unfused({piece: layout[k] @ inverse(self.members[piece][k]) for piece, k in anchors.items()})

    def veto(self, layout: Layout, side: Collection[int]) -> bool:
        """Whether a forbidden pair meets between the pieces of `side` and the rest of `layout`."""
        if not self.constraints.forbidden:
            return False
        inputs, moving = self.unfused(layout), {member for piece in side for member in self.members[piece]}
        across = (pair for pair in self.constraints.forbidden if len(moving.intersection(pair)) == 1)
        return any(meets(touch_between(self.inputs, inputs, *pair)) for pair in across if inputs.keys() >= set(pair))


def fused_by(bench: Bench, constraints: Constraints, copies: Collection[int]) -> Fused:
    """`copies` of other inputs are left out, unless a pin names them."""
    pins = [_snapped(bench, pin) if pin.rough else pin for pin in sorted(constraints.pins, key=lambda pin: pin.rough)]
    homes: list[Layout] = [{piece: np.eye(4)} for piece in range(len(bench.pieces))]
    contradictions = [
        f"The pin of {bench.shapes[pin.first].name} and {bench.shapes[pin.second].name} is not kept: "
        "other pins already hold the two in another pose."
        for pin in pins
        if not _pin_together(bench, pin, homes)
    ]
    bodies = [
        body_of(bench.pieces, layout)
        for piece, layout in enumerate(homes)
        if piece == min(layout) and (piece not in copies or len(layout) > 1)
    ]
    pieces = [Piece(body.sites, body.model, body.noise, body.spacing) for body in bodies]
    keys = [_key(bench, body.layout, constraints) for body in bodies]
    kept = Constraints(tuple(pins), constraints.forbidden)
    return Fused(bench.pieces, pieces, [body.layout for body in bodies], keys, kept, contradictions)


def _pin_together(bench: Bench, pin: Pin, homes: list[Layout]) -> bool:
    """Merge the two pieces' layouts in `homes`. False if they are already one, in another pose."""
    first, second = homes[pin.first], homes[pin.second]
    pose = bench.between_pieces(pin.second, pin.first, pin.first_from_second)
    if first is second:
        points = bench.pieces[pin.second].sites.solid.points
        return displacement(pose, between(first, pin.second, pin.first), points) < _AGREEING
    first_from_second = first[pin.first] @ pose @ inverse(second[pin.second])
    for piece, own in second.items():
        first[piece], homes[piece] = first_from_second @ own, first
    return True


def _key(bench: Bench, members: Layout, constraints: Constraints) -> int:
    """Changes with any decision about the members, so that a remembered search of them is made again."""
    foes = sorted(bench.keys[k] for pair in constraints.forbidden if members.keys() & pair for k in pair)
    return digest(*(bench.keys[member] for member in members), *members.values(), foes)


def _snapped(bench: Bench, pin: Pin) -> Pin:
    """The best fit that ICP reaches from around a rough pose."""
    source, target = (alone(bench.pieces, piece) for piece in (pin.second, pin.first))
    pose = bench.between_pieces(pin.second, pin.first, pin.first_from_second)
    rng = np.random.default_rng(0)
    turns, shifts = rng.normal(size=(2, _SNAPPING_STARTS, 3)) * np.linspace(0, 1, _SNAPPING_STARTS)[:, None]
    nudges = list(map(rigid, Rotation.from_rotvec(_CLICK_TURN * turns).as_matrix(), _CLICK_SHIFT * shifts, strict=True))
    starts = refined(source.sites, target.model, pose @ nudges, _SNAPPING_WIDTHS, _SNAPPING_SITES)
    fits = polished([Proposal(source, target, start) for start in starts])
    best = fits[Judge().score(fits).argmax()].pose
    return Pin(pin.first, pin.second, bench.between_files(pin.second, pin.first, best))
