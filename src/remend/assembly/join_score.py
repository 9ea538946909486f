"""The two learned judges of a join. The screen glances at every proposal, and the score weighs the finalists."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from remend.assembly.bodies import Body, Proposal
from remend.assembly.evidence import measures
from remend.assembly.sites import CLOSE_LOOK
from remend.assembly.sliding import freedom, slack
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
_AMPLE_SPACING = 0.8  # units: told of a finer one, the networks take a large body for an unbroken object
_GLANCE_SITES = 250  # enough to tell contact from none
_TARGET_SITES = 12_000  # only a small part of a large target is near the join


class Setting(NamedTuple):
    open_area: float
    area: float
    rim_length: float
    noise: float
    spacing: float


class Judge:
    """Gives the log-odds that joins are right."""

    def screen(self, source: Body, target: Body, poses: np.ndarray) -> np.ndarray:
        """For (n, 4, 4) target_from_source that are only roughly refined."""
        return log_odds(SCREEN, glances(source, target, poses, _AMPLE_SPACING))

    def score(self, proposals: Sequence[Proposal]) -> np.ndarray:
        """Sawn, moulded or otherwise featureless faces fit perfectly and prove nothing, so slack limits the odds."""
        odds = log_odds(SCORE, np.array([evidence_for(*proposal, _AMPLE_SPACING) for proposal in proposals]))
        for k in np.flatnonzero(odds > 0).tolist():
            odds[k] = min(odds[k], _ODDS_FOR_SLACK * (_EVEN_SLACK - slack(*proposals[k])))
        return odds


def glances(source: Body, target: Body, poses: np.ndarray, least_spacing: float = 0) -> np.ndarray:
    """The screen's input: a few sites of the source, for each pose."""
    setting = np.tile(np.array(_setting(source, least_spacing), np.float32), (len(poses), 1))
    return np.hstack([measures(source.sites, target.model, poses, _GLANCE_SITES), setting])


def evidence_for(source: Body, target: Body, pose: np.ndarray, least_spacing: float = 0) -> np.ndarray:
    """The score's input: each measurement is taken from the source, and again from the target."""
    forth = measures(source.sites, target.model, pose[None], CLOSE_LOOK)[0]
    back = measures(target.sites, source.model, inverse(pose)[None], _TARGET_SITES)[0]
    settings = _setting(source, least_spacing), _setting(target, least_spacing)
    return np.concatenate([forth, back, freedom(source, target, pose), *settings], dtype=np.float32)


def log_odds(name: str, features: np.ndarray, weights: Path | None = None) -> np.ndarray:
    return load_network(name, partial(_build, features.shape[1], MEMBERS[name]), weights=weights)(features)[0]


def _setting(body: Body, least_spacing: float) -> Setting:
    spacing = max(body.spacing, least_spacing)
    return Setting(body.open_area, len(body.sites.solid.points), len(body.sites.rim.points), body.noise, spacing)


def _build(features: int, members: int) -> "nn.Module":
    from remend.networks.join_score import JoinScoreNet

    return JoinScoreNet(features, members)
