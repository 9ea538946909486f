"""`assemble`: from scans of broken pieces to the object."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args

from remend.assembly import learned
from remend.assembly.findings import Findings, doubts_about
from remend.assembly.geometric import Job, by_geometry, only_pinned
from remend.assembly.template import Template, apart_from
from remend.errors import InputError
from remend.io import Source, load
from remend.io.loading import load_tray
from remend.io.output import StrPath
from remend.jobs.cache import Cache
from remend.jobs.cluster import on_cluster
from remend.jobs.threads import serial_blas
from remend.phformer.tray import Networks
from remend.results.arrangement import Arrangement, arrange
from remend.results.constraints import Constraints, read_constraints

Method = Literal["default", "geometric", "phformer", "phformer-dip"]

_BY_NETWORK = ("phformer", "phformer-dip")


@serial_blas()
def assemble(
    pieces: Source | Iterable[Source],
    *,
    method: Method = "default",
    best_guess: bool = False,
    constraints: StrPath | None = None,
    template: Source | None = None,
    mirror: bool = False,
    unit: str | None = None,
    cache: StrPath | None = None,
    scheduler: str | None = None,
    weights: StrPath | None = None,
    device: str = "cpu",
) -> Arrangement:
    """Put broken objects back together. A piece with no convincing join stays alone.

    Args:
        pieces: A folder with one scan for each piece, or a sequence of paths, shapes or (n, 3) arrays. They may be
            in any pose, but must share a unit.
        method: "default" is the "geometric" search, except on sparse scans, which the networks of "phformer-dip" join
            and verify. "phformer" and "phformer-dip" give a network's answer alone, with a pose for every piece, and
            all joins unverified.
        best_guess: Place loose pieces too, by joins that are marked unverified.
        constraints: A file of joins to keep and joins never to make, as the report saves it.
        template: An intact shape like the object, in the same unit. What has one clear place on it is put there,
            even where no fracture confirms that; such joins are marked unverified.
        mirror: Use the template's mirror image, as for the healthy side of a body.
        unit: The name of the scans' unit, such as "mm", to show beside lengths. It changes no result.
        cache: A folder in which to keep the work on one tray, so that the next run on it carries on from there.
        scheduler: The address of a Dask scheduler to spread the work over.
        weights: Your own training's result: a file for "phformer", and otherwise the folder of phformer-dip.
        device: "cuda" runs those networks through torch.

    Raises:
        InputError: A scan, the constraints, the template, the scheduler or the weights cannot be used.
    """
    own_weights = None if weights is None else Path(weights)
    _check_options(method, best_guess, constraints is not None, template is not None, mirror, own_weights)
    guide = None if template is None else Template(load(template), mirror)
    job = _job_of(pieces, constraints, guide)
    if method in _BY_NETWORK or best_guess:
        learned.check_count(job.inputs)

    if method == "phformer":
        found = learned.in_one_pass(job.inputs, own_weights, device)
    elif method == "phformer-dip":
        found = learned.by_matching(job.inputs, Networks.load(own_weights, device))
    elif method == "default" and guide is None and learned.is_sparse(job.inputs):
        found = learned.on_sparse(job.inputs, only_pinned(job), Networks.load(own_weights, device), best_guess)
    else:
        given = best_guess or own_weights or device != "cpu"
        networks = Networks.load(own_weights, device) if given else None  # a fault shows before the work starts
        with on_cluster(scheduler):
            found = by_geometry(job, Cache(None if cache is None else Path(cache)), guide)
        if best_guess and networks:
            found = learned.with_best_guess(job.inputs, found, networks)
    return _arranged(job, found, unit, {"method": method, "best_guess": best_guess})


def _job_of(pieces: Source | Iterable[Source], constraints: StrPath | None, guide: Template | None) -> Job:
    shapes, originals = load_tray(pieces)
    inputs = apart_from(guide.reference, shapes) if guide else shapes
    names = [shape.name for shape in inputs]
    copies = {k for k, name in enumerate(names) if name in originals and originals[name] in names}
    return Job(inputs, copies, Constraints() if constraints is None else read_constraints(constraints, names))


def _arranged(job: Job, found: Findings, unit: str | None, settings: dict[str, Any]) -> Arrangement:
    doubts = doubts_about(found.joins, job.decided, [shape.name for shape in job.inputs])
    return arrange(
        job.inputs,
        (layout.items() for layout in found.groups),
        found.joins,
        unit=unit,
        settings=settings,
        candidates=found.candidates,
        constraints=found.constraints,
        contradictions=[*found.contradictions, *doubts],
    )


def _check_options(
    method: Method, best_guess: bool, constrained: bool, guided: bool, mirror: bool, weights: Path | None
) -> None:
    if method not in get_args(Method):
        raise InputError(f"There is no method {method!r}; choose among {', '.join(get_args(Method))}.")
    if mirror and not guided:
        raise InputError("There is nothing to mirror without a template.")
    if method in _BY_NETWORK and (constrained or guided):
        raise InputError(f"The method {method} takes no constraints or template; use the default method.")
    if method == "geometric" and (best_guess or weights):
        raise InputError("A best guess and weights need the networks, which the method geometric leaves out.")
