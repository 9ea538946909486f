"""The ways a body could come apart.

Its joins, strongest first, form a tree. Removing one join of the tree cuts the body in two, and everything that
touches across that cut is evidence for or against the two parts belonging together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from remend.assembly.bodies import Layout, Proposal, between, body_of, neighbours
from remend.assembly.evidence import Touch, as_touch, measures, snugness
from remend.assembly.join_score import Judge
from remend.assembly.pieces import Piece
from remend.jobs.threads import in_parallel

_SITES = 2500
_LEAST_CONTACT = 4.0  # square units, or units of seam: less is a corner that merely touches


class Cut(NamedTuple):
    join: tuple[int, int]
    side: frozenset[int]  # the pieces that go with the first of `join`
    across: frozenset[int]  # the pieces that touch the other side
    log_odds: float = np.nan


def touch_between(pieces: Sequence[Piece], layout: Layout, first: int, second: int) -> Touch | None:
    """How two members meet, if they do."""
    pose = between(layout, first, second)
    touch = as_touch(measures(pieces[first].sites, pieces[second].model, pose[None], _SITES)[0])
    return touch if touch.contact.facing + touch.seam.length >= _LEAST_CONTACT else None


def touches_of(pieces: Sequence[Piece], layout: Layout) -> dict[tuple[int, int], Touch]:
    return {pair: touch for pair in neighbours(pieces, layout) if (touch := touch_between(pieces, layout, *pair))}


def judged_cuts(pieces: Sequence[Piece], layout: Layout, judge: Judge) -> list[Cut]:
    def judged(cut: Cut) -> Cut:
        return cut._replace(log_odds=float(judge.score([_proposal_across(pieces, layout, cut)])[0]))

    return in_parallel(judged, _cuts_of(pieces, layout))


def _cuts_of(pieces: Sequence[Piece], layout: Layout) -> list[Cut]:
    members, touches = sorted(layout), touches_of(pieces, layout)
    weakness = np.full((len(members),) * 2, 2.0)  # a member that touches nothing still hangs in the tree
    for (first, second), touch in touches.items():
        weakness[members.index(first), members.index(second)] = 1 / (1 + snugness(touch))
    tree = csgraph.minimum_spanning_tree(np.triu(weakness, 1)).toarray()
    cuts = []
    for first, second in np.argwhere(tree):
        rest = tree.copy()
        rest[first, second] = 0
        part = csgraph.connected_components(rest > 0, directed=False)[1]
        side, join = frozenset(np.array(members)[part == part[first]].tolist()), (members[first], members[second])
        across = {piece for pair in [join, *touches] if (pair[0] in side) != (pair[1] in side) for piece in pair}
        cuts.append(Cut(join, side, frozenset(across)))
    return cuts


def _proposal_across(pieces: Sequence[Piece], layout: Layout, cut: Cut) -> Proposal:
    """The two sides of a cut, as if one were being offered to the other."""
    sides = [
        body_of(pieces, {piece: layout[piece] for piece in sorted(part)})
        for part in (cut.across & cut.side, cut.across - cut.side)
    ]
    source, target = sorted(sides, key=lambda body: body.open_area)
    pose = (
        target.layout[target.anchor]
        @ between(layout, source.anchor, target.anchor)
        @ np.linalg.inv(source.layout[source.anchor])
    )
    return Proposal(source, target, pose)
