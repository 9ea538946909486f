"""`remend register`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from remend.cli.display import progress_bars

NOT_ACCEPTED = 1


def register(
    source: Path,
    target: Path,
    /,
    *,
    out: Annotated[Path | None, Parameter(alias="-o")] = None,
    start: Path | None = None,
    level: Annotated[bool, Parameter(negative=())] = False,
    scale: float | None = None,
    model: Literal["fast", "published"] = "fast",
    weights: Path | None = None,
    device: str = "cpu",
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Align two overlapping scans from any pose. Prints the matrix, and exits with 1 if it is not to be trusted.

    Example: remend register kitchen_1.ply kitchen_2.ply -o aligned/

    Args:
        source: The scan to move.
        target: The scan that stays, in the same unit.
        out: A folder for the matrix, the moved source, a report and an overlay picture.
        start: A text file with a rough 4×4 pose of the source. Only poses near it are considered.
        level: Both scans have z vertical, so turn only about it.
        scale: The spacing of keypoints, in the scans' unit. By default it is chosen from the scans.
        model: The fast default, or the network of the paper.
        weights: Your own weights for that model.
        device: cpu or cuda.
        json: Print the report as JSON instead of the matrix.
    """
    import remend
    from remend.registration.result import check_output

    if out:
        check_output(out, inputs=[source, target])
    with progress_bars():
        result = remend.register(
            source, target, start=start, level=level, scale=scale, model=model, weights=weights, device=device
        )
        written = result.save(out) if out else []
    print(result.as_json() if json else result.matrix_text().rstrip())
    verdict = "Accepted." if result.accepted else f"Not accepted. {result.reason}"
    figures = f"Confidence {result.confidence:.3f}, overlap {result.overlap:.0%}, residual {result.residual:.3g}."
    print(verdict, figures, *(f"Wrote {path}" for path in written), sep="\n", file=sys.stderr)
    if not result.accepted:
        sys.exit(NOT_ACCEPTED)
