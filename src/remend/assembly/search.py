"""Grows bodies join by join, surest first, and undoes joins that the grown body contradicts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from remend.assembly.bodies import Body, Layout, Proposal, between, body_of, settled
from remend.assembly.cuts import Cut, judged_cuts
from remend.assembly.join_score import Judge
from remend.assembly.pieces import Piece
from remend.assembly.proposals import Effort, distinct, polished, propose
from remend.geometry.poses import inverse
from remend.jobs.progress import report
from remend.jobs.threads import in_parallel


class Stage(NamedTuple):
    effort: Effort
    bar: float  # log-odds that a join needs


# Easy joins come cheaply, and each one makes the next easier. Doubtful ones wait until their rivals have been sought.
STAGES = (
    Stage(Effort(sites=250, references=30, peaks=3, finalists=8), 4.0),
    Stage(Effort(sites=500, references=100, peaks=6, finalists=16), 3.0),
    Stage(Effort(sites=150, references=200, peaks=8, finalists=24), 1.5),
)
UNDO_BELOW = 0.0

_CARRIED = 24  # candidates that are judged again when one of their bodies grows
_HOPELESS = -9.0
_MOST_UNDOINGS = 3
_RIVALS = 3


class Candidate(NamedTuple):
    """A pose between two pieces, which stands for one between whatever bodies they are in."""

    log_odds: float
    source: int
    target: int
    pose: np.ndarray  # target_from_source


class Group(NamedTuple):
    layout: Layout
    cuts: list[Cut]
    rivals: list[tuple[float, Layout]]  # the best joins not made: their log-odds, and the layout they would give


def search(pieces: Sequence[Piece], judge: Judge, stages: Sequence[Stage] = STAGES) -> list[Group]:
    """Every piece in exactly one group."""
    tray = _Tray(pieces, judge)
    for undoings in range(_MOST_UNDOINGS + 1):
        for stage in stages:
            tray.grow(stage.bar)
            while tray.explore(stage.effort) and tray.grow(stage.bar):
                pass
        if not tray.undo_contradicted() or undoings == _MOST_UNDOINGS:
            break
    return [Group(body.layout, tray.cuts[body], tray.rivals(body)) for body in tray.bodies]


class _Tray:
    """The bodies so far, and the candidate joins between them."""

    def __init__(self, pieces: Sequence[Piece], judge: Judge) -> None:
        self.pieces, self.judge = pieces, judge
        self.home = [body_of(pieces, {piece: np.eye(4)}) for piece in range(len(pieces))]
        self.candidates: list[Candidate] = []
        self.undone: list[Candidate] = []
        self.explored: set[tuple[frozenset[int], frozenset[int], Effort]] = set()
        self.cuts: dict[Body, list[Cut]] = {}

    @property
    def bodies(self) -> list[Body]:
        """From the least open fracture to the most: the earlier of two is always the one that moves."""
        return sorted(dict.fromkeys(self.home), key=_rank)

    def explore(self, effort: Effort) -> bool:
        """Seek candidates between all bodies not yet tried at this effort. False if there were none to try."""
        bodies, jobs = self.bodies, []
        members = {body: frozenset(body.layout) for body in bodies}
        for index, source in enumerate(bodies):
            targets = [
                body for body in bodies[index + 1 :] if (members[source], members[body], effort) not in self.explored
            ]
            self.explored.update((members[source], members[target], effort) for target in targets)
            if targets:
                jobs.append((source, targets, np.random.default_rng([index, len(self.explored)])))
        for found in in_parallel(
            lambda job: self._judged(propose(job[0], job[1], effort, self.judge, job[2])), jobs, label="Matching"
        ):
            self.candidates += found
        return bool(jobs)

    def grow(self, bar: float) -> bool:
        """Make the best join until none reaches `bar`. False if none did."""
        grown = False
        while self.candidates and (best := max(self.candidates, key=lambda item: item.log_odds)).log_odds >= bar:
            self._adopt(settled(self.pieces, self._proposal(best).joined))
            report("Joining", len(self.home) - len(set(self.home)), len(self.home) - 1)
            grown = True
        return grown

    def undo_contradicted(self) -> bool:
        """Judge every way of cutting each body in two along one join, and split it where that fails."""
        split = False
        while unchecked := [body for body in self.bodies if body not in self.cuts]:
            body = unchecked[0]
            cuts = judged_cuts(self.pieces, body.layout, self.judge)
            weakest = min(cuts, key=lambda cut: cut.log_odds, default=None)
            if weakest is None or weakest.log_odds >= UNDO_BELOW:
                self.cuts[body] = cuts
                continue
            self.undone.append(Candidate(weakest.log_odds, *weakest.join, between(body.layout, *weakest.join)))
            parts = [
                {piece: pose for piece, pose in body.layout.items() if (piece in weakest.side) == side}
                for side in (True, False)
            ]
            self._adopt(*(settled(self.pieces, part) for part in parts))
            split = True
        return split

    def rivals(self, body: Body) -> list[tuple[float, Layout]]:
        proposals = [(item.log_odds, self._proposal(item)) for item in self.candidates]
        best = sorted((item for item in proposals if body in item[1][:2]), key=lambda item: -item[0])
        offers = [(source, inverse(pose)) if target is body else (target, pose) for _, (source, target, pose) in best]
        targets, poses = np.array([other.anchor for other, _ in offers]), np.array([pose for _, pose in offers])
        return [(best[k][0], best[k][1].joined) for k in (distinct(body, targets, poses, _RIVALS) if best else [])]

    def _adopt(self, *layouts: Layout) -> None:
        """Make new bodies of these layouts, and judge their best candidates afresh."""
        for layout in layouts:
            body = body_of(self.pieces, layout)
            for piece in layout:
                self.home[piece] = body
        changed = {piece for layout in layouts for piece in layout}
        stale = [item for item in self.candidates if item.source in changed or item.target in changed]
        self.candidates = [
            item for item in self.candidates if item.source not in changed and item.target not in changed
        ]
        stale = [item for item in stale if self.home[item.source] is not self.home[item.target]]
        by_source: dict[Body, list[Proposal]] = {}
        for item in sorted(stale, key=lambda item: -item.log_odds)[: 3 * _CARRIED]:
            proposal = self._proposal(item)
            by_source.setdefault(proposal.source, []).append(proposal)
        for found in in_parallel(self._judged_again, by_source.values()):
            self.candidates += found

    def _judged_again(self, proposals: list[Proposal]) -> list[Candidate]:
        targets, poses = np.array([p.target.anchor for p in proposals]), np.array([p.pose for p in proposals])
        return self._judged(
            polished([proposals[k] for k in distinct(proposals[0].source, targets, poses, _CARRIED // 4)])
        )

    def _judged(self, proposals: list[Proposal]) -> list[Candidate]:
        proposals = [proposal for proposal in proposals if not self._was_undone(proposal)]
        return [
            Candidate(
                float(odds),
                source.anchor,
                target.anchor,
                inverse(target.layout[target.anchor]) @ pose @ source.layout[source.anchor],
            )
            for (source, target, pose), odds in zip(
                proposals, self.judge.score(proposals) if proposals else [], strict=True
            )
            if odds > _HOPELESS
        ]

    def _was_undone(self, proposal: Proposal) -> bool:
        undone = [other for other in map(self._proposal, self.undone) if other[:2] == proposal[:2]]
        pairs = (np.array([other.pose, proposal.pose]) for other in undone)
        return any(len(distinct(proposal.source, np.zeros(2), poses, 2)) == 1 for poses in pairs)

    def _proposal(self, candidate: Candidate) -> Proposal:
        source, target = self.home[candidate.source], self.home[candidate.target]
        pose = target.layout[candidate.target] @ candidate.pose @ inverse(source.layout[candidate.source])
        return (
            Proposal(source, target, pose)
            if _rank(source) <= _rank(target)
            else Proposal(target, source, inverse(pose))
        )


def _rank(body: Body) -> tuple[float, int]:
    return body.open_area, body.anchor
