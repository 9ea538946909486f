"""`register`: the pose of one scan in another."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from remend.descriptors.cloud import Cloud, cloud_of_shape, common_scale, given_scale
from remend.descriptors.describer import Describer, Model
from remend.errors import InputError
from remend.geometry.poses import inverse, rigid
from remend.io import Source, load
from remend.jobs.threads import in_parallel
from remend.registration.candidates import Look
from remend.registration.levelling import Upright
from remend.registration.polish import polish
from remend.registration.result import Registration
from remend.registration.scan import prepare
from remend.registration.verdict import best_pose

_FINER_LOOKS = (1.35, 0.75)  # detail of the further looks at a doubtful pair, relative to the first
_RIGID_SLACK = 1e-3  # allows matrices that were typed, or rounded by another program


def register(
    source: Source,
    target: Source,
    *,
    start: ArrayLike | str | Path | None = None,
    level: bool = False,
    scale: float | None = None,
    model: Model = "fast",
    weights: str | Path | None = None,
    device: str = "cpu",
) -> Registration:
    """Find the rigid motion that lays `source` onto `target`, from any pose, and say whether to trust it.

    Args:
        source: A path, a shape or an (n, 3) array.
        target: Likewise, in the same unit.
        start: A rough 4×4 target_from_source, or a text file of one. Only poses within about 40° of it, or 0.6 of the
            smaller scan's radius, are considered.
        level: Both scans have z vertical, so the source may turn only about it.
        scale: The spacing of keypoints, in the scans' unit. By default it is chosen from the scans.
        model: The network whose descriptors propose poses.
        weights: Your own weights for that network.
        device: cpu or cuda.

    Raises:
        InputError: A scan or an option cannot be used. Finding no match is a result, not an error.
    """
    describer, rough = Describer(model, weights, device), None if start is None else _rigid_motion(start)
    shapes = load(source), load(target)
    clouds = [cloud_of_shape(shape, role) for shape, role in zip(shapes, ("The source", "The target"), strict=True)]
    source_frame, target_frame = (cloud.file_from_cloud for cloud in clouds)
    upright = Upright.between(*clouds) if level else None
    scales = [common_scale(clouds) if scale is None else given_scale(scale, clouds)]
    looks = [partial(_look, clouds, scales[0], describer, upright)]
    if scale is None and model == "fast":  # a look through the published network takes a minute
        looks += [partial(_further_look, clouds, finer, describer, upright) for finer in _FINER_LOOKS]

    finding = best_pose(looks, None if rough is None else inverse(target_frame) @ rough @ source_frame)
    pose, residual, _ = polish(clouds[0].points, clouds[1].points, finding.pose, scales[0], upright)
    transform = target_frame @ pose @ inverse(source_frame)
    overlap = float(finding.overlaps[0])
    return Registration(transform, finding.confidence, finding.objection, overlap, residual, scales[0], *shapes)


def _look(clouds: list[Cloud], scale: float, describer: Describer, upright: Upright | None) -> Look:
    source, target = in_parallel(lambda cloud: prepare(cloud, scale, describer), clouds)
    return Look(source, target, upright)


def _further_look(clouds: list[Cloud], finer: float, describer: Describer, upright: Upright | None) -> Look:
    return _look(clouds, common_scale(clouds, finer=finer), describer, upright)


def _rigid_motion(start: ArrayLike | str | Path) -> np.ndarray:
    name = str(start) if isinstance(start, str | os.PathLike) else "The starting pose"
    try:
        matrix = np.array(Path(start).read_text().split() if isinstance(start, str | Path) else start, float)
        matrix = matrix.reshape(4, 4)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a 4×4 matrix of numbers.") from error
    if np.isfinite(matrix).all():
        left, _, right = np.linalg.svd(matrix[:3, :3])
        pose = rigid(left @ right, matrix[:3, 3])
        if np.linalg.det(pose) > 0 and np.abs(pose - matrix).max() < _RIGID_SLACK:
            return pose
    raise InputError(f"{name} is not a rigid motion, with the translation in its last column.")
