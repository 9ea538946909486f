"""`remend export`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

Program = Literal["meshlab", "cloudcompare", "slicer", "open3d", "csv"]


def export(
    result: Path,
    /,
    *,
    to: Annotated[list[Program] | None, Parameter(consume_multiple=True, negative=())] = None,
    out: Annotated[Path | None, Parameter(alias="-o")] = None,
) -> None:
    """Carry a result into other programs.

    Example: remend export mended/ --to meshlab csv

    Args:
        result: The output folder of `assemble` or `align`, or its poses.json.
        to: The programs to write for. The default is all of them.
        out: Where each program's folder goes. The default is exports/ in the result's folder.
    """
    import remend
    from remend.cli.summary import show_files

    show_files(remend.export(result, to=to, out=out))
