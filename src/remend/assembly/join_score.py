"""The two learned judges of a join. The screen glances at every proposal, and the score weighs the finalists."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from remend.assembly.bodies import Body, Proposal
from remend.assembly.evidence import AMOUNTS, MEASURES, NAMES, as_touch, measures, snugness
from remend.assembly.sites import CLOSE_LOOK
from remend.assembly.sliding import Freedom, freedom, slack
from remend.geometry.poses import inverse
from remend.inference.network import load_network

if TYPE_CHECKING:
    from torch import nn

SCORE = "join_score"
SCREEN = "join_screen"
MEMBERS = {SCREEN: 1, SCORE: 4}  # perceptrons
SURE = 7.0  # log-odds: about a thousand to one
_EVEN_SLACK = 0.75  # about where the simulated joins that pass the network are as often wrong as right
_ODDS_FOR_SLACK = 25.0  # log-odds for each unit less: a slack of 0.45 still allows a sure join
# Few of the large, finely scanned bodies in training are broken ones, so the networks would doubt the joins of such.
_FINEST_SPACING = 0.8  # units
_LARGEST_JOIN = 500.0  # in snugness: the odds of true joins rise up to about here, and then fall
_GLANCE_SITES = 250  # enough to tell contact from none
_TARGET_SITES = 12_000  # only a small part of a large target is near the join


class Setting(NamedTuple):
    open_area: float
    area: float
    rim_length: float
    noise: float
    spacing: float


_SCREEN_COLUMNS = np.array(NAMES + Setting._fields)
_SCORE_COLUMNS = np.array(2 * NAMES + Freedom._fields + 2 * Setting._fields)
_SCORE_AMOUNTS = np.isin(_SCORE_COLUMNS, [*AMOUNTS, "open_area", "area", "rim_length"])


class Judge:
    """Gives the log-odds that joins are right."""

    def screen(self, source: Body, target: Body, poses: np.ndarray) -> np.ndarray:
        """For (n, 4, 4) target_from_source that are only roughly refined."""
        return log_odds(SCREEN, _coarsened(glances(source, target, poses), _SCREEN_COLUMNS))

    def score(self, proposals: Sequence[Proposal]) -> np.ndarray:
        """Sawn, moulded or otherwise featureless faces fit perfectly and prove nothing, so slack limits the odds."""
        evidence = np.array([evidence_for(*proposal) for proposal in proposals])
        odds = log_odds(SCORE, _coarsened(_scaled_down(evidence), _SCORE_COLUMNS))
        for k in np.flatnonzero(odds > 0).tolist():
            odds[k] = min(odds[k], _ODDS_FOR_SLACK * (_EVEN_SLACK - slack(*proposals[k])))
        return odds


def glances(source: Body, target: Body, poses: np.ndarray) -> np.ndarray:
    """The screen's input: a few sites of the source, for each pose."""
    setting = np.tile(np.array(_setting(source), np.float32), (len(poses), 1))
    return np.hstack([measures(source.sites, target.model, poses, _GLANCE_SITES), setting])


def evidence_for(source: Body, target: Body, pose: np.ndarray) -> np.ndarray:
    """The score's input: each measurement is taken from the source, and again from the target."""
    forth = measures(source.sites, target.model, pose[None], CLOSE_LOOK)[0]
    back = measures(target.sites, source.model, inverse(pose)[None], _TARGET_SITES)[0]
    parts = forth, back, freedom(source, target, pose), _setting(source), _setting(target)
    return np.concatenate(parts, dtype=np.float32)


def log_odds(name: str, features: np.ndarray, weights: Path | None = None) -> np.ndarray:
    return load_network(name, partial(_build, features.shape[1], MEMBERS[name]), weights=weights)(features)[0]


def _coarsened(features: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.where(columns == "spacing", np.maximum(features, _FINEST_SPACING), features)


def _scaled_down(evidence: np.ndarray) -> np.ndarray:
    """A very large join as a smaller one of the same proportions."""
    excess = np.maximum(1, snugness(as_touch(evidence[:, :MEASURES])) / _LARGEST_JOIN)
    return np.where(_SCORE_AMOUNTS, evidence / excess[:, None], evidence)


def _setting(body: Body) -> Setting:
    return Setting(body.open_area, len(body.sites.solid.points), len(body.sites.rim.points), body.noise, body.spacing)


def _build(features: int, members: int) -> nn.Module:
    from remend.networks.join_score import JoinScoreNet

    return JoinScoreNet(features, members)
