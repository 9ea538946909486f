"""`assemble`: from scans of broken pieces to the object."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from remend.assembly.bench import Bench, bench_of
from remend.assembly.bodies import Layout
from remend.assembly.cuts import judged_cuts
from remend.assembly.decisions import Fused, fused_by
from remend.assembly.findings import candidates_for, doubts_about, joins_in
from remend.assembly.join_score import Judge
from remend.assembly.memory import recall, remember
from remend.assembly.polishing import polished_layout
from remend.assembly.search import search
from remend.assembly.template import apart_from, guided
from remend.assembly.tray import Tray
from remend.errors import InputError
from remend.io import Source, load, load_all, twins
from remend.io.output import StrPath
from remend.jobs.cache import Cache
from remend.jobs.cluster import on_cluster
from remend.results.arrangement import Arrangement, Candidate, Join, arrange
from remend.results.constraints import Constraints, read_constraints


def assemble(
    pieces: Source | Iterable[Source],
    *,
    constraints: StrPath | None = None,
    template: Source | None = None,
    mirror: bool = False,
    unit: str | None = None,
    cache: StrPath | None = None,
    scheduler: str | None = None,
) -> Arrangement:
    """Put broken objects back together. A piece with no convincing join stays alone.

    Args:
        pieces: A folder with one scan for each piece, or a sequence of paths, shapes or (n, 3) arrays. They may be
            in any pose, but must share a unit.
        constraints: A file of joins to keep and joins never to make, as the report saves it.
        template: An intact shape like the object, in the same unit. What has one clear place on it is put there,
            even where no fracture confirms that; such joins are marked unverified.
        mirror: Use the template's mirror image, as for the healthy side of a body.
        unit: The name of the scans' unit, such as "mm", to show beside lengths. It changes no result.
        cache: A folder in which to keep the work on one tray, so that the next run on it carries on from there.
        scheduler: The address of a Dask scheduler to spread the work over.

    Raises:
        InputError: A scan, the constraints, the template or the scheduler cannot be used.
    """
    if mirror and template is None:
        raise InputError("There is nothing to mirror without a template.")
    reference = None if template is None else load(template)
    inputs = load_all(pieces) if reference is None else apart_from(reference, load_all(pieces))
    names = [shape.name for shape in inputs]
    decided = Constraints() if constraints is None else read_constraints(constraints, names)
    kept = Cache(None if cache is None else Path(cache))

    with on_cluster(scheduler):
        bench = bench_of(inputs, kept)
        fused = fused_by(bench, decided, twins(inputs, any_pose=True))
        tray = Tray(fused.pieces, Judge(), fused.keys, fused.veto)
        recall(kept, bench, fused, tray)
        search(tray, partial(remember, kept, bench, fused))
    kept.prune()
    layouts = (
        [body.layout for body in tray.bodies] if reference is None else guided(tray, reference, mirror, bench.unit)
    )

    groups, joins, candidates = _results(bench, fused, tray, layouts)
    return arrange(
        inputs,
        ([(piece, bench.from_file(piece, pose)) for piece, pose in layout.items()] for layout in groups),
        joins,
        unit=unit,
        candidates=candidates,
        constraints=fused.constraints,
        contradictions=[*fused.contradictions, *doubts_about(joins, decided, names)],
    )


def _results(
    bench: Bench, fused: Fused, tray: Tray, layouts: Sequence[Layout]
) -> tuple[list[Layout], list[Join], list[Candidate]]:
    groups: list[Layout] = []
    joins: list[Join] = []
    candidates: list[Candidate] = []
    for found in layouts:
        body, layout = tray.home[min(found)], fused.unfused(found)
        if len(layout) == 1:
            candidates += candidates_for(bench, fused, tray, body)
            continue
        as_searched = len(fused.pieces) == len(bench.pieces) and found.keys() == body.layout.keys()
        cuts = tray.cuts[body] if as_searched else judged_cuts(bench.pieces, layout, tray.judge)
        groups.append(fused.as_pinned(polished_layout(bench, layout)))
        joins += joins_in(bench, groups[-1], cuts, fused.constraints)
    return groups, joins, candidates
