"""How likely each candidate pose is to be the right one, and whether the best can be trusted."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import softmax

from remend.geometry.poses import distinct
from remend.inference.network import load_network
from remend.registration.candidates import APART, Candidates, Look
from remend.registration.evidence import FEATURES, Evidence

if TYPE_CHECKING:
    from torch import nn

NAME = "verdict"
RIGHT = 4.0  # scales: a pose that puts the smaller scan this near to its place counts as right
ACCEPTED = 0.8  # confidence: it errs low on real scans, where under 1% of the poses above this are wrong
_CERTAIN = 0.995  # a second look seldom changes such a verdict
_CARRIED = 10  # best candidates of each look, which the other looks examine too
_LEAST_GRIP = 0.001  # planes, cylinders and spheres stay below it unless very noisy; 97% of right poses are above
_BROAD, _PLAUSIBLE = 0.5, 0.1  # overlap and chance: with less of both, a sliding fit is a coincidence, not the cause
_RIVALLED = 0.5  # share of the doubt that other poses must hold to be named as its cause


class Finding(NamedTuple):
    """The best pose for a pair of scans.

    Attributes:
        chance: That `pose` is right, by the network alone.
        rivalry: The chance that another candidate is.
        overlaps: See `Evidence`.
        grip: See `Evidence`.
    """

    pose: np.ndarray
    chance: float
    rivalry: float
    overlaps: np.ndarray
    grip: float

    @property
    def confidence(self) -> float:
        """A pose that the surfaces do not hold is never trusted, however well their outlines agree."""
        return self.chance if self.grip >= _LEAST_GRIP else 0.0

    @property
    def objection(self) -> str | None:
        """Why the pose is not accepted, or None."""
        if self.confidence >= ACCEPTED:
            return None
        if self.grip < _LEAST_GRIP and (self.overlaps.max() > _BROAD or self.chance + self.rivalry > _PLAUSIBLE):
            return "The shared surface can slide or turn on itself, as a plane or a cylinder can."
        if self.rivalry > _RIVALLED * (1 - self.confidence):
            return "Another pose fits about as well; a starting pose would choose between them."
        return "The scans share too little distinctive surface, or none."


def log_odds(evidence: Evidence) -> np.ndarray:
    """Of each candidate being right, against none being so."""
    return load_network(NAME, _build)(evidence.features)[0].astype(float)


def best_pose(looks: Iterable[Look], start: np.ndarray | None = None) -> Finding:
    """Take `looks` until one settles it. Each also judges the others' best poses, and log-odds are averaged."""
    taken, pool = [], np.empty((0, 4, 4))
    for look in looks:
        taken.append(look)
        found = look.search(start)
        odds = log_odds(found.evidence)
        pool = np.r_[pool, found.poses[np.argsort(-odds)[:_CARRIED]]]
        if len(taken) > 1:
            pool = taken[0].examine(pool).poses
            pool = pool[distinct(taken[0].separations(pool, pool) < APART)]
            examined = [each.examine(pool) for each in taken]
            found, odds = examined[0], np.mean([log_odds(each.evidence) for each in examined], axis=0)
        finding = _finding(taken[0], found, odds)
        if finding.confidence > _CERTAIN:
            break
    return finding


def _finding(look: Look, found: Candidates, odds: np.ndarray) -> Finding:
    best, chances = odds.argmax(), softmax(np.r_[odds, 0])[:-1]
    same = look.separations(found.poses[[best]], found.poses)[0] < RIGHT
    chance, rivalry = float(chances[same].sum()), float(chances[~same].sum())
    return Finding(found.poses[best], chance, rivalry, found.evidence.overlaps[best], float(found.evidence.grip[best]))


def _build() -> nn.Module:
    from remend.networks.dip_verdict import VerdictNet

    return VerdictNet(FEATURES)
