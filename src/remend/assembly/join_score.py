"""The learned verdict on a join: the log-odds that it is right, from its evidence."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from remend.assembly.bodies import Body
from remend.assembly.evidence import Contact, Penetration, Seam, contact, penetration, seam
from remend.assembly.refining import equations
from remend.geometry.icp import FREEDOMS
from remend.geometry.poses import inverse, moved
from remend.inference.network import load_network

if TYPE_CHECKING:
    from torch import nn

NAME = "join_score"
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


class Evidence(NamedTuple):
    """Each measurement is taken from the source, and again from the target."""

    contact: Contact
    penetration: Penetration
    seam: Seam
    contact_back: Contact
    penetration_back: Penetration
    seam_back: Seam
    freedom: Freedom
    source: Setting
    target: Setting


def evidence_for(source: Body, target: Body, pose: np.ndarray) -> Evidence:
    forth = source.sites, target.model, pose, _SITES
    back = target.sites, source.model, inverse(pose), _TARGET_SITES
    return Evidence(
        *(contact(*forth), penetration(*forth), seam(*forth)),
        *(contact(*back), penetration(*back), seam(*back)),
        _freedom(source, target, pose),
        _setting(source),
        _setting(target),
    )


def as_features(evidence: Sequence[Evidence]) -> np.ndarray:
    return np.array([[value for part in item for value in part] for item in evidence], np.float32)


def log_odds(evidence: Sequence[Evidence]) -> np.ndarray:
    return load_network(NAME, _build)(as_features(evidence))[0]


def _freedom(source: Body, target: Body, pose: np.ndarray) -> Freedom:
    stiffness = equations(source.sites, target.model, pose, 0.5, _SITES)[:, :FREEDOMS] + 1e-3 * np.eye(FREEDOMS)
    give = np.linalg.inv(stiffness)
    amount = np.trace(stiffness[3:, 3:])
    shifts, turns = np.linalg.eigvalsh([stiffness[3:, 3:], give[:3, :3]])
    points = source.sites.solid.points
    probes = moved(pose, points[:: len(points) // _PROBES + 1])
    motion = np.concatenate([np.cross(probes[:, None], np.eye(3)), np.tile(np.eye(3), (len(probes), 1, 1))], axis=2)
    play = np.sqrt(abs(np.sum(motion @ give * motion)) / len(probes))
    return Freedom(*shifts[:2] / amount, *1 / (turns[:0:-1] * amount), play)


def _setting(body: Body) -> Setting:
    return Setting(body.open_area, len(body.sites.solid.points), len(body.sites.rim.points), body.noise, body.spacing)


def _build() -> "nn.Module":
    from remend.networks.join_score import JoinScoreNet

    return JoinScoreNet()
