"""`assemble`: from scans of broken pieces to the object."""

from collections.abc import Iterable, Sequence
from functools import cache as cached
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from remend.assembly import learned
from remend.assembly.findings import Findings, doubts_about
from remend.assembly.geometric import by_geometry
from remend.assembly.template import apart_from
from remend.errors import InputError
from remend.geometry.shape import Shape
from remend.io import Source, load, load_all
from remend.io.output import StrPath
from remend.jobs.cache import Cache
from remend.jobs.cluster import on_cluster
from remend.jobs.threads import serial_blas
from remend.phformer.tray import Networks
from remend.results.arrangement import Arrangement, arrange
from remend.results.constraints import Constraints, read_constraints

Method = Literal["default", "geometric", "phformer", "phformer-dip"]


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
        method: "default" searches geometrically, and has the networks of "phformer-dip" carry on where scans are
            sparse; "geometric" leaves them out. "phformer" and "phformer-dip" give a network's answer alone, with a
            pose for every piece, and all joins unverified.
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
    by_network = method in ("phformer", "phformer-dip")
    if method not in get_args(Method):
        raise InputError(f"There is no method {method!r}; choose among {', '.join(get_args(Method))}.")
    if mirror and template is None:
        raise InputError("There is nothing to mirror without a template.")
    if by_network and (constraints is not None or template is not None):
        raise InputError(f"The method {method} takes no constraints or template; use the default method.")
    if method == "geometric" and (best_guess or weights):
        raise InputError("A best guess and weights need the networks, which the method geometric leaves out.")
    reference = None if template is None else load(template)
    inputs = load_all(pieces) if reference is None else apart_from(reference, load_all(pieces))
    if by_network or best_guess:
        learned.check_count(inputs)
    own_weights, settings = None if weights is None else Path(weights), {"method": method, "best_guess": best_guess}
    if by_network:
        found = _by_network(inputs, method, own_weights, device)
        return arrange(inputs, (layout.items() for layout in found.groups), found.joins, unit=unit, settings=settings)

    names = [shape.name for shape in inputs]
    decided = Constraints() if constraints is None else read_constraints(constraints, names)
    networks = cached(partial(Networks.load, own_weights, device))
    if own_weights or device != "cpu":
        networks()  # so that a fault shows before the work starts
    with on_cluster(scheduler):
        found, fused = by_geometry(inputs, decided, reference, mirror, Cache(None if cache is None else Path(cache)))
    sparse = method == "default" and learned.is_sparse(inputs)
    if len(found.groups) > 1 and (sparse or best_guess):
        continuation = learned.Continuation(inputs, found, networks(), decided.forbidden)
        bar = learned.SURE_ENOUGH if sparse else learned.NEVER
        found = continuation.findings(learned.THOROUGH, bar=bar, best_guess=best_guess)
    return arrange(
        inputs,
        (layout.items() for layout in found.groups),
        found.joins,
        unit=unit,
        settings=settings,
        candidates=found.candidates,
        constraints=fused.constraints,
        contradictions=[*fused.contradictions, *doubts_about(found.joins, decided, names)],
    )


def _by_network(inputs: Sequence[Shape], method: Method, weights: Path | None, device: str) -> Findings:
    alone = Findings([{piece: np.eye(4)} for piece in range(len(inputs))], [], [])
    if len(inputs) == 1:
        return alone
    if method == "phformer":
        return learned.in_one_pass(inputs, weights, device)
    continuation = learned.Continuation(inputs, alone, Networks.load(weights, device))
    return continuation.findings(learned.QUICK, bar=learned.NEVER, best_guess=True)
