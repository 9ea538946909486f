"""How firmly the surfaces of a join fix its pose."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from remend.assembly.bodies import Body
from remend.assembly.evidence import as_touch, measures
from remend.assembly.refining import equations, refined
from remend.assembly.sites import CLOSE_LOOK
from remend.geometry.icp import FREEDOMS
from remend.geometry.points import strided
from remend.geometry.poses import displacement, moved, normalised, rigid, twist_stiffness

_PROBES = 32  # of the source, to measure how far it moves
_PUSH = 6.0  # units: beyond the coarse relief, so that a true fracture no longer fits
_SPIN = 0.8  # radians: no fracture fits itself again after so much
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
    """The share of its fit that the source keeps when pushed along the join or spun on it, or zero if it springs back.

    It is pushed along the two easiest axes. On a straight thin edge, noise can make the seam's own the stiffer of them.
    """
    stiffness = _stiffness(source, target, pose)
    easiest = np.linalg.eigh(stiffness[3:, 3:])[1].T[:2]
    pushes = [rigid(None, _PUSH * axis) for axis in (*easiest, *-easiest)]
    pushed = np.array([np.eye(4), *pushes, _easiest_spin(stiffness)]) @ pose
    poses = refined(source.sites, target.model, pushed, _SETTLING, _PUSHED_SITES)
    contact, _, seam = as_touch(measures(source.sites, target.model, poses, CLOSE_LOOK))
    fine, rough = np.array([contact.closer + seam.flusher, contact.close + seam.flush])
    kept = fine / (fine[0] + 1)
    kept[-1] = max(kept[-1], rough[-1] / (rough[0] + 1))  # after the spin a rough fit counts: few lips are truly round
    sent, stayed = (
        np.array([displacement(other, each[0], _probes(source)) for other in each]) for each in (pushed, poses)
    )
    elsewhere = stayed > np.maximum(sent, _PUSH) / 2
    return float(kept[elsewhere].max(initial=0))


def _easiest_spin(stiffness: np.ndarray) -> np.ndarray:
    """A turn about the line that the contact resists least. Two round lips or feet fit as well after it."""
    give = np.linalg.inv(stiffness)
    turn, shift = np.split(give[:, :3] @ np.linalg.eigh(give[:3, :3])[1][:, -1], 2)
    pivot, rotation = np.cross(turn, shift) / (turn @ turn), Rotation.from_rotvec(_SPIN * normalised(turn)).as_matrix()
    return rigid(rotation, pivot - rotation @ pivot)


def _stiffness(source: Body, target: Body, pose: np.ndarray) -> np.ndarray:
    system = equations(source.sites, target.model, pose, _WIDTH, CLOSE_LOOK)
    return system[:, :FREEDOMS] + _SLIGHT_STIFFNESS * np.eye(FREEDOMS)


def _probes(body: Body) -> np.ndarray:
    return strided(body.sites.solid.points, _PROBES)
