"""`align`: many unordered scans into one frame."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from remend.descriptors.cloud import clouds_of, usable_scale
from remend.descriptors.describer import Describer, Model
from remend.errors import InputError
from remend.geometry.pose_graph import Layout
from remend.geometry.poses import inverse
from remend.geometry.shape import Shape
from remend.io import Source, load_all
from remend.jobs.threads import in_parallel, serial_blas
from remend.registration.comparing import Survey
from remend.registration.graph import Edge
from remend.registration.growing import grow
from remend.registration.scan import prepare
from remend.registration.tightening import tightened
from remend.results.arrangement import Arrangement, Join, arrange

_PARTNERS = 10  # new ones for each scan, in each round of searching
_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 6  # a scan's true partners may not be among its first; and a bound on the time


@serial_blas()
def align(
    scans: Source | Iterable[Source],
    *,
    fixed: str | Path | None = None,
    level: bool = False,
    scale: float | None = None,
    model: Model = "fast",
    weights: str | Path | None = None,
    device: str = "cpu",
) -> Arrangement:
    """Bring overlapping scans into one frame. Scans that do not connect form separate groups.

    Args:
        scans: A folder of scans, or a sequence of paths, shapes or (n, 3) arrays, in any order and pose but one unit.
        fixed: The path or id of a scan whose frame its group keeps.
        level: Every scan has z vertical, so they may turn only about it.
        scale: The spacing of keypoints, in the scans' unit. By default it is chosen from the scans.
        model: The network whose descriptors propose poses.
        weights: Your own weights for that network.
        device: cpu or cuda.

    Raises:
        InputError: A scan or an option cannot be used.
    """
    describer, shapes = Describer(model, weights, device), load_all(scans)
    staying = [] if fixed is None else [_index_of(fixed, shapes)]
    clouds = clouds_of(shapes, [shape.name for shape in shapes], scale)
    spacing = usable_scale(clouds, scale)
    survey = Survey(in_parallel(lambda cloud: prepare(cloud, spacing, describer), clouds, label="Describing"), level)

    layouts, links = tightened(survey, *_connected(survey))
    groups = [[(k, pose @ inverse(clouds[k].file_from_cloud)) for k, pose in layout.items()] for layout in layouts]
    joins = [
        Join((shapes[edge.source].name, shapes[edge.target].name), edge.confidence, evidence=evidence)
        for edge, evidence in links
    ]
    settings = {"model": model, "scale": spacing, "level": level}
    return arrange(shapes, groups, joins, fixed=staying, kind="scans", settings=settings)


def _connected(survey: Survey) -> tuple[list[Layout], list[Edge]]:
    """Search the likeliest pairs, then further pairs between groups for as long as that joins any."""
    likeness = survey.likeness()
    searched: dict[tuple[int, int], Edge] = {}
    layouts: list[Layout] = [{index: np.eye(4)} for index in range(len(survey.scans))]
    kept: list[Edge] = []
    for round_ in range(1, _MOST_ROUNDS + 1):
        pairs = set()
        for layout in layouts:
            for scan in layout:
                ranked = ((min(scan, k), max(scan, k)) for k in np.argsort(-likeness[scan]).tolist() if k not in layout)
                pairs.update([pair for pair in ranked if pair not in searched][:_PARTNERS])
        if not pairs:
            break
        edges = in_parallel(lambda pair: survey.searched(*pair), sorted(pairs), label="Matching")
        searched |= {edge[:2]: edge for edge in edges}
        before = len(layouts)
        layouts, kept = grow(survey, list(searched.values()))
        if len(layouts) >= before and round_ >= _FEWEST_ROUNDS:
            break
    return layouts, kept


def _index_of(scan: str | Path, shapes: Sequence[Shape]) -> int:
    named = [k for k, shape in enumerate(shapes) if shape.name == str(scan)]
    named = named or [
        k for k, shape in enumerate(shapes) if shape.file and shape.file.resolve() == Path(scan).resolve()
    ]
    named = named or [k for k, shape in enumerate(shapes) if shape.file and shape.file.name == str(scan)]
    if len(named) != 1:
        raise InputError(f"{scan} names {len(named) or 'none'} of the scans; fix one by its id, like {shapes[0].name}.")
    return named[0]
