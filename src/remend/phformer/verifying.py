"""Measures a proposed join of sparse groups site by site, for the network that gives it its odds.

The factors and offsets in a feature only bring it to about zero mean and unit spread.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from remend.geometry.compiled import helper, kernel, routine
from remend.geometry.icp import FREEDOMS
from remend.geometry.poses import inverse
from remend.geometry.vectors import ZERO, dot, length, move, move_back, origin_of, row, store, subtract, turn, turn_back
from remend.phformer.fitting import equations, seam_at
from remend.phformer.groups import MARGIN, Exposed
from remend.phformer.lookup import Lookup, cropped, nearest_site, probe, probe_count

if TYPE_CHECKING:
    from torch import nn

NAME = "sparse_score"
STREAMS = 6
_RIM, _FACES, _SHELL, _TARGET_RIM, _TARGET_FACES, _TARGET_SHELL = range(STREAMS)
SITES, SITE_FEATURES = 40, 16  # in a stream
_PROBES = 120  # three times SITES, since most lie away from the join
_NEAR_RIM, _NEAR_SHELL = 4.0, 2.5  # spacings beyond which a site says nothing
_FINE = 0.04  # spacings: smaller gaps are the rim finder's own error


class Measures(NamedTuple):
    sites: np.ndarray  # (n, STREAMS, SITES, SITE_FEATURES)
    shares: np.ndarray  # (n, STREAMS, SITES): how many independent sites each stands for; 0 is padding
    setting: np.ndarray  # (n, features)


def measures_of(source: Exposed, target: Exposed, poses: np.ndarray, chances: np.ndarray) -> Measures:
    """For (n, 4, 4) target_from_source. `chances` are those of `Matches`."""
    sites = np.zeros((len(poses), STREAMS, SITES, SITE_FEATURES), np.float32)
    shares, systems = np.zeros(sites.shape[:3], np.float32), equations(source, target, poses, 0.0, SITES)
    _measure(source, target, poses, inverse(poses), chances, sites, shares)
    # About the source's centre, and with turns as distances at its edge.
    centred = np.tile(np.diag([*[1 / source.radius] * 3, 1, 1, 1]), (len(poses), 1, 1))
    centred[:, 3:, :3] = np.cross(poses[:, None, :3, 3], np.eye(3)).mT / source.radius
    stiffness = np.linalg.eigvalsh(centred.mT @ systems[:, :, :FREEDOMS] @ centred)[:, [0, 1, 3]].clip(0)
    sizes = np.log(_sizes(source) + _sizes(target)) / 2
    return Measures(
        sites, shares, np.c_[np.log(stiffness + 0.01) / 2, np.tile(sizes, (len(poses), 1))].astype(np.float32)
    )


def build() -> nn.Module:
    from remend.networks.sparse_score import SparseScore

    return SparseScore()


def _sizes(group: Exposed) -> list[float]:
    rim, shell = group.rim, group.shell
    return [
        group.radius / 10,
        shell.spacing.mean(),
        0.01 + rim.chance @ rim.spacing / 100,
        0.01 + shell.fractured @ shell.spacing**2 / 100,
    ]


@kernel
def _measure(
    source: Exposed,
    target: Exposed,
    poses: np.ndarray,
    inverses: np.ndarray,
    chances: np.ndarray,
    sites: np.ndarray,
    shares: np.ndarray,
) -> None:
    pairs = np.empty((_PROBES, 2), np.int64)
    for k in range(len(poses)):
        pose, back, its_sites, its_shares = poses[k], inverses[k], sites[k], shares[k]
        centre, radius = origin_of(pose), source.radius + MARGIN
        rims, faces = cropped(target.rims, centre, radius), cropped(target.faces, centre, radius)
        shells = cropped(target.shells, centre, radius)
        for stream, probes in ((_FACES, source.faces), (_SHELL, source.shells)):
            _over_shell(source, target, probes, shells, pose, pairs, its_sites[stream], its_shares[stream])
        for stream, probes in ((_TARGET_FACES, faces), (_TARGET_SHELL, shells)):
            _over_shell(target, source, probes, source.shells, back, pairs, its_sites[stream], its_shares[stream])
        _along_rim(source, target, source.rims, rims, pose, chances, pairs, its_sites[_RIM], its_shares[_RIM])
        _along_rim(
            target, source, rims, source.rims, back, chances, pairs, its_sites[_TARGET_RIM], its_shares[_TARGET_RIM]
        )


@helper
def _squashed(value: float) -> float:
    """Linear near zero, and like a square root beyond one."""
    return value / np.sqrt(1 + abs(value))


@routine
def _along_rim(
    source: Exposed,
    target: Exposed,
    probes: Lookup,
    others: Lookup,
    pose: np.ndarray,
    chances: np.ndarray,
    pairs: np.ndarray,
    sites: np.ndarray,
    shares: np.ndarray,
) -> None:
    own, other, count = source.rim, target.rim, 0
    for number in range(probe_count(probes, _PROBES) if len(others.sites) else 0):
        i = probe(probes, number, _PROBES)
        point = move(pose, row(own.points, i))
        pairs[count, 0], pairs[count, 1] = i, (j := nearest_site(others, point, turn(pose, row(own.normals, i))))
        count += length(subtract(point, row(other.points, j))) < _NEAR_RIM * max(own.spacing[i], other.spacing[j])
    for slot in range(min(count, SITES)):
        i, j = pairs[slot * count // min(count, SITES), 0], pairs[slot * count // min(count, SITES), 1]
        seam = seam_at(own, other, pose, i, j)
        gap_error = np.hypot(own.gap_error[i], other.gap_error[j])
        step_error = np.hypot(own.step_error[i], other.step_error[j])
        features = (
            2 * own.chance[i] - 1,
            2 * other.chance[j] - 1,
            _squashed(2 * abs(seam.slide) / seam.spacing) - 1,
            _squashed(seam.gap / gap_error),
            _squashed(abs(seam.gap) / gap_error) - 1,
            _squashed(seam.step / step_error),
            _squashed(abs(seam.step) / step_error) - 1,
            _squashed(10 * seam.fold),
            _squashed(10 * abs(seam.twist)) - 1,
            2 * np.sqrt(max(0.0, 2 - 2 * seam.facing)) - 1,
            seam.aligned,
            np.log(own.spacing[i] / other.spacing[j]),
            np.log(gap_error / seam.spacing) + 1,
            np.log(step_error / seam.spacing) + 2.3,
            np.log(chances[source.proxy[i], target.proxy[j]] + 1e-5) / 3 + 2,
            np.log(min(own.support[i], other.support[j]) + 0.1),
        )
        store(sites[slot], features)
        shares[slot] = max(1.0, len(probes.sites) / _PROBES) * max(1.0, count / SITES) * own.spacing[i] / seam.spacing


@routine
def _over_shell(
    source: Exposed,
    target: Exposed,
    probes: Lookup,
    others: Lookup,
    pose: np.ndarray,
    pairs: np.ndarray,
    sites: np.ndarray,
    shares: np.ndarray,
) -> None:
    own, other, count = source.shell, target.shell, 0
    for number in range(probe_count(probes, _PROBES) if len(others.sites) else 0):
        i = probe(probes, number, _PROBES)
        point = move(pose, row(own.points, i))
        if length(point) < target.radius + MARGIN:
            pairs[count, 0], pairs[count, 1] = i, (j := nearest_site(others, point, ZERO))
            count += length(subtract(point, row(other.points, j))) < _NEAR_SHELL * max(own.spacing[i], other.spacing[j])
    for slot in range(min(count, SITES)):
        i, j = pairs[slot * count // min(count, SITES), 0], pairs[slot * count // min(count, SITES), 1]
        normal, other_normal = row(own.normals, i), turn_back(pose, row(other.normals, j))
        offset = subtract(row(own.points, i), move_back(pose, row(other.points, j)))
        spacing, cosine = max(own.spacing[i], other.spacing[j]), dot(normal, other_normal)
        above, below = dot(offset, other_normal) / spacing, -dot(offset, normal) / spacing
        between = (above + below if cosine < 0 else above - below) / 2  # along the mean normal, curvature cancels
        features = (
            2 * own.fractured[i] - 1,
            2 * other.fractured[j] - 1,
            2 * own.certainty[i] - 1,
            2 * other.certainty[j] - 1,
            np.log(own.tilt_error[i]) + 2,
            np.log(other.tilt_error[j]) + 2,
            2 * length(offset) / spacing - 2,
            length(offset) / other.spacing[j] / (1 + length(offset) / other.spacing[j] / 4) - 1,
            _squashed(4 * above),
            _squashed(4 * below),
            _squashed(4 * between),
            np.log(abs(between) / _FINE + 1) - 1.5,
            np.log(abs(between) / (length(offset) / spacing + _FINE) + 0.05) + 1.3,
            cosine,
            np.log(1.003 - abs(cosine)) / 2 + 1,
            np.log(own.spacing[i] / other.spacing[j]),
        )
        store(sites[slot], features)
        shares[slot] = max(1.0, len(probes.sites) / _PROBES) * max(1.0, count / SITES) * (own.spacing[i] / spacing) ** 2
