"""`remend attention`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from remend.cli.display import progress_bars


def attention(
    first: Path,
    second: Path,
    /,
    *,
    out: Annotated[Path, Parameter(alias="-o")],
    method: Literal["phformer", "phformer-dip"] = "phformer",
    weights: Path | None = None,
    device: str = "cpu",
) -> None:
    """Draw PHFormer's attention between two fragments, as in the paper's Figure 4.

    Example: remend attention a.ply b.ply -o attention.png

    Args:
        first: The fragment that attends, in blue.
        second: The fragment that it attends to, in green.
        out: The PNG file.
        method: The paper's network, or phformer-dip.
        weights: Your own, as for assemble.
        device: cpu or cuda.
    """
    from remend.assembly.attention import attention_picture
    from remend.io import check_file, load, writing_file

    check_file(out, inputs=[first, second])
    with progress_bars():
        picture = attention_picture(load(first), load(second), method=method, weights=weights, device=device)
    with writing_file(out, inputs=[first, second]) as stage:
        picture.save(stage, "PNG")
    print(f"Picture: {out}")
