"""The geometric search of a whole tray, from scans to findings."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from remend.assembly.bench import Bench, bench_of
from remend.assembly.cuts import judged_cuts
from remend.assembly.decisions import Fused, fused_by
from remend.assembly.findings import Findings, all_loose, candidates_for, joins_in
from remend.assembly.join_score import Judge
from remend.assembly.memory import recall, remember
from remend.assembly.polishing import polished_layout
from remend.assembly.search import search
from remend.assembly.sherds import constraints_among, too_thin, with_sherds
from remend.assembly.template import Template, guided
from remend.assembly.tray import Tray
from remend.geometry.pose_graph import Layout
from remend.geometry.shape import Shape
from remend.jobs.cache import Cache
from remend.results.constraints import Constraints


class Job(NamedTuple):
    """What is to be assembled."""

    inputs: Sequence[Shape]
    copies: Collection[int]  # of other inputs
    decided: Constraints


def by_geometry(job: Job, kept: Cache, template: Template | None = None) -> Findings:
    bench = bench_of(job.inputs, kept)
    thin = set() if template else too_thin(bench.clouds, bench.unit)
    fused = fused_by(bench, job.decided, job.copies)
    tray = _searched(bench, fused, thin, kept)
    layouts = guided(tray, template, bench.unit) if template else tray.layouts
    findings = _findings(bench, fused, tray, layouts, kept)
    remember(kept, bench, fused, tray)
    kept.prune()
    return _with_second_tray(findings, job, thin, kept.within("thin"))


def only_pinned(job: Job) -> Findings:
    """The groups that a person's pins make, without any search."""
    if not job.decided.pins:
        return all_loose(k for k in range(len(job.inputs)) if k not in job.copies)._replace(constraints=job.decided)
    bench = bench_of(job.inputs)
    fused = fused_by(bench, job.decided, job.copies)
    tray = Tray(fused.pieces, Judge())
    return _findings(bench, fused, tray, tray.layouts, Cache())


def _searched(bench: Bench, fused: Fused, thin: set[int], kept: Cache) -> Tray:
    waiting = {piece for piece, members in enumerate(fused.members) if thin >= members.keys()}
    tray = Tray(fused.pieces, Judge(), fused.keys, fused.veto, waiting)
    recall(kept, bench, fused, tray)
    search(tray, partial(remember, kept, bench, fused))
    return tray


def _findings(bench: Bench, fused: Fused, tray: Tray, layouts: Sequence[Layout], kept: Cache) -> Findings:
    findings = Findings([], [], [], fused.constraints, fused.contradictions)
    for found in layouts:
        body, layout = tray.home[min(found)], fused.unfused(found)
        if len(layout) == 1:
            findings.candidates.extend(candidates_for(bench, fused, tray, body))
        else:
            as_searched = len(fused.pieces) == len(bench.pieces) and found.keys() == body.layout.keys()
            cuts = tray.cuts[body] if as_searched else judged_cuts(bench.pieces, layout, tray.verdicts)
            layout = fused.as_pinned(polished_layout(bench, layout, kept))
            findings.joins.extend(joins_in(bench, layout, cuts, fused.constraints))
        findings.groups.append({piece: bench.from_file(piece, pose) for piece, pose in layout.items()})
    return findings


def _with_second_tray(findings: Findings, job: Job, thin: set[int], kept: Cache) -> Findings:
    sherds = sorted(piece for group in findings.groups if thin >= group.keys() for piece in group)
    if len(sherds) < 2:
        return findings
    inputs = [job.inputs[piece] for piece in sherds]
    theirs = by_geometry(Job(inputs, (), constraints_among(sherds, findings.constraints)), kept)
    return with_sherds(findings, theirs, sherds, {shape.name for shape in inputs})
