"""Folders of real scans with known poses, as training scenes."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from remend.datasets.benchmark import benchmark_scene, numbered_clouds
from remend.datasets.scenes import Pair, Scene, overlapping, save_scene
from remend.descriptors.cloud import cloud_of
from remend.errors import InputError
from remend.geometry.poses import moved, rigid
from remend.geometry.voxels import voxel_means
from remend.io import load
from remend.jobs.progress import track
from remend.jobs.threads import in_parallel
from remend.registration.polish import polish

# TUM RGB-D: its recommended default camera, for 640×480 frames.
_FOCAL_LENGTH, _DEPTH_UNITS = 525.0, 5000.0
_FARTHEST, _DEPTH_VOXEL = 3.5, 0.02  # metres; beyond that range a Kinect's depth comes in coarse steps
_MOST_POLISHED = 300  # pairs a scene: more views of one place add little


def kept_scenes(roots: Sequence[Path], folder: Path) -> list[Path]:
    """Convert every posed scene in or below `roots` to a file in `folder`, unless that has been done."""
    paths: list[Path] = []
    for root in roots:
        found = len(paths)
        for place in track(places := sorted(root.resolve().glob("**/")), "Reading scans", len(places)):
            path = folder / f"{place.name}_{hashlib.sha256(bytes(place)).hexdigest()[:8]}.npz"
            if not path.exists() and (scene := posed_scene(place)):
                save_scene(scene, path)
            paths += [path] * path.exists()
        if len(paths) == found:
            raise InputError(f"{root} holds no scans with poses; see `remend train dip --help` for the layouts.")
    return paths


def posed_scene(folder: Path) -> Scene | None:
    """The scene directly in `folder`, if there is one."""
    if listed := benchmark_scene(folder):
        order = list(listed.clouds)
        pairs = [Pair(order.index(source), order.index(target), pose) for source, target, pose in listed.pairs]
        return Scene([load(path).points for path in listed.clouds.values()], pairs)
    scans = _with_info_files(folder) or _with_json(folder) or _depth_frames(folder)
    return _polished(overlapping(scans)) if scans else None


def _with_info_files(folder: Path) -> list[np.ndarray]:
    """3DMatch's training layout: a header line and a pose, beside each cloud or one folder up."""
    scans = []
    for cloud in numbered_clouds(folder).values():
        infos = [place / f"{cloud.stem}.info.txt" for place in (folder, folder.parent)]
        if info := next((path for path in infos if path.is_file()), None):
            scans.append(moved(np.loadtxt(info, skiprows=1), load(cloud).points))
    return scans


def _with_json(folder: Path) -> list[np.ndarray]:
    path = folder / "world_from_scan.json"
    if not path.is_file():
        return []
    try:
        poses = {name: np.array(pose, float).reshape(4, 4) for name, pose in json.loads(path.read_text()).items()}
    except (ValueError, AttributeError) as error:
        raise InputError(f"{path} does not map file names to 4×4 matrices.") from error
    return [moved(pose, load(folder / name).points) for name, pose in poses.items()]


def _depth_frames(folder: Path) -> list[np.ndarray]:
    """Frames are named by their time, or by their row of the trajectory."""
    frames, trajectories = sorted(folder.glob("depth*/*.png")), [*folder.glob("*truth*.txt")]
    if not frames or not trajectories:
        return []
    times, positions, quaternions = np.split(np.loadtxt(trajectories[0], ndmin=2), [1, 4], axis=1)
    scans = []
    for frame in frames:
        label = frame.stem.split("_")[0]
        row = np.abs(times - float(label)).argmin() if "." in label else int(label)
        depth = np.asarray(Image.open(frame)) / _DEPTH_UNITS
        v, u = np.nonzero((depth > 0) & (depth < _FARTHEST))
        rays = np.c_[(np.c_[u, v] - (np.array(depth.shape[::-1]) - 1) / 2) / _FOCAL_LENGTH, np.ones(len(u))]
        world_from_camera = rigid(Rotation.from_quat(quaternions[row]).as_matrix(), positions[row])
        scans.append(voxel_means(moved(world_from_camera, rays * depth[v, u, None]), _DEPTH_VOXEL))
    return scans


def _polished(scene: Scene) -> Scene:
    """Poses from a tracker or from odometry are seldom good to a fraction of the keypoints' spacing."""
    scales = [cloud_of(scan).natural_scale for scan in scene.scans]

    def refine(pair: Pair) -> Pair:
        pose = pair.target_from_source
        for scale in (2 * scales[pair.target], scales[pair.target]):
            pose = polish(scene.scans[pair.source], scene.scans[pair.target], pose, scale).pose
        return pair._replace(target_from_source=pose)

    return Scene(scene.scans, in_parallel(refine, scene.pairs[:: len(scene.pairs) // _MOST_POLISHED + 1]))
