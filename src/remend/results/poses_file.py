"""poses.json, format 1. Users keep these files: fields may be added, but none may change its meaning."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from remend import __version__
from remend.errors import InputError
from remend.geometry.shape import Shape
from remend.io import load, load_all
from remend.io.folders import POSES_FILE
from remend.io.output import StrPath, digest
from remend.io.parts import compacted
from remend.results.arrangement import Arrangement, Candidate, Join, Kind, Placement
from remend.results.constraints import Constraints, constraints_content, constraints_from
from remend.results.documents import reading_document, rigid_motion

FORMAT = 1


@dataclass(frozen=True, eq=False)
class SavedPlacement:
    """An entry of poses.json. `file` is absolute, or None for an input that was in memory."""

    id: str
    file: Path | None
    part: str | None
    sha256: str | None
    group: int
    transform: np.ndarray

    def check_unchanged(self) -> None:
        """Raise InputError unless the file is there, as it was when its pose was saved."""
        if self.file is None:
            raise InputError(f"{self.id} was given in memory, so there is no file to read it from.")
        if not self.file.is_file():
            raise InputError(f"{self.file} is missing; keep the scans where they were, relative to {POSES_FILE}.")
        if self.sha256 not in (None, digest(self.file)):
            raise InputError(f"{self.file} has changed since its pose was saved.")


@dataclass(frozen=True, eq=False)
class SavedPoses:
    """The content of poses.json, without the scans."""

    fragments: tuple[SavedPlacement, ...]
    joins: tuple[Join, ...]
    unit: str | None
    kind: Kind
    settings: Mapping[str, Any]
    candidates: tuple[Candidate, ...]
    constraints: Constraints
    contradictions: tuple[str, ...]

    def load(self) -> Arrangement:
        """Read the scans again. Raises InputError if one is missing or has changed."""
        read = shape_reader()
        placements = tuple(Placement(entry.id, read(entry), entry.group, entry.transform) for entry in self.fragments)
        fields: dict[str, Any] = vars(self) | {"fragments": placements}
        return Arrangement(**fields)


def anchor_of[Member: (Placement, SavedPlacement)](group: Sequence[Member]) -> Member:
    """The member whose frame the group is in."""
    return next((member for member in group if np.array_equal(member.transform, np.eye(4))), group[0])


def shape_reader() -> Callable[[SavedPlacement], Shape]:
    """A function that reads an entry's scan. It checks and reads a file of several parts only once."""
    parts: dict[Path | None, dict[str | None, Shape]] = {}

    def read(entry: SavedPlacement) -> Shape:
        if entry.file not in parts:
            entry.check_unchanged()
        if entry.part is None:
            return replace(compacted(load(entry.file)), name=entry.id)
        if entry.file not in parts:
            parts[entry.file] = {shape.part: shape for shape in load_all(entry.file)}
        if entry.part not in parts[entry.file]:
            raise InputError(f"{entry.file} has no part {entry.part!r}.")
        return replace(parts[entry.file][entry.part], name=entry.id)

    return read


def saved_poses(arrangement: Arrangement) -> SavedPoses:
    """An arrangement without its scans."""
    digest_of = cache(lambda file: digest(file) if file and file.is_file() else None)
    entries = tuple(
        SavedPlacement(one.id, one.shape.file, one.shape.part, digest_of(one.shape.file), one.group, one.transform)
        for one in arrangement.fragments
    )
    fields: dict[str, Any] = vars(arrangement) | {"fragments": entries}
    return SavedPoses(**fields)


def poses_content(arrangement: Arrangement, folder: Path) -> dict[str, Any]:
    """The content of a poses.json that will lie in `folder`, as JSON values."""
    return {
        "format": FORMAT,
        "version": __version__,
        "kind": arrangement.kind,
        "unit": arrangement.unit,
        "settings": dict(arrangement.settings),
        "fragments": [
            {
                "id": entry.id,
                "file": entry.file and relative_path(entry.file, folder),
                "part": entry.part,
                "sha256": entry.sha256,
                "group": int(entry.group),
                "transform": entry.transform.tolist(),
            }
            for entry in saved_poses(arrangement).fragments
        ],
        "joins": [
            _judged(join) | {"verified": bool(join.verified), "pinned": bool(join.pinned)} for join in arrangement.joins
        ],
        "candidates": [
            _judged(candidate) | {"first_from_second": candidate.first_from_second.tolist()}
            for candidate in arrangement.candidates
        ],
        **constraints_content(arrangement.constraints, [fragment.id for fragment in arrangement.fragments]),
        "contradictions": list(arrangement.contradictions),
        "notices": arrangement.notices,
    }


def poses_path(path: StrPath) -> Path:
    """`path`, or the poses.json in it if it is a folder."""
    return Path(path, POSES_FILE) if Path(path).is_dir() else Path(path)


def read_poses(path: StrPath) -> SavedPoses:
    """Read a poses.json, or the one in a folder. Raises InputError if it is not one."""
    path = poses_path(path)
    with reading_document(path, "poses", FORMAT) as content:
        fragments = tuple(_placement(entry, path.resolve().parent) for entry in content["fragments"])
        ids = [fragment.id for fragment in fragments]
        known = set(ids)
        if not fragments or len(known) < len(fragments):
            raise ValueError("its ids are missing or repeated")
        if {fragment.group for fragment in fragments} - set(range(len(fragments))):
            raise ValueError("its groups are not numbered from 0")
        return SavedPoses(
            fragments,
            tuple(_join(entry, known) for entry in content["joins"]),
            content.get("unit"),
            content.get("kind", "pieces"),
            content.get("settings", {}),
            tuple(_candidate(entry, known) for entry in content.get("candidates", [])),
            constraints_from(content, ids),
            tuple(content.get("contradictions", [])),
        )


def relative_path(file: Path, folder: Path) -> str:
    """The way from `folder` to `file`, with forward slashes. It is absolute only across Windows drives."""
    file, folder = file.parent.resolve() / file.name, folder.resolve()
    return (Path(os.path.relpath(file, folder)) if file.drive == folder.drive else file).as_posix()


def _judged(join: Join | Candidate) -> dict[str, Any]:
    return {
        "between": list(join.between),
        "confidence": float(join.confidence),
        "evidence": {name: float(value) for name, value in join.evidence.items() if math.isfinite(value)},
    }


def _placement(entry: dict[str, Any], folder: Path) -> SavedPlacement:
    transform = rigid_motion(entry["transform"], f"the transform of {entry['id']}")
    file = None if entry["file"] is None else Path(os.path.normpath(folder / entry["file"]))
    return SavedPlacement(str(entry["id"]), file, entry.get("part"), entry.get("sha256"), entry["group"], transform)


def _between(entry: dict[str, Any], ids: set[str]) -> tuple[str, str]:
    first, second = map(str, entry["between"])
    if not {first, second} <= ids:
        raise ValueError(f"the join of {first} and {second} names a fragment that is not listed")
    return first, second


def _evidence(entry: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in entry.get("evidence", {}).items()}


def _join(entry: dict[str, Any], ids: set[str]) -> Join:
    verified, pinned = entry.get("verified", True), entry.get("pinned", False)
    return Join(_between(entry, ids), float(entry["confidence"]), verified, _evidence(entry), pinned)


def _candidate(entry: dict[str, Any], ids: set[str]) -> Candidate:
    first, second = _between(entry, ids)
    pose = rigid_motion(entry["first_from_second"], f"the candidate pose of {first} and {second}")
    return Candidate((first, second), pose, float(entry["confidence"]), _evidence(entry))
