"""`remend assemble`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from remend.cli.display import progress_bars
from remend.cli.summary import show


def assemble(
    *pieces: Path, out: Annotated[Path, Parameter(alias="-o")], constraints: Path | None = None, unit: str | None = None
) -> None:
    """Put broken objects back together.

    Example: remend assemble tray/ -o mended/

    Args:
        pieces: A folder with one scan for each piece, or the files themselves.
        out: The folder for poses.json, the mended groups, the picture and the report.
        constraints: Joins to keep and joins never to make, as saved from the report.
        unit: The name of the scans' unit, such as mm, to show beside lengths.
    """
    import remend
    from remend.results.saving import check_output

    check_output(out, inputs=pieces)
    with progress_bars():
        assembly = remend.assemble(pieces, constraints=constraints, unit=unit)
        assembly.save(out)
    show(assembly, out)
