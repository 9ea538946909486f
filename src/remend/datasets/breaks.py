"""Sets of broken objects: Breaking Bad, folders written by `remend fracture`, and generated breaks."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from remend.datasets import breaking_bad
from remend.datasets.patterns import STORED_POINTS, Entry, Pattern, pattern_of
from remend.errors import InputError
from remend.geometry.points import bounds_of
from remend.geometry.poses import moved
from remend.geometry.sampling import spacing
from remend.geometry.shape import Shape
from remend.io import load
from remend.simulate.cracking import Fragment
from remend.simulate.fracture import RECORD
from remend.simulate.patterns import MOST_PIECES, Breaker, Split


def generated_breaks(count: int, split: Split, meshes: Sequence[Shape] = ()) -> list[Entry]:
    breaker = Breaker(split, meshes)
    return [
        Entry(f"generated/{split}/all/{len(meshes)}/{number}", partial(_generated, breaker, number))
        for number in range(count)
    ]


def breaks_in(source: Path, subset: breaking_bad.Subset, split: Split) -> list[Entry]:
    """The patterns of 2 to 20 pieces in `source`. `subset` and `split` choose among those of Breaking Bad."""
    if source.is_file():
        entries = breaking_bad.in_hdf5(source, subset, split)
    elif breaking_bad.holds(source):
        entries = breaking_bad.in_folders(source, subset, split)
    else:
        found = (record for record in sorted(source.rglob(RECORD)) if not record.parent.name.startswith("."))
        records = [record for record in found if 2 <= len(_pieces_of(record)) <= MOST_PIECES]
        entries = [Entry(f"{path.resolve()}@{path.stat().st_mtime_ns}", partial(_recorded, path)) for path in records]
    if not entries:
        raise InputError(f"{source} holds no break of 2 to {MOST_PIECES} pieces from Breaking Bad or remend fracture.")
    return entries


def _generated(breaker: Breaker, number: int) -> Pattern:
    return pattern_of(*breaker.broken(number))


def _pieces_of(record: Path) -> list[dict]:
    try:
        return list(json.loads(record.read_text(encoding="utf-8"))["pieces"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{record} is not as remend fracture writes it.") from error


def _recorded(record: Path) -> Pattern:
    """The category is the folder above the break's own. The object is centred, and its longest side made one."""
    pieces, category = _pieces_of(record), record.resolve().parent.parent.name
    shapes = [load(record.parent / piece["file"]) for piece in pieces]
    clouds = [moved(np.array(piece["transform"]), shape.points) for piece, shape in zip(pieces, shapes, strict=True)]
    low, high = bounds_of(np.concatenate(clouds))
    clouds = [(points - (low + high) / 2) / (high - low).max() for points in clouds]
    fragments = [
        Fragment(points, shape.faces, np.arange(len(shape.faces)) >= piece["first_fracture_face"])
        for piece, shape, points in zip(pieces, shapes, clouds, strict=True)
        if shape.faces is not None
    ]
    if fragments:
        return pattern_of(category, fragments)

    rng = np.random.default_rng(0)
    points = np.array([cloud[np.resize(rng.permutation(len(cloud)), STORED_POINTS)] for cloud in clouds], np.float32)
    touching = np.array([np.isin(range(len(pieces)), piece["neighbours"]) for piece in pieces])
    areas = np.array([len(cloud) * spacing(cloud) ** 2 for cloud in clouds])
    unknown = np.zeros(points.shape, np.float16)
    return Pattern(category, touching, areas, points, unknown, unknown[..., 0] > 0, unknown, unknown, unknown)
