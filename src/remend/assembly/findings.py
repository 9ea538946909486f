"""Puts what the search found into the user's terms: names, the files' unit, and probabilities."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from remend.assembly.bench import Bench
from remend.assembly.bodies import Body, alone
from remend.assembly.cuts import Cut
from remend.assembly.decisions import Fused
from remend.assembly.evidence import Touch, snugness
from remend.assembly.sliding import freedom
from remend.assembly.touches import meets, touch_between, touches_of
from remend.assembly.tray import Tray
from remend.geometry.pose_graph import Layout, between
from remend.results.arrangement import Candidate, Join
from remend.results.constraints import Constraints

CANDIDATES = 3  # for each loose piece


class Findings(NamedTuple):
    groups: list[Layout]  # of inputs, as group_from_file. An input that is left out is a copy of another
    joins: list[Join]
    candidates: list[Candidate]
    constraints: Constraints = Constraints()  # as kept: rough pins are snapped
    contradictions: Sequence[str] = ()


def all_loose(pieces: Iterable[int]) -> Findings:
    return Findings([{piece: np.eye(4)} for piece in pieces], [], [])


def joins_in(bench: Bench, layout: Layout, cuts: Sequence[Cut], constraints: Constraints) -> Iterator[Join]:
    """Two pieces are as surely placed against each other as the weakest cut that parts them."""
    pinned = {(min(pin.first, pin.second), max(pin.first, pin.second)) for pin in constraints.pins}
    touches = {pair: touch for pair, touch in touches_of(bench.pieces, layout).items() if meets(touch)}
    held = {pair for pair in pinned if set(pair) <= layout.keys()}
    afloat = {(min(cut.join), max(cut.join)) for cut in cuts if not any(map(cut.parts, [*touches, *held]))}
    for pair in sorted(touches.keys() | held | afloat):
        weakest = min(cut.log_odds for cut in cuts if cut.parts(pair))
        evidence = _evidence(bench, layout, *pair, touches[pair]) if pair in touches else {}
        yield Join(_names(bench, *pair), float(expit(weakest)), bool(weakest > 0), evidence, pair in pinned)


def candidates_for(bench: Bench, fused: Fused, tray: Tray, body: Body) -> Iterator[Candidate]:
    """The best joins that were not made for a loose piece. Each is named for the piece that it would meet most."""
    (loose,) = fused.unfused(body.layout)
    for log_odds, joined in tray.rivals(body, CANDIDATES):
        layout = fused.unfused(joined)
        touches = {other: touch_between(bench.pieces, layout, loose, other) for other in layout if other != loose}
        other, touch = max(touches.items(), key=lambda item: snugness(item[1]))
        pose = bench.between_files(other, loose, between(layout, other, loose))
        evidence = _evidence(bench, layout, loose, other, touch)
        yield Candidate(_names(bench, loose, other), pose, float(expit(log_odds)), evidence)


def doubts_about(joins: Sequence[Join], constraints: Constraints, names: Sequence[str]) -> Iterator[str]:
    """Where the result goes against the surfaces, or against a forbidden pair, because of pins."""
    forbidden = {(names[first], names[second]) for first, second in constraints.forbidden}
    for join in joins:
        pair = " and ".join(join.between)
        if join.between in forbidden:
            yield f"{pair} are forbidden to join, but the other joins make them touch."
        if join.pinned and not join.verified:
            yield f"{pair} are pinned, but their surfaces do not confirm the join."


def _names(bench: Bench, first: int, second: int) -> tuple[str, str]:
    return bench.shapes[first].name, bench.shapes[second].name


def _evidence(bench: Bench, layout: Layout, first: int, second: int, touch: Touch) -> dict[str, float]:
    pair = sorted((first, second), key=lambda piece: bench.pieces[piece].radius)
    source, target = (alone(bench.pieces, piece) for piece in pair)
    lengths = {
        "gap": np.hypot(touch.contact.gap, touch.contact.gap_scatter),
        "penetration": touch.penetration.depth,
        "freedom": freedom(source, target, between(layout, *pair)).play * touch.contact.gap_scatter,
        "seam_length": touch.seam.length,
        "seam_step": touch.seam.step,
    }
    area = {"contact_area": float(touch.contact.touching) * bench.unit**2}
    return area | {name: float(length) * bench.unit for name, length in lengths.items()}
