"""The few dozen poses worth judging for a pair of scans at one scale, with the evidence for each."""

from typing import NamedTuple

import numpy as np

from remend.geometry.points import radius_of
from remend.geometry.poses import distinct, inverse, rescaled, separations
from remend.geometry.tables import selected
from remend.registration.consensus import propose
from remend.registration.evidence import Evidence, weigh
from remend.registration.levelling import Upright
from remend.registration.matching import match
from remend.registration.scan import Scan
from remend.registration.settling import settle
from remend.registration.support import Support

MOST_CANDIDATES = 48  # poses that get a fine ICP and a verdict
APART = 2.5  # scales: poses closer than this settle in the same place
_TRIED = 160  # poses that get a first, rough ICP
_LEAST_UPRIGHT = np.cos(np.radians(20))  # proposals that tilt a levelled scan further are wrong, not rough
_NEAR_START = 0.6  # of the smaller scan's radius: a turn of about 40°


class _Pass(NamedTuple):
    probes: int
    widths: tuple[float, ...]  # of the robust kernel at each step, in scales


_ROUGH, _FINE = _Pass(500, (2.0, 1.5, 1.0, 0.7)), _Pass(1500, (1.0, 0.7, 0.5))  # a proposal is right to about two


class Candidates(NamedTuple):
    poses: np.ndarray  # (k, 4, 4) target_from_source
    evidence: Evidence


class Look:
    """Two scans, compared at their common scale. Poses go in and come out between the clouds, in their unit.

    Inside, lengths are in scales, and it is the scan with fewer keypoints that moves.
    """

    def __init__(self, source: Scan, target: Scan, upright: Upright | None = None) -> None:
        self.scale, self._swapped = source.scale, len(source) > len(target)
        self._small, self._large = small, large = (target, source) if self._swapped else (source, target)
        self._upright = Upright(*upright[::-1]) if upright and self._swapped else upright
        self._support = Support(match(small.surface, small.indexed.described, large.surface, large.indexed.described))

    def search(self, start: np.ndarray | None = None) -> Candidates:
        """With a `start`, only poses near it are considered."""
        poses, fits = self._settled(self._proposals(start), _ROUGH)
        promise = (self._support.weights(poses).sum(axis=1) + 1) * np.sqrt(fits)
        poses, _ = self._settled(self._distinct(poses[np.argsort(-promise)], MOST_CANDIDATES), _FINE)
        return self._weighed(self._distinct(poses, MOST_CANDIDATES))

    def examine(self, poses: np.ndarray, *, rough: bool = False) -> Candidates:
        """One candidate for each of `poses`, which are right to about a scale, or to a few if they are `rough`."""
        poses = self._inward(poses)
        for each in (_ROUGH, _FINE) if rough else (_FINE,):
            poses, _ = self._settled(poses, each)
        return self._weighed(poses)

    def separations(self, poses: np.ndarray, others: np.ndarray) -> np.ndarray:
        """How far apart each pose and each other pose put the smaller scan, in scales."""
        return separations(self._inward(poses), self._inward(others), self._small.surface.points)

    def _proposals(self, start: np.ndarray | None) -> np.ndarray:
        small, large, points = self._small, self._large, self._small.surface.points
        support = self._support
        if small.proposing is not small.indexed.described:
            support = Support(match(small.surface, small.proposing, large.surface, large.proposing))
        poses = propose(support)
        if self._upright:
            poses = poses[self._upright.tilt_cosines(poses) > _LEAST_UPRIGHT]
        if start is not None:
            given, radius = self._inward(start[None]), radius_of(points)
            poses = np.r_[given, poses[separations(poses, given, points)[:, 0] < _NEAR_START * radius]]
        poses = self._distinct(poses if len(poses) else np.eye(4)[None], _TRIED)
        if self._upright:
            poses = np.array([self._upright.levelled(pose, points.mean(axis=0)) for pose in poses])
        return poses

    def _settled(self, poses: np.ndarray, how: _Pass) -> tuple[np.ndarray, np.ndarray]:
        sample = selected(self._small.surface, slice(how.probes))
        return settle(poses, sample, self._large.surface, self._large.indexed.grid, how.widths, self._upright)

    def _distinct(self, poses: np.ndarray, most: int) -> np.ndarray:
        return poses[distinct(separations(poses, poses, self._small.surface.points) < APART)[:most]]

    def _weighed(self, poses: np.ndarray) -> Candidates:
        evidence = weigh(poses, self._small.indexed, self._large.indexed, self._support)
        if self._swapped:
            poses, evidence = inverse(poses), evidence._replace(overlaps=evidence.overlaps[:, ::-1])
        return Candidates(rescaled(poses, self.scale), evidence)

    def _inward(self, poses: np.ndarray) -> np.ndarray:
        return rescaled(inverse(poses) if self._swapped else poses, 1 / self.scale)
