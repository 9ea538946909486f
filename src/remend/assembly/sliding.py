"""How firmly the surfaces of a join fix its pose."""

from typing import NamedTuple

import numpy as np

from remend.assembly.bodies import Body
from remend.assembly.evidence import as_touch, measures
from remend.assembly.refining import equations, refined
from remend.assembly.sites import CLOSE_LOOK
from remend.geometry.icp import FREEDOMS
from remend.geometry.points import strided
from remend.geometry.poses import displacement, moved, rigid, twist_stiffness

_PROBES = 32  # of the source, to measure how far it moves
_PUSH = 6.0  # units: beyond the coarse relief, so that a true fracture no longer fits
_WIDTH = 0.5  # of the robust kernel, as late in a refinement
_SLIGHT_STIFFNESS = 1e-3  # so that a join without contact has an inverse
_SETTLING = np.array([1.0, 0.7, 0.5, 0.5, 0.4, 0.35])  # robust widths after the push
_PUSHED_SITES = 600  # only the place where it settles matters


class Freedom(NamedTuple):
    """The stiffness of the contact, for each unit of it."""

    weakest_shift: float
    middle_shift: float
    weakest_turn: float
    middle_turn: float
    play: float  # how far the source's points would move if each contact were off by one unit


def freedom(source: Body, target: Body, pose: np.ndarray) -> Freedom:
    stiffness = _stiffness(source, target, pose)
    give = np.linalg.inv(stiffness)
    amount = np.trace(stiffness[3:, 3:])
    shifts, turns = np.linalg.eigvalsh([stiffness[3:, 3:], give[:3, :3]])
    play = np.sqrt(abs(np.vdot(give, twist_stiffness(moved(pose, _probes(source))))))
    return Freedom(shifts[0] / amount, shifts[1] / amount, 1 / (turns[2] * amount), 1 / (turns[1] * amount), play)


def slack(source: Body, target: Body, pose: np.ndarray) -> float:
    """The share of its fit that the source keeps when pushed along the join, or zero if it springs back."""
    easiest = np.linalg.eigh(_stiffness(source, target, pose)[3:, 3:])[1][:, 0]
    pushed = np.array([rigid(None, push * easiest) @ pose for push in (0, _PUSH, -_PUSH)])
    poses = refined(source.sites, target.model, pushed, _SETTLING, _PUSHED_SITES)
    contact, _, seam = as_touch(measures(source.sites, target.model, poses, CLOSE_LOOK))
    fits = np.asarray(contact.closer + seam.flusher)
    elsewhere = [displacement(other, poses[0], _probes(source)) > _PUSH / 2 for other in poses]
    return float(fits[elsewhere].max(initial=0) / (fits[0] + 1))


def _stiffness(source: Body, target: Body, pose: np.ndarray) -> np.ndarray:
    return equations(source.sites, target.model, pose, _WIDTH, CLOSE_LOOK)[:, :FREEDOMS] + _SLIGHT_STIFFNESS * np.eye(
        FREEDOMS
    )


def _probes(body: Body) -> np.ndarray:
    return strided(body.sites.solid.points, _PROBES)
