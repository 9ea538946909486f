"""The ways a body could come apart.

Its joins, strongest first, form a tree. Removing one join of the tree cuts the body in two, and everything that
touches across that cut is evidence for or against the two parts belonging together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from remend.assembly.bodies import Layout, between, body_of, neighbours
from remend.assembly.evidence import Contact, Penetration, Seam, contact, penetration, seam
from remend.assembly.pieces import Piece
from remend.assembly.proposals import Proposal

_SITES = 2500
_LEAST_CONTACT = 4.0  # square units, or units of seam: less is a corner that merely touches


class Touch(NamedTuple):
    contact: Contact
    seam: Seam
    penetration: Penetration


class Cut(NamedTuple):
    join: tuple[int, int]
    side: frozenset[int]  # the pieces that go with the first of `join`
    across: frozenset[int]  # the pieces that touch the other side
    log_odds: float = np.nan


def touches_of(pieces: Sequence[Piece], layout: Layout) -> dict[tuple[int, int], Touch]:
    """The pairs of members that meet."""
    touches = {}
    for first, second in neighbours(pieces, layout):
        meeting = pieces[first].sites, pieces[second].model, between(layout, first, second), _SITES
        touch = Touch(contact(*meeting), seam(*meeting), penetration(*meeting))
        if touch.contact.facing + touch.seam.length >= _LEAST_CONTACT:
            touches[first, second] = touch
    return touches


def cuts_of(pieces: Sequence[Piece], layout: Layout) -> list[Cut]:
    members, touches = sorted(layout), touches_of(pieces, layout)
    weakness = np.full((len(members),) * 2, 2.0)  # a member that touches nothing still hangs in the tree
    for (first, second), touch in touches.items():
        weakness[members.index(first), members.index(second)] = 1 / (1 + touch.contact.close + touch.seam.flush)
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


def proposal_across(pieces: Sequence[Piece], layout: Layout, cut: Cut) -> Proposal:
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
