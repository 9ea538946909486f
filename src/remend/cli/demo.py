"""`remend demo`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from remend.cli.assemble import assemble
from remend.cli.display import progress_bars


def demo(*, out: Annotated[Path, Parameter(alias="-o")] = Path("demo"), pieces: int = 12, seed: int = 0) -> None:
    """Break a vase, scatter the pieces and mend them.

    Example: remend demo -o demo/

    Args:
        out: The folder for the pieces and the result.
        pieces: How many to break it into.
        seed: Another seed gives another break.
    """
    import remend
    from remend.simulate.shapes import vase

    with progress_bars():
        remend.fracture(vase(), pieces, scatter=True, seed=seed).save(out / "pieces")
    print(f"Broke a vase into {pieces} pieces, and scattered them in {out / 'pieces'}")
    assemble(out / "pieces", out=out / "mended")
