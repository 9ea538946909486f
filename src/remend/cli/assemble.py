"""`remend assemble`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from remend.cli.display import progress_bars
from remend.cli.summary import show

_CACHE = ".remend/cache"


def assemble(
    *pieces: Path,
    out: Annotated[Path, Parameter(alias="-o")],
    method: Literal["default", "geometric", "phformer", "phformer-dip"] = "default",
    best_guess: Annotated[bool, Parameter(negative=())] = False,
    constraints: Path | None = None,
    template: Path | None = None,
    mirror: bool = False,
    unit: str | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    weights: Path | None = None,
    device: str = "cpu",
) -> None:
    """Put broken objects back together.

    Example: remend assemble tray/ -o mended/

    Args:
        pieces: A folder with one scan for each piece, or the files themselves.
        out: The folder for poses.json, the mended groups, the picture and the report.
        method: The default suits the scans. phformer and phformer-dip give a network's answer alone, unverified.
        best_guess: Place loose pieces too, by joins that are marked unverified.
        constraints: Joins to keep and joins never to make, as saved from the report.
        template: An intact shape like the object, to guide pieces whose fractures do not place them.
        mirror: Use the template's mirror image.
        unit: The name of the scans' unit, such as mm, to show beside lengths.
        cache: Keep the work in the output folder, so that the next run there carries on from it.
        scheduler: The address of a Dask scheduler to spread the work over.
        weights: From remend train phformer: the file for phformer, and otherwise the folder of --model dip.
        device: cpu or cuda, for those networks.
    """
    import remend
    from remend.results.saving import check_output

    check_output(out, inputs=pieces)
    with progress_bars():
        assembly = remend.assemble(
            pieces,
            method=method,
            best_guess=best_guess,
            constraints=constraints,
            template=template,
            mirror=mirror,
            unit=unit,
            cache=out / _CACHE if cache else None,
            scheduler=scheduler,
            weights=weights,
            device=device,
        )
        assembly.save(out)
    show(assembly, out)
