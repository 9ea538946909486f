"""The few dozen poses worth judging for a pair of scans, with the evidence for each. Lengths are in scales."""

from typing import NamedTuple

import numpy as np

from remend.registration.consensus import Support, propose
from remend.registration.evidence import Evidence, weigh
from remend.registration.levelling import Upright
from remend.registration.matching import match
from remend.registration.scan import Scan
from remend.registration.settling import distinct, separations, settle

MOST_CANDIDATES = 48
_TRIED = 160  # poses that get a first, rough ICP
_APART = 2.5  # poses closer than this settle in the same place
_ROUGH_PROBES, _ROUGH_WIDTHS = 500, (2.0, 1.5, 1.0, 0.7)
_FINE_PROBES, _FINE_WIDTHS = 1500, (1.0, 0.7, 0.5)
_LEAST_UPRIGHT = np.cos(np.radians(20))  # proposals that tilt a levelled scan further are wrong, not rough
_NEAR_START = 0.6  # of the source's radius: a turn of about 40°


class Candidates(NamedTuple):
    poses: np.ndarray  # (k, 4, 4) target_from_source
    evidence: Evidence


def find_candidates(
    source: Scan, target: Scan, *, start: np.ndarray | None = None, upright: Upright | None = None
) -> Candidates:
    """`source` is the scan with fewer keypoints. With a `start`, only poses near it are considered."""
    points = source.surface.points
    matches = match(source.surface, source.indexed.described, target.surface, target.indexed.described)
    if source.proposing is source.indexed.described:
        poses = propose(matches)
    else:
        poses = propose(match(source.surface, source.proposing, target.surface, target.proposing))
    if upright:
        poses = poses[upright.tilt_cosines(poses) > _LEAST_UPRIGHT]
    if start is not None:
        radius = np.sqrt(points.var(axis=0).sum())
        poses = np.r_[[start], poses[separations(poses, start[None], points)[:, 0] < _NEAR_START * radius]]
    poses = distinct(poses if len(poses) else np.eye(4)[None], points, _APART, _TRIED)
    if upright:
        poses = np.array([upright.levelled(pose, points.mean(axis=0)) for pose in poses])

    def settled(poses: np.ndarray, probes: int, widths: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        sample = source.surface.select(np.arange(min(probes, len(source))))
        return settle(poses, sample, target.surface, target.indexed.grid, widths, upright)

    poses, fits = settled(poses, _ROUGH_PROBES, _ROUGH_WIDTHS)
    promise = (Support(matches).weights(poses).sum(axis=1) + 1) * np.sqrt(fits)
    poses, _ = settled(distinct(poses[np.argsort(-promise)], points, _APART, MOST_CANDIDATES), _FINE_PROBES, _FINE_WIDTHS)
    poses = distinct(poses, points, _APART, MOST_CANDIDATES)
    return Candidates(poses, weigh(poses, source.indexed, target.indexed, matches))
