"""Poses between levelled scans, which may turn only about the vertical."""

from typing import NamedTuple

import numpy as np

from remend.descriptors.cloud import Cloud
from remend.geometry.icp import SYSTEM_SHAPE
from remend.geometry.poses import moved, rigid

_UPSIDE_DOWN = 1e-9  # then any half turn about a level axis is a shortest one
_STIFFNESS = 1e14  # against the 10⁴ to 10⁹ with which surfaces resist a turn


class Upright(NamedTuple):
    """The vertical, as a unit vector in each scan's frame."""

    source: np.ndarray
    target: np.ndarray

    @classmethod
    def between(cls, source: Cloud, target: Cloud) -> Upright:
        """For two clouds whose files have z vertical."""
        return cls(vertical_of(source), vertical_of(target))

    def tilt_cosines(self, poses: np.ndarray) -> np.ndarray:
        return poses[..., :3, :3] @ self.source @ self.target

    def levelled(self, pose: np.ndarray, pivot: np.ndarray) -> np.ndarray:
        """The nearest level pose that leaves the source point `pivot` where `pose` puts it."""
        halfway = pose[:3, :3] @ self.source + self.target
        if np.linalg.norm(halfway) < _UPSIDE_DOWN:
            halfway = np.cross(self.target, np.eye(3)[np.abs(self.target).argmin()])
        # Two reflections make the shortest turn from one direction to another.
        rotation = _reflection(self.target) @ _reflection(halfway) @ pose[:3, :3]
        return rigid(rotation, moved(pose, pivot) - rotation @ pivot)

    def restraint(self) -> np.ndarray:
        """Normal equations to start ICP from, which forbid it to tilt the source."""
        system = np.zeros(SYSTEM_SHAPE)
        system[:3, :3] = _STIFFNESS * (np.eye(3) - np.outer(self.target, self.target))
        return system


def vertical_of(cloud: Cloud) -> np.ndarray:
    """The z axis of the cloud's file."""
    return cloud.file_from_cloud[2, :3]


def _reflection(normal: np.ndarray) -> np.ndarray:
    return np.eye(3) - 2 * np.outer(normal, normal) / (normal @ normal)
