"""`remend align`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from remend.cli.display import progress_bars
from remend.cli.summary import show

if TYPE_CHECKING:
    from remend.results.arrangement import Arrangement


def align(
    *scans: Path,
    out: Annotated[Path, Parameter(alias="-o")],
    fixed: str | None = None,
    level: Annotated[bool, Parameter(negative=())] = False,
    scale: float | None = None,
    model: Literal["fast", "published"] = "fast",
    weights: Path | None = None,
    device: str = "cpu",
) -> None:
    """Bring many overlapping scans into one frame, in any order and from any poses.

    Example: remend align survey/ --fixed survey/station_1.laz -o aligned/

    Args:
        scans: A folder of scans, or the files themselves.
        out: The folder for poses.json, a merged cloud for each group and the picture.
        fixed: The file or id of a scan that keeps its frame, such as a georeferenced one.
        level: Every scan has z vertical, so turn only about it.
        scale: The spacing of keypoints, in the scans' unit. By default it is chosen from the scans.
        model: The fast default, or the network of the paper.
        weights: Your own weights for that model.
        device: cpu or cuda.
    """
    import remend
    from remend.results.saving import check_output

    check_output(out, inputs=scans)
    with progress_bars():
        scene = remend.align(scans, fixed=fixed, level=level, scale=scale, model=model, weights=weights, device=device)
        scene.save(out)
    show(scene, out)
    _show_links(scene)


def _show_links(scene: Arrangement) -> None:
    import numpy as np

    for name in ("residual", "misclosure"):
        values = [value for join in scene.joins if np.isfinite(value := join.evidence[name])]
        if values:
            print(f"Link {name}: median {np.median(values):.3g}, worst {max(values):.3g}; poses.json lists each.")
