"""`remend evaluate assembly`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from remend.cli.breaks import Split, Subset, chosen_breaks
from remend.cli.display import progress_bars
from remend.errors import InputError

if TYPE_CHECKING:
    from remend.evaluation.assemblies import Row

# The title of each score, its factor, and its decimals.
_COLUMNS = (
    *(("RMSE(R)", 1, 1), ("MAE(R)", 1, 1), ("Geodesic", 1, 1)),
    *(("RMSE(T)", 100, 2), ("MAE(T)", 100, 2), ("CD", 1000, 2)),
    *(("PA", 100, 1), ("PA 1%", 100, 1), ("Seconds", 1, 3)),
)
_UNITS = "Angles are in degrees, T is times 100, CD times 1,000, and PA in percent."
_ANCHORS = {True: "Aligned on the largest piece, which is not scored.", False: "No anchor: every piece is scored."}


def assembly(
    *breaks: Path,
    method: Literal["default", "geometric", "phformer", "phformer-dip"] = "default",
    subset: Subset = "everyday",
    split: Split = "val",
    generated: int = 0,
    most: int | None = None,
    anchor: bool = True,
    patterns: Path | None = None,
    weights: Path | None = None,
    device: str = "cpu",
    seed: int = 0,
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Breaking Bad's measures, at 1,000 points a piece and without normals.

    Example: remend evaluate assembly breaking_bad/ --method phformer --no-anchor

    Args:
        breaks: Breaking Bad, as the folder that holds data_split or as an HDF5 file; or folders from remend fracture.
        method: As for assemble. The default method makes its best guess; geometric leaves loose pieces where they are.
        subset: Of Breaking Bad.
        split: Breaking Bad's official list, or the shape families of generated breaks.
        generated: How many breaks to generate as well.
        most: Use only so many of the breaks, drawn at random.
        anchor: Align the result on its largest piece. The paper does not, which only the method phformer allows.
        patterns: Where to keep the sampled breaks, for runs to share.
        weights: Your own, as for assemble.
        device: cpu or cuda.
        seed: Of the points and of the rotations.
        json: Print JSON instead of a table.
    """
    from json import dumps

    from remend.evaluation.assemblies import assembler_for, some_entries, table_of, trials

    if not anchor and method != "phformer":
        raise InputError(f"The method {method} finds only relative poses, so it needs the anchor.")
    if most is not None and most < 1:
        raise InputError("--most must be positive.")
    entries = some_entries(chosen_breaks(breaks, subset, split, generated), most, seed)
    with progress_bars():
        assembler = assembler_for(method, anchored=anchor, weights=weights, device=device)
        rows = table_of(trials(entries, assembler, anchored=anchor, kept=patterns, seed=seed))
    listed = [{"name": name, "objects": objects, **scores._asdict()} for name, objects, scores in rows]
    print(dumps({"method": method, "anchored": anchor, "rows": listed}) if json else _as_table(rows, anchor))


def _as_table(rows: list[Row], anchored: bool) -> str:
    lines = [f"{'':20}{'Objects':>8}" + "".join(f"{title:>9}" for title, _, _ in _COLUMNS)]
    for name, objects, scores in rows:
        cells = (
            f"{value * factor:9.{decimals}f}" for value, (_, factor, decimals) in zip(scores, _COLUMNS, strict=True)
        )
        lines.append(f"{name[:20]:20}{objects:8}{''.join(cells)}")
    return "\n".join([*lines, f"{_ANCHORS[anchored]} {_UNITS}"])
