"""Fast Point Feature Histograms (Rusu, Blodow and Beetz 2009), the baseline for learned descriptors."""

import numpy as np
from scipy import sparse

from remend.geometry.neighbours import k_nearest
from remend.geometry.normals import plane_normals
from remend.geometry.poses import normalised
from remend.geometry.voxels import voxel_means

_BINS = 11
# Radii in voxels, and the most neighbours, as in Open3D's tutorial.
_NORMAL_RADIUS, _NORMAL_NEIGHBOURS = 2.0, 30
_RADIUS, _NEIGHBOURS = 5.0, 100


def fpfh(points: np.ndarray, voxel: float, keypoints: np.ndarray) -> np.ndarray:
    """(k, 33) float32 histograms at the `keypoints`. Normals face the centre of the cloud, which no pose changes."""
    points = voxel_means(points, voxel)
    distances, near = k_nearest(points, points, _NEIGHBOURS)
    close = (distances[:, :_NORMAL_NEIGHBOURS] < _NORMAL_RADIUS * voxel).astype(float)
    normals = plane_normals(points, np.ascontiguousarray(near[:, :_NORMAL_NEIGHBOURS]), close)
    normals *= np.where(np.einsum("nd,nd->n", normals, points.mean(axis=0) - points) < 0, -1, 1)[:, None]
    simple = _simple_histograms(points, normals, near, (distances > 0) & (distances < _RADIUS * voxel))

    distances, near = k_nearest(points, keypoints, _NEIGHBOURS)
    weights = (distances[:, 1:] < _RADIUS * voxel) / (distances[:, 1:] ** 2 + 1e-12 * voxel**2)
    weights /= weights.sum(axis=1, keepdims=True) + 1e-30
    rows = np.repeat(np.arange(len(near)), _NEIGHBOURS - 1)
    spread = sparse.csr_array((weights.ravel(), (rows, near[:, 1:].ravel())), shape=(len(near), len(points)))
    return (simple[near[:, 0]] + spread @ simple).astype(np.float32)


def _simple_histograms(points: np.ndarray, normals: np.ndarray, near: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Of the three angles of the Darboux frame between each point and its neighbours."""

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("nd,nd->n", a, b)

    owners, others = np.nonzero(within)[0], near[within]
    line, u, other = normalised(points[others] - points[owners]), normals[owners], normals[others]
    swap = (np.abs(dot(u, line)) < np.abs(dot(other, line)))[:, None]
    line, u, other = np.where(swap, -line, line), np.where(swap, other, u), np.where(swap, u, other)
    v = normalised(np.cross(line, u))
    angles = np.arctan2(dot(np.cross(u, v), other), dot(u, other)) / np.pi, dot(v, other), dot(u, line)
    bins = (((angle + 1) * _BINS / 2).astype(int).clip(0, _BINS - 1) for angle in angles)
    counts = [np.bincount(owners * _BINS + each, minlength=len(points) * _BINS).reshape(-1, _BINS) for each in bins]
    return np.hstack(counts) / within.sum(axis=1, keepdims=True).clip(1)
