"""Depth cameras and laser scanners, by casting rays. Scans are returned in the scene's frame."""

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from scipy.ndimage import binary_erosion, gaussian_filter
from scipy.spatial.transform import Rotation

from remend.geometry.neighbours import k_nearest
from remend.geometry.poses import normalised
from remend.geometry.voxels import voxel_means
from remend.simulate.props import Prop, waves

_KINECT_PIXELS = (108, 144)  # rows, columns: enough for one ray a 2.5 cm voxel at 3 m
_KINECT_HALF_WIDTH = 0.55  # tangent of half the field of view


class Stage:
    """A mesh that rays can be cast at."""

    def __init__(self, mesh: Prop) -> None:
        self.scene = EmbreeScene()
        TriangleMesh(self.scene, mesh.points.astype(np.float32), mesh.faces.astype(np.int32))

    def cast(self, eye: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(range, or NaN for a miss; cosine of the angle of incidence) along each of (n, 3) unit directions."""
        origins = np.tile(eye.astype(np.float32), (len(directions), 1))
        hits = self.scene.run(origins, directions.astype(np.float32), output=True)
        missed = hits["primID"] < 0
        normals = normalised(np.where(missed[:, None], 0, hits["Ng"]))
        return np.where(missed, np.nan, hits["tfar"]), np.abs(np.einsum("nd,nd->n", normals, directions))


def camera_rays(forward: np.ndarray, pixels: tuple[int, int], half_width: float, roll: float = 0) -> np.ndarray:
    """(rows × columns, 3) unit rays of an upright pinhole camera."""
    forward = normalised(forward)
    right = Rotation.from_rotvec(roll * forward).apply(normalised(np.cross(forward, (1e-6, 0, 1))))
    v, u = ((np.indices(pixels).reshape(2, -1).T - np.array(pixels) / 2) * 2 * half_width / pixels[1]).T
    return normalised(forward + np.outer(u, right) + np.outer(v, np.cross(forward, right)))


def fused_depth_scan(stage: Stage, eye: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A second or two of a hand-held depth camera, fused: rounded, a little bent, blind to dark or glancing faces."""
    frames, farthest, glancing = rng.integers(2, 5), rng.uniform(2.8, 4), rng.uniform(0.1, 0.35)
    sweep, walk = rng.normal(size=3) * (0.33, 0.33, 0.16), rng.normal(size=3) * (0.2, 0.2, 0.06)
    noise, roll, clouds = rng.uniform(0.0005, 0.003), rng.normal(0, 0.1), []
    for moment in np.linspace(-0.5, 0.5, frames):
        origin, forward = eye + moment * walk, normalised(normalised(target - eye) + moment * sweep)
        rays = camera_rays(forward, _KINECT_PIXELS, _KINECT_HALF_WIDTH, roll)
        ranges, incidence = stage.cast(origin, rays)
        depth = ranges * (rays @ forward)
        seen = ((depth > 0.45) & (depth < farthest) & (incidence > glancing)).reshape(_KINECT_PIXELS)
        ripple = gaussian_filter(rng.normal(size=_KINECT_PIXELS), 1.5).ravel()
        ranges = (
            ranges + noise * depth**2 * ripple / ripple.std() + rng.normal(0, 0.002) + rng.normal(0, 0.002, len(ranges))
        )
        clouds.append((origin + ranges[:, None] * rays)[binary_erosion(seen).ravel() if moment < 0 else seen.ravel()])
    points = voxel_means(np.concatenate(clouds), rng.uniform(0.022, 0.028))
    points = points[waves(rng, points, rng.uniform(0.4, 1.5))[:, 0] < rng.uniform(1.3, 3.5)]
    if not len(points):
        return points
    points += rng.uniform(0.3, 1) * (points[k_nearest(points, points, 5)[1]].mean(axis=1) - points)
    bend = rng.uniform(0.002, 0.012) * waves(rng, points, 3) + rng.uniform(0, 0.003) * waves(rng, points, 0.6)
    return points + bend + rng.normal(0, 0.004) * (points - eye)


def range_scan(stage: Stage, eye: np.ndarray, rays: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """A laser's returns along `rays`, with Gaussian `noise` in range."""
    ranges, incidence = stage.cast(eye, rays)
    seen = incidence > rng.uniform(0.01, 0.15)
    return eye + (ranges[seen] + rng.normal(0, noise, seen.sum()))[:, None] * rays[seen]


def spinning_rays(rng: np.random.Generator, rings: int, lowest_deg: float, highest_deg: float) -> np.ndarray:
    """The unit rays of a LiDAR or a survey scanner that stands nearly level."""
    elevation = np.radians(np.linspace(lowest_deg, highest_deg, rings))[:, None]
    azimuth = np.linspace(0, 2 * np.pi, max(900, 3 * rings), endpoint=False)
    across = np.cos(elevation) * np.exp(1j * azimuth)
    rays = np.stack(np.broadcast_arrays(across.real, across.imag, np.sin(elevation)), axis=-1).reshape(-1, 3)
    return Rotation.from_rotvec(rng.normal(size=3) * (0.02, 0.02, 2)).apply(rays)
