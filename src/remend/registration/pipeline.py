"""`register`: the pose of one scan in another."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from remend.descriptors.cloud import Cloud, clouds_of, common_scale, usable_scale
from remend.descriptors.describer import Describer, Model
from remend.errors import InputError
from remend.geometry.poses import inverse, nearest_rotation, rigid
from remend.io import Source, load
from remend.jobs.threads import in_parallel, serial_blas
from remend.registration.candidates import Look
from remend.registration.levelling import Upright
from remend.registration.polish import polish
from remend.registration.result import Registration
from remend.registration.scan import prepare
from remend.registration.verdict import best_pose

_FINER_LOOKS = (1.35, 0.75)  # detail of the further looks at a doubtful pair, relative to the first
_SAME_SCALE = 0.05  # relative: such a look would see the same
_RIGID_SLACK = 1e-3  # allows matrices that were typed, or rounded by another program


@serial_blas()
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
    clouds = clouds_of(shapes, ("the source", "the target"), scale)
    source_frame, target_frame = (cloud.file_from_cloud for cloud in clouds)
    upright = Upright.between(*clouds) if level else None
    spacing = usable_scale(clouds, scale)
    further = _FINER_LOOKS if scale is None and model == "fast" else ()  # the published network takes a minute a look
    looks = _looks(
        clouds, chain([spacing], (common_scale(clouds, finer=finer) for finer in further)), describer, upright
    )

    finding = best_pose(looks, None if rough is None else inverse(target_frame) @ rough @ source_frame)
    pose, residual, _ = polish(clouds[0].points, clouds[1].points, finding.pose, spacing, upright)
    transform = target_frame @ pose @ inverse(source_frame)
    overlap = float(finding.overlaps[0])
    return Registration(transform, finding.confidence, finding.objection, overlap, residual, spacing, *shapes)


def _looks(
    clouds: list[Cloud], scales: Iterable[float], describer: Describer, upright: Upright | None
) -> Iterator[Look]:
    """Made only when asked for. Scans that are too sparse or too large for another scale are not looked at twice."""
    used: list[float] = []
    for scale in scales:
        if all(abs(np.log(scale / other)) > _SAME_SCALE for other in used):
            used.append(scale)
            source, target = in_parallel(partial(prepare, scale=scale, describer=describer), clouds)
            yield Look(source, target, upright)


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
        pose = rigid(nearest_rotation(matrix[:3, :3]), matrix[:3, 3])
        if np.abs(pose - matrix).max() < _RIGID_SLACK:
            return pose
    raise InputError(f"{name} is not a rigid motion, with the translation in its last column.")
