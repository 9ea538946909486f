"""Compares the scans of a survey two at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from remend.geometry.poses import inverse, rescaled
from remend.registration.candidates import Look
from remend.registration.evidence import Clash, clash_of
from remend.registration.graph import Edge, even_information
from remend.registration.levelling import Upright
from remend.registration.scan import Scan
from remend.registration.verdict import best_pose, log_odds

_QUERIES, _LISTED = 200, 800  # keypoints of highest ρ: those looked up, and those they are looked up among
_TELLING = 20  # best matches, whose likeness ranks a pair


@dataclass(frozen=True)
class Survey:
    """Scans that are prepared at one scale."""

    scans: Sequence[Scan]
    level: bool

    def upright(self, source: int, target: int) -> Upright | None:
        return Upright.between(self.scans[source].cloud, self.scans[target].cloud) if self.level else None

    def searched(self, source: int, target: int) -> Edge:
        """The best pose for a pair, whatever is known of the others."""
        finding = best_pose([self._look(source, target)])
        return self._edge(source, target, finding.pose, finding.confidence)

    def examined(self, source: int, target: int, pose: np.ndarray) -> Edge:
        """Where the pair settles from a `pose` that other scans suggest."""
        poses, evidence = self._look(source, target).examine(pose[None], rough=True)
        return self._edge(source, target, poses[0], float(expit(log_odds(evidence)[0])))

    def clash(self, source: int, target: int, pose: np.ndarray) -> Clash:
        """Summed over both scans."""
        own, other = self.scans[source].indexed, self.scans[target].indexed
        pose = rescaled(pose, 1 / self.scans[source].scale)
        return Clash(*np.add(clash_of(pose, own, other), clash_of(inverse(pose), other, own)))

    def likeness(self) -> np.ndarray:
        """(n, n): how alike the most distinctive spots of each two scans are. It costs far less than a search."""
        best = [scan.proposing.descriptors[np.argsort(-scan.proposing.quality)] for scan in self.scans]
        listed = np.concatenate([np.resize(each[:_LISTED], (_LISTED, each.shape[1])) for each in best])
        rows = []
        for own in best:
            cosines = (own[:_QUERIES] @ listed.T).reshape(-1, len(best), _LISTED).max(axis=2)
            rows.append(np.sort(cosines, axis=0)[-_TELLING:].mean(axis=0))
        return np.add(rows, np.transpose(rows)) / 2

    def _look(self, source: int, target: int) -> Look:
        return Look(self.scans[source], self.scans[target], self.upright(source, target))

    def _edge(self, source: int, target: int, pose: np.ndarray, confidence: float) -> Edge:
        return Edge(source, target, pose, confidence, even_information(self.scans[source], pose))
