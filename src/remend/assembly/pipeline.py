"""`assemble`: from scans of broken pieces to the object."""

from collections.abc import Iterable
from dataclasses import replace

from remend.assembly.bench import bench_of
from remend.assembly.cuts import judged_cuts
from remend.assembly.decisions import Forbidding, fused
from remend.assembly.findings import candidate_for, doubts_about, joins_in
from remend.assembly.join_score import Judge
from remend.assembly.polishing import polished_layout
from remend.assembly.search import search
from remend.io import Source, load_all, twins
from remend.io.output import StrPath
from remend.results.arrangement import Arrangement, arrange
from remend.results.constraints import Constraints, read_constraints


def assemble(
    pieces: Source | Iterable[Source], *, constraints: StrPath | None = None, unit: str | None = None
) -> Arrangement:
    """Put broken objects back together. A piece with no convincing join stays alone.

    Args:
        pieces: A folder with one scan for each piece, or a sequence of paths, shapes or (n, 3) arrays. They may be
            in any pose, but must share a unit.
        constraints: A file of joins to keep and joins never to make, as the report saves it.
        unit: The name of the scans' unit, such as "mm", to show beside lengths. It changes no result.

    Raises:
        InputError: A scan or the constraints file cannot be used.
    """
    inputs = load_all(pieces)
    names = [shape.name for shape in inputs]
    decided = Constraints() if constraints is None else read_constraints(constraints, names)
    copies = twins(inputs, any_pose=True).keys() - {piece for pin in decided.pins for piece in (pin.first, pin.second)}

    bench = bench_of(inputs)
    tray = fused(bench, decided.pins, copies, Judge())
    decided = replace(decided, pins=tuple(tray.pins))
    groups, joins, candidates = [], [], []
    for group in search(tray.pieces, Forbidding(bench.pieces, tray, decided.forbidden)):
        layout = tray.unfused(group.layout)
        if len(layout) == 1:
            rivals = (candidate_for(bench, min(layout), tray.unfused(joined), odds) for odds, joined in group.rivals)
            candidates += filter(None, rivals)
            continue
        cuts = group.cuts if len(tray.pieces) == len(inputs) else judged_cuts(bench.pieces, layout, Judge())
        layout = tray.as_pinned(polished_layout(bench, layout))
        joins += joins_in(bench, layout, cuts, decided)
        groups.append([(piece, bench.from_file(piece, pose)) for piece, pose in layout.items()])
    contradictions = [*tray.contradictions, *doubts_about(joins, decided, names)]
    return arrange(
        inputs, groups, joins, unit=unit, candidates=candidates, constraints=decided, contradictions=contradictions
    )
