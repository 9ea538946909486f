"""How likely each candidate pose is to be the right one, and whether the best can be trusted."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import softmax

from remend.inference.network import load_network
from remend.registration.candidates import APART, Candidates, Look
from remend.registration.evidence import Evidence
from remend.registration.settling import distinct

if TYPE_CHECKING:
    from torch import nn

NAME = "verdict"
RIGHT = 4.0  # scales: a pose that puts the smaller scan this near to its place counts as right
ACCEPTED = 0.9  # confidence
_CERTAIN = 0.995  # a second look seldom changes such a verdict
_CARRIED = 10  # best candidates of each look, which the other looks examine too
_LEAST_GRIP = 0.001  # simulated planes, cylinders and spheres stay below it; 99% of right poses in rooms are above
_RIVALLED = 0.5  # share of the doubt that other poses must hold to be named as its cause


class Finding(NamedTuple):
    """The best pose for a pair of scans.

    Attributes:
        confidence: The chance that `pose` is right.
        rivalry: The chance that another candidate is.
        overlaps: See `Evidence`.
        grip: See `Evidence`.
    """

    pose: np.ndarray
    confidence: float
    rivalry: float
    overlaps: np.ndarray
    grip: float

    @property
    def objection(self) -> str | None:
        """Why the pose is not accepted, or None."""
        if self.confidence >= ACCEPTED:
            return None
        if self.grip < _LEAST_GRIP and self.overlaps.max() > 0:
            return "The shared surface can slide or turn on itself, as a plane or a cylinder can."
        if self.rivalry > _RIVALLED * (1 - self.confidence):
            return "Another pose fits about as well; a starting pose would choose between them."
        return "The scans share too little distinctive surface, or none."


def log_odds(evidence: Evidence, weights: Path | None = None) -> np.ndarray:
    """Of each candidate being right, against none being so."""
    return load_network(NAME, _build, weights=weights)(evidence.features)[0].astype(float)


def best_pose(looks: Sequence[Callable[[], Look]], start: np.ndarray | None = None) -> Finding:
    """Take the first look. Unless that settles it, take them all, and let each judge the others' best poses too."""
    first = looks[0]()
    found = first.search(start)
    odds = log_odds(found.evidence)
    finding = _finding(first, found, odds)
    if finding.confidence > _CERTAIN or len(looks) == 1:
        return finding
    others = [look() for look in looks[1:]]
    searches = [found, *(look.search(start) for look in others)]
    carried = np.concatenate([each.poses[np.argsort(-log_odds(each.evidence))[:_CARRIED]] for each in searches])
    pool = first.examine(carried).poses
    pool = pool[distinct(first.separations(pool, pool) < APART)]
    examined = [look.examine(pool) for look in (first, *others)]
    return _finding(first, examined[0], np.mean([log_odds(each.evidence) for each in examined], axis=0))


def _finding(look: Look, found: Candidates, odds: np.ndarray) -> Finding:
    best, chances = odds.argmax(), softmax(np.r_[odds, 0])[:-1]
    same = look.separations(found.poses[[best]], found.poses)[0] < RIGHT
    grip = float(found.evidence.grip[best])
    confidence = float(chances[same].sum()) if grip >= _LEAST_GRIP else 0.0
    return Finding(found.poses[best], confidence, float(chances[~same].sum()), found.evidence.overlaps[best], grip)


def _build() -> "nn.Module":
    from remend.networks.dip_verdict import VerdictNet
    from remend.registration.evidence import FEATURES

    return VerdictNet(FEATURES)
