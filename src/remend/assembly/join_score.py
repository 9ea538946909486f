"""The two learned judges of a join. The screen glances at every proposal, and the score weighs the finalists."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from remend.assembly.bodies import Body, Proposal
from remend.assembly.evidence import measures
from remend.assembly.refining import equations
from remend.geometry.icp import FREEDOMS
from remend.geometry.poses import inverse, moved
from remend.inference.network import load_network

if TYPE_CHECKING:
    from torch import nn

SCORE = "join_score"
SCREEN = "join_screen"
MEMBERS = {SCREEN: 1, SCORE: 4}  # perceptrons
SURE = 7.0  # log-odds
_GLANCE_SITES = 250
_SITES = 2500
_TARGET_SITES = 12_000  # only a small part of a large target is near the join
_PROBES = 32


class Freedom(NamedTuple):
    """How firmly the surfaces hold the source, for each unit of contact."""

    weakest_shift: float
    middle_shift: float
    weakest_turn: float
    middle_turn: float
    play: float  # how far the source's points would move if each contact were off by one unit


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
        return log_odds(SCREEN, glances(source, target, poses))

    def score(self, proposals: Sequence[Proposal]) -> np.ndarray:
        return log_odds(SCORE, np.array([evidence_for(*proposal) for proposal in proposals]))


def glances(source: Body, target: Body, poses: np.ndarray) -> np.ndarray:
    """The screen's input: a few sites of the source, for each pose."""
    setting = np.tile(np.array(_setting(source), np.float32), (len(poses), 1))
    return np.hstack([measures(source.sites, target.model, poses, _GLANCE_SITES), setting])


def evidence_for(source: Body, target: Body, pose: np.ndarray) -> np.ndarray:
    """The score's input: each measurement is taken from the source, and again from the target."""
    forth = measures(source.sites, target.model, pose[None], _SITES)[0]
    back = measures(target.sites, source.model, inverse(pose)[None], _TARGET_SITES)[0]
    parts = forth, back, freedom(source, target, pose), _setting(source), _setting(target)
    return np.concatenate(parts, dtype=np.float32)


def log_odds(name: str, features: np.ndarray, weights: Path | None = None) -> np.ndarray:
    return load_network(name, partial(_build, features.shape[1], MEMBERS[name]), weights=weights)(features)[0]


def freedom(source: Body, target: Body, pose: np.ndarray) -> Freedom:
    stiffness = equations(source.sites, target.model, pose, 0.5, _SITES)[:, :FREEDOMS] + 1e-3 * np.eye(FREEDOMS)
    give = np.linalg.inv(stiffness)
    amount = np.trace(stiffness[3:, 3:])
    shifts, turns = np.linalg.eigvalsh([stiffness[3:, 3:], give[:3, :3]])
    points = source.sites.solid.points
    probes = moved(pose, points[:: len(points) // _PROBES + 1])
    motion = np.concatenate([np.cross(probes[:, None], np.eye(3)), np.tile(np.eye(3), (len(probes), 1, 1))], axis=2)
    play = np.sqrt(abs(np.sum(motion @ give * motion)) / len(probes))
    return Freedom(shifts[0] / amount, shifts[1] / amount, 1 / (turns[2] * amount), 1 / (turns[1] * amount), play)


def _setting(body: Body) -> Setting:
    return Setting(body.open_area, len(body.sites.solid.points), len(body.sites.rim.points), body.noise, body.spacing)


def _build(features: int, members: int) -> "nn.Module":
    from remend.networks.join_score import JoinScoreNet

    return JoinScoreNet(features, members)
