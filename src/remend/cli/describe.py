"""`remend describe`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from remend.cli.display import progress_bars
from remend.errors import InputError


def describe(
    scan: Path,
    /,
    *,
    out: Annotated[Path, Parameter(alias="-o")],
    color: Literal["descriptor", "quality"] = "descriptor",
    scale: float | None = None,
    keypoints: Path | None = None,
    model: Literal["fast", "published"] = "fast",
    weights: Path | None = None,
    device: str = "cpu",
) -> None:
    """Compute a scan's DIP descriptors.

    Example: remend describe kitchen.ply -o kitchen.npz

    Args:
        scan: A point cloud or a mesh.
        out: An .npz file for keypoints, descriptors, quality and scale; or a cloud, such as .ply, to look at.
        color: What colours that cloud.
        scale: The spacing of keypoints, in the scan's unit. Scans that are to be matched need the same.
        keypoints: A cloud of your own points to describe. By default they are spread evenly.
        model: The fast default, or the network of the paper.
        weights: Your own weights for that model.
        device: cpu or cuda.
    """
    import remend
    from remend.io import check_file, check_writable, write

    arrays, inputs = out.suffix.lower() == ".npz", [scan, *([keypoints] if keypoints else [])]
    if not out.suffix:
        raise InputError(f"{out} needs an extension: .npz for arrays, or .ply for a coloured cloud.")
    (check_file if arrays else check_writable)(out, inputs=inputs)
    with progress_bars():
        features = remend.describe(scan, scale=scale, keypoints=keypoints, model=model, weights=weights, device=device)
    if arrays:
        features.save(out)
    else:
        write(features.colored(color), out, inputs=inputs)
    print(f"Wrote {len(features.keypoints)} keypoints at scale {features.scale:.4g} to {out}")
