"""The state of a search: the bodies so far, and the leads on joins between them."""

from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from itertools import chain, islice
from operator import xor
from typing import NamedTuple

import numpy as np

from remend.assembly.bodies import Body, Proposal, alone, body_of
from remend.assembly.cuts import Cut, Verdicts, judged_cuts
from remend.assembly.growing import joined_layouts
from remend.assembly.join_score import SURE, Judge
from remend.assembly.pieces import Piece
from remend.assembly.proposals import Effort, distinct, polished, propose
from remend.assembly.settling import settled
from remend.assembly.shortlist import shortlist
from remend.geometry.pose_graph import Layout, Veto, between
from remend.geometry.poses import inverse
from remend.jobs.cluster import spread
from remend.jobs.progress import report
from remend.jobs.threads import in_parallel

_UNDO_BELOW = 1.0  # log-odds: a little under what the last stage accepts, so that no join is made and undone in turn
_HOPELESS = -9.0  # log-odds: not worth judging again, even when a body has grown
_WORTH_COAXING, _COAXED = -5.0, 3  # log-odds, and how many such leads: each costs a settling of both groups
_COAXING_WIDTHS = (2.5, 2.0, 1.5, 1.2, 0.7, 0.4)  # of the robust kernel, from the drift that a large group gathers
_AS_GOOD = 1.0  # joins this close to the best are made along with it
_CARRIED = 6  # leads of each source that are judged again when one of their bodies changes


class Lead(NamedTuple):
    """A pose between two pieces, which stands for one between whatever bodies they are in."""

    log_odds: float
    source: int
    target: int
    pose: np.ndarray  # target_from_source


