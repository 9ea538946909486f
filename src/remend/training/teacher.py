"""A judge who knows the answer. It steers the search on simulated breaks, and records the candidates that it meets."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from remend.assembly.bodies import Body, Proposal
from remend.assembly.clouds import cloud_of, finest_spacing, working_unit
from remend.assembly.evidence import MEASURES, as_touch, snugness
from remend.assembly.fracture_surface import fracture_probability
from remend.assembly.join_score import SCORE, SCREEN, Judge, evidence_for, glances, log_odds
from remend.assembly.pieces import piece_of
from remend.assembly.surfaces import Surface
from remend.geometry.points import strided
from remend.geometry.poses import inverse, rigid
from remend.geometry.sampling import area_of
from remend.geometry.shape import Shape
from remend.simulate.solids import log_uniform, waves

# The error of a join is how far it puts the smaller body from its place, as a share of the diagonal.
# Between these two it is neither clearly right nor clearly wrong.
_LIMITS = {SCORE: (0.013, 0.025), SCREEN: (0.02, 0.04)}
_WRONG_FOR_ITS_SIZE = 0.3  # of its radius: a small chip can be turned over and yet move little
_WRONG_GLANCES_KEPT = 0.1  # they far outnumber the right ones
_PROBES = 50
_FINER_SHARE, _FINER = 0.15, (0.45, 0.7)  # of the trays, and of their unit: as when a large piece lies among many


class Teacher(Judge):
    """`shapes` are in their assembled poses, and `objects` says which belong together.

    Without the weights of a `screen`, the snuggest proposals go through.
    """

    def __init__(
        self, shapes: Sequence[Shape], objects: Sequence[int], screen: Path | None, rng: np.random.Generator
    ) -> None:
        finest = finest_spacing(list(map(area_of, shapes)))
        finest *= rng.uniform(*_FINER) if rng.random() < _FINER_SHARE else 1
        clouds = [cloud_of(shape, finest) for shape in shapes]
        self.unit = working_unit(clouds, finest)
        finder = partial(_misled, doubt=max(0, rng.uniform(-0.6, 1)), rng=rng)
        self.pieces = [piece_of(cloud, self.unit, finder) for cloud in clouds]
        self.truth = np.array([rigid(None, cloud.centre / self.unit) for cloud in clouds])
        self.objects, self.weights = objects, screen
        self.lessons: dict[str, list[np.ndarray]] = {SCREEN: [], SCORE: []}  # rows of features, then the label

    def screen(self, source: Body, target: Body, poses: np.ndarray) -> np.ndarray:
        features, right = glances(source, target, poses), self._labels(source, target, poses, SCREEN)
        kept = (right == 1) | (np.random.default_rng(len(poses)).random(len(poses)) < _WRONG_GLANCES_KEPT)
        self.lessons[SCREEN].append(np.c_[features, right][kept])
        if self.weights is None:
            return np.asarray(snugness(as_touch(features[:, :MEASURES])))
        return log_odds(SCREEN, features, self.weights)

    def score(self, proposals: Sequence[Proposal]) -> np.ndarray:
        features = np.array([evidence_for(*proposal) for proposal in proposals])
        right = np.concatenate([self._labels(source, target, pose[None], SCORE) for source, target, pose in proposals])
        self.lessons[SCORE].append(np.c_[features, right])
        # Slight contacts wait, as they do under the learned score, and are met again when their bodies have grown.
        return 7 * np.tanh(snugness(as_touch(features[:, :MEASURES])) / 200) + np.where(right == 1, 2, -8)

    def _labels(self, source: Body, target: Body, poses: np.ndarray, lesson: str) -> np.ndarray:
        """1 for right, 0 for wrong and NaN for neither."""
        if self.objects[source.anchor] != self.objects[target.anchor]:
            return np.zeros(len(poses), np.float32)
        if len(source.sites.solid.points) > len(target.sites.solid.points):
            source, target, poses = target, source, inverse(poses)
        points = strided(source.sites.solid.points, _PROBES)
        drift = (poses - self._true_pose(source, target))[:, :3] @ np.c_[points, np.ones(len(points))].T
        errors = np.linalg.norm(drift, axis=1).mean(axis=1)
        right, wrong = np.array(_LIMITS[lesson]) / self.unit
        wrong = min(wrong, _WRONG_FOR_ITS_SIZE * np.linalg.norm(points.std(axis=0)))
        return np.select([errors > wrong, errors < right], [0, 1], np.nan).astype(np.float32)

    def _true_pose(self, source: Body, target: Body) -> np.ndarray:
        """By the two members that lie nearest each other, so that drift within a body is not blamed on a join."""
        centres = self.truth[:, :3, 3]
        own, other = min(
            ((own, other) for own in source.layout for other in target.layout),
            key=lambda pair: np.linalg.norm(centres[pair[0]] - centres[pair[1]]),
        )
        return target.layout[other] @ inverse(self.truth[other]) @ self.truth[own] @ inverse(source.layout[own])


def _misled(surface: Surface, doubt: float, rng: np.random.Generator) -> np.ndarray:
    """The fracture network is surer of simulated breaks than of real ones, so its answer is blurred and bent."""
    odds = logit(fracture_probability(surface).clip(1e-4, 1 - 1e-4)) * (1 - 0.65 * doubt)
    return expit(odds + doubt * (rng.normal() + 2 * waves(surface.points, log_uniform(rng, 15, 80), rng)))
