"""`remend assemble`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from remend.cli.display import progress_bars
from remend.cli.summary import show

_CACHE = ".remend/cache"


def assemble(
    *pieces: Path,
    out: Annotated[Path, Parameter(alias="-o")],
    constraints: Path | None = None,
    template: Path | None = None,
    mirror: bool = False,
    unit: str | None = None,
    cache: bool = True,
    scheduler: str | None = None,
) -> None:
    """Put broken objects back together.

    Example: remend assemble tray/ -o mended/

    Args:
        pieces: A folder with one scan for each piece, or the files themselves.
        out: The folder for poses.json, the mended groups, the picture and the report.
        constraints: Joins to keep and joins never to make, as saved from the report.
        template: An intact shape like the object, to guide pieces whose fractures do not place them.
        mirror: Use the template's mirror image.
        unit: The name of the scans' unit, such as mm, to show beside lengths.
        cache: Keep the work in the output folder, so that the next run there carries on from it.
        scheduler: The address of a Dask scheduler to spread the work over.
    """
    import remend
    from remend.results.saving import check_output

    check_output(out, inputs=pieces)
    with progress_bars():
        assembly = remend.assemble(
            pieces,
            constraints=constraints,
            template=template,
            mirror=mirror,
            unit=unit,
            cache=out / _CACHE if cache else None,
            scheduler=scheduler,
        )
        assembly.save(out)
    show(assembly, out)
