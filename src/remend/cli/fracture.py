"""`remend fracture`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from remend.cli.display import progress_bars


def fracture(
    mesh: Path,
    /,
    *,
    out: Annotated[Path, Parameter(alias="-o")],
    pieces: int = 8,
    style: Literal["stone", "glass", "faceted"] = "stone",
    scatter: bool = False,
    spacing: float | None = None,
    noise: float = 0.0,
    wear: float = 0.0,
    chips: float = 0.0,
    seed: int = 0,
) -> None:
    """Break a watertight mesh into pieces.

    Example: remend fracture vase.ply --pieces 12 --scatter -o tray/

    With any of --spacing, --noise, --wear or --chips, the pieces are scanned points instead of meshes.

    Args:
        mesh: The object, solid or thin-walled.
        out: The folder for the pieces, and for break.json, which holds the answer.
        pieces: How many, from 2 to 200.
        style: What the fracture surface looks like.
        scatter: Move each piece to a random pose.
        spacing: Between scanned points, as a share of the object's diagonal; 0.003 by default.
        noise: Its standard deviation, as a share of the diagonal.
        wear: The radius to which edges are worn, as a share of the diagonal.
        chips: The share of the broken edges that is chipped.
        seed: The same seed gives the same break.
    """
    import remend
    from remend.simulate.fracture import check_output

    check_output(out, inputs=[mesh])
    with progress_bars():
        broken = remend.fracture(
            mesh, pieces, style=style, scatter=scatter, spacing=spacing, noise=noise, wear=wear, chips=chips, seed=seed
        )
        broken.save(out, inputs=[mesh])
    print(f"Wrote {len(broken)} pieces to {out}")