class Tray:
    """`keys` name the pieces in `explored`, the record of which bodies have been matched at which stage.

    Pieces that are `waiting` for another tray are not matched with each other.
    """

    def __init__(
        self,
        pieces: Sequence[Piece],
        judge: Judge,
        keys: Sequence[int] = (),
        veto: Veto = lambda *_: False,
        waiting: Collection[int] = (),
    ) -> None:
        self.pieces, self.judge, self.veto, self.waiting = pieces, judge, veto, set(waiting)
        self.keys = keys or [1 << piece for piece in range(len(pieces))]
        self.home = [alone(pieces, piece) for piece in range(len(pieces))]
        self.leads: list[Lead] = []
        self.explored: set[tuple[int, int, int]] = set()
        self.cuts: dict[Body, list[Cut]] = {}
        self.verdicts = Verdicts(judge)
        self._undone: list[Lead] = []

    @property
    def bodies(self) -> list[Body]:
        """From the least open fracture to the most: the earlier of two is always the one that moves."""
        return sorted(dict.fromkeys(self.home), key=_rank)

    @property
    def layouts(self) -> list[Layout]:
        return [body.layout for body in self.bodies]

    def explore(self, effort: Effort, reach: int, stage: int) -> bool:
        """Match bodies with the `reach` most like them, unless this stage has already. False if none were left."""
        bodies = self.bodies
        keys = [self._key(body.layout) for body in bodies]
        waits = [self.waiting >= body.layout.keys() for body in bodies]

        def record(first: int, second: int) -> tuple[int, int, int]:
            return min(keys[first], keys[second]), max(keys[first], keys[second]), stage

        def is_due(first: int, second: int) -> bool:
            return not (waits[first] and waits[second]) and record(first, second) not in self.explored

        partners = shortlist(bodies, is_due, reach)
        jobs = [
            (self.judge, effort, np.random.default_rng([stage, source]), bodies[source], *(bodies[k] for k in targets))
            for source, targets in enumerate(partners)
            if targets
        ]
        self.offer(chain(*spread(_sought, jobs, label="Matching")))
        self.explored.update(record(source, target) for source, targets in enumerate(partners) for target in targets)
        return bool(jobs)

    def grow(self, bar: float) -> None:
        """Make the best joins until none reaches `bar`."""
        while self.leads and (best := self.leads[0].log_odds) >= bar:
            least = max(bar, min(SURE, best - _AS_GOOD))
            ready = [self._proposal(item) for item in self.leads if item.log_odds >= least]
            self.adopt(in_parallel(lambda layout: settled(self.pieces, layout), joined_layouts(self.pieces, ready)))
            report("Joining", len(self.home) - len(set(self.home)), len(self.home) - 1)

    def coax(self, bar: float) -> bool:
        """Try the best few joins between groups with their members free to settle. False if none then reaches `bar`.

        A group gathers small errors as it grows, so two halves of an object may fit poorly while each stays rigid.
        """
        hopes = (self._proposal(item) for item in self.leads if item.log_odds > _WORTH_COAXING)
        for proposal in islice(
            (hope for hope in hopes if min(len(hope.source.layout), len(hope.target.layout)) > 1), _COAXED
        ):
            layout = settled(self.pieces, proposal.joined, _COAXING_WIDTHS)
            if all(
                cut.log_odds >= (bar if len(proposal.source.layout.keys() & cut.join) == 1 else _UNDO_BELOW)
                for cut in judged_cuts(self.pieces, layout, self.verdicts)
            ):
                self.adopt([layout])
                return True
        return False

    def undo_contradicted(self) -> bool:
        """Judge every way of cutting each body in two along one join, and split it where that fails."""
        split = False
        while body := next((body for body in self.home if body not in self.cuts), None):
            cuts = judged_cuts(self.pieces, body.layout, self.verdicts) if len(body.layout) > 1 else []
            failed = [cut for cut in cuts if cut.log_odds < _UNDO_BELOW or self.veto(body.layout, cut.side)]
            if not failed:
                self.cuts[body] = cuts
                continue
            weakest = min(failed, key=lambda cut: cut.log_odds)
            self._undone.append(Lead(weakest.log_odds, *weakest.join, between(body.layout, *weakest.join)))
            sides = weakest.side, body.layout.keys() - weakest.side
            self.adopt([settled(self.pieces, {piece: body.layout[piece] for piece in sorted(side)}) for side in sides])
            # The parts may have been matched before, and their leads dropped when they were joined.
            keys = set(map(self._key, sides))
            self.explored = {record for record in self.explored if keys.isdisjoint(record[:2])}
            split = True
        return split

    def adopt(self, layouts: Sequence[Layout]) -> None:
        """Make new bodies of these layouts, and judge their best leads afresh."""
        for body in in_parallel(lambda layout: body_of(self.pieces, layout), layouts):
            for piece in body.layout:
                self.cuts.pop(self.home[piece], None)
                self.home[piece] = body
        changed = {piece for layout in layouts for piece in layout}
        stale: dict[Body, list[Proposal]] = {}
        leads, self.leads = self.leads, []
        for item in leads:
            if item.source not in changed and item.target not in changed:
                self.leads.append(item)
            elif self.home[item.source] is not self.home[item.target]:
                proposal = self._proposal(item)
                stale.setdefault(proposal.source, []).append(proposal)
        self.offer(chain(*in_parallel(self._judged_again, stale.values())))

    def rivals(self, body: Body, most: int) -> list[tuple[float, Layout]]:
        """The best joins of `body` that were not made: their log-odds, and the layout that each would give."""
        own = [item for item in self.leads if item.source in body.layout or item.target in body.layout]
        proposals = [self._proposal(item) for item in own]
        offers = [
            each if each.source is body else Proposal(body, each.source, inverse(each.pose)) for each in proposals
        ]
        return [(own[k].log_odds, offers[k].joined) for k in distinct(offers, most)]

    def _key(self, members: Iterable[int]) -> int:
        return reduce(xor, (self.keys[piece] for piece in members))

    def _judged_again(self, proposals: list[Proposal]) -> list[Lead]:
        return _judged(self.judge, polished([proposals[k] for k in distinct(proposals, _CARRIED)]))

    def offer(self, leads: Iterable[Lead]) -> None:
        """Add leads, except those that are vetoed or that were undone before."""
        undone = [self._proposal(item) for item in self._undone]

        def allowed(proposal: Proposal) -> bool:
            again = any(len(distinct([other, proposal], 2)) == 1 for other in undone if other[:2] == proposal[:2])
            return not again and not self.veto(proposal.joined, proposal.source.layout)

        self.leads += [item for item in leads if allowed(self._proposal(item))]
        self.leads.sort(key=lambda item: -item.log_odds)

    def _proposal(self, lead: Lead) -> Proposal:
        source, target = self.home[lead.source], self.home[lead.target]
        pose = target.layout[lead.target] @ lead.pose @ inverse(source.layout[lead.source])
        if _rank(source) <= _rank(target):
            return Proposal(source, target, pose)
        return Proposal(target, source, inverse(pose))


def _sought(judge: Judge, effort: Effort, rng: np.random.Generator, source: Body, *targets: Body) -> list[Lead]:
    return _judged(judge, propose(source, targets, effort, judge, rng))


def _judged(judge: Judge, proposals: list[Proposal]) -> list[Lead]:
    leads = []
    for (source, target, pose), odds in zip(proposals, judge.score(proposals) if proposals else [], strict=True):
        if odds > _HOPELESS:
            between_anchors = inverse(target.layout[target.anchor]) @ pose @ source.layout[source.anchor]
            leads.append(Lead(float(odds), source.anchor, target.anchor, between_anchors))
    return leads


def _rank(body: Body) -> tuple[float, int]:
    return body.open_area, body.anchor
