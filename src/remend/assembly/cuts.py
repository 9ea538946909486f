"""The ways a body could come apart.

Its joins, strongest first, form a tree. Removing one join of the tree cuts the body in two, and everything that
touches across that cut is evidence for or against the two parts belonging together.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from remend.assembly.bodies import Proposal, body_of
from remend.assembly.evidence import Touch, snugness
from remend.assembly.join_score import SURE, Judge
from remend.assembly.pieces import Piece
from remend.assembly.proximity import Pair
from remend.assembly.touches import clashes, overlap, touches_of
from remend.geometry.pose_graph import Layout, between
from remend.geometry.poses import inverse
from remend.jobs.cache import digest
from remend.jobs.threads import in_parallel

_WITNESSES = 6  # pairs that speak for a cut, and as many that speak against it
_AFLOAT = 2.0  # weaker than any contact: a member that touches nothing still hangs in the tree
_POSE_DECIMALS = 4  # poses come back from another run with rounding errors


class Cut(NamedTuple):
    join: Pair
    side: frozenset[int]  # the pieces that go with the first of `join`
    log_odds: float = np.nan

    def parts(self, pair: Pair) -> bool:
        return (pair[0] in self.side) != (pair[1] in self.side)


class Verdicts:
    """The judge's log-odds for cuts, by the pieces that witness them and their poses, so that none is judged twice."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.earlier: dict[int, float] = {}  # from another run
        self.given: dict[int, float] = {}

    def on(self, pieces: Sequence[Piece], layout: Layout, cut: Cut, members: Collection[int]) -> float:
        first, *others = sorted(members, key=lambda member: pieces[member].key)
        poses = np.array([between(layout, other, first) for other in others]).round(_POSE_DECIMALS) + 0.0
        key = digest(pieces[first].key, [(pieces[other].key, cut.parts((first, other))) for other in others], poses)
        if (odds := self.given.get(key, self.earlier.get(key))) is None:
            odds = float(self.judge.score([_proposal_across(pieces, layout, cut, members)])[0])
        self.given[key] = odds
        return odds


def judged_cuts(pieces: Sequence[Piece], layout: Layout, verdicts: Verdicts) -> list[Cut]:
    touches = touches_of(pieces, layout)
    snuggest = sorted(touches, key=lambda pair: -snugness(touches[pair]))
    clashing = sorted((pair for pair in touches if clashes(touches[pair])), key=lambda pair: -overlap(touches[pair]))

    def judged(cut: Cut) -> Cut:
        odds = verdicts.on(pieces, layout, cut, cut.join)
        against = [pair for pair in clashing if cut.parts(pair)][:_WITNESSES]
        # A join that is sure by itself, and that nothing contradicts, needs no further witnesses.
        if odds < SURE or against:
            members = set(cut.join).union(*against, *[pair for pair in snuggest if cut.parts(pair)][:_WITNESSES])
            odds = verdicts.on(pieces, layout, cut, members) if len(members) > len(cut.join) else odds
        return cut._replace(log_odds=odds)

    return in_parallel(judged, _cuts_of(sorted(layout), touches))


def _cuts_of(members: list[int], touches: Mapping[Pair, Touch]) -> Iterator[Cut]:
    node = {member: index for index, member in enumerate(members)}
    weakness = sparse.dok_array((len(members),) * 2)
    weakness[0, 1:] = _AFLOAT
    for (first, second), touch in touches.items():
        weakness[node[first], node[second]] = 1 / (1 + snugness(touch))
    order, parents = csgraph.breadth_first_order(csgraph.minimum_spanning_tree(weakness.tocsr()), 0, directed=False)
    below = [frozenset([member]) for member in members]
    for child in order[:0:-1]:
        below[parents[child]] |= below[child]
        yield Cut((members[child], members[parents[child]]), below[child])


def _proposal_across(pieces: Sequence[Piece], layout: Layout, cut: Cut, members: Collection[int]) -> Proposal:
    """The `members` on the two sides of a cut, as if one side were being offered to the other."""
    sides = [
        body_of(pieces, {piece: layout[piece] for piece in sorted(members) if (piece in cut.side) == inside})
        for inside in (True, False)
    ]
    source, target = sorted(sides, key=lambda body: body.open_area)
    target_from_anchor = target.layout[target.anchor] @ between(layout, source.anchor, target.anchor)
    return Proposal(source, target, target_from_anchor @ inverse(source.layout[source.anchor]))
