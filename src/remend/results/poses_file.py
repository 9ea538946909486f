"""poses.json, format 1. Users keep these files: fields may be added, but none may change its meaning."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from remend import __version__
from remend.errors import InputError
from remend.io import load, load_all
from remend.io.folders import POSES_FILE
from remend.io.output import StrPath, digest
from remend.results.arrangement import Arrangement, Join, Kind, Placement

FORMAT = 1
_RIGID_SLACK = 1e-4  # allows matrices that were typed or rounded by another program


@dataclass(frozen=True, eq=False)
class SavedPlacement:
    """An entry of poses.json. `file` is absolute, or None for an input that was in memory."""

    id: str
    file: Path | None
    part: str | None
    sha256: str | None
    group: int
    transform: np.ndarray


@dataclass(frozen=True, eq=False)
class SavedPoses:
    """The content of poses.json, without the scans."""

    fragments: tuple[SavedPlacement, ...]
    joins: tuple[Join, ...]
    unit: str | None
    kind: Kind
    settings: Mapping[str, Any]

    def load(self) -> Arrangement:
        """Read the scans again. Raises InputError if one is missing or has changed."""
        parts_of = cache(lambda file: {shape.part: shape for shape in load_all(file)})
        digest_of = cache(digest)
        placements = []
        for entry in self.fragments:
            if entry.file is None:
                raise InputError(f"{entry.id} was given in memory, so there is no file to read it from.")
            shape = load(entry.file) if entry.part is None else parts_of(entry.file).get(entry.part)
            if shape is None or entry.sha256 not in (None, digest_of(entry.file)):
                raise InputError(f"{entry.file} has changed since its pose was saved.")
            placements.append(Placement(entry.id, replace(shape, name=entry.id), entry.group, entry.transform))
        return Arrangement(tuple(placements), self.joins, self.unit, self.kind, self.settings)


def poses_text(arrangement: Arrangement, folder: Path) -> str:
    """The content of a poses.json that will lie in `folder`: one line for each fragment and join."""
    digest_of = cache(lambda file: digest(file) if file and file.is_file() else None)
    content = {
        "format": FORMAT,
        "version": __version__,
        "kind": arrangement.kind,
        "unit": arrangement.unit,
        "settings": dict(arrangement.settings),
        "fragments": [
            {
                "id": fragment.id,
                "file": fragment.shape.file and _relative(fragment.shape.file, folder),
                "part": fragment.shape.part,
                "sha256": digest_of(fragment.shape.file),
                "group": int(fragment.group),
                "transform": fragment.transform.tolist(),
            }
            for fragment in arrangement.fragments
        ],
        "joins": [
            {
                "between": list(join.between),
                "confidence": float(join.confidence),
                "verified": bool(join.verified),
                "evidence": {name: float(value) for name, value in join.evidence.items() if math.isfinite(value)},
            }
            for join in arrangement.joins
        ],
        "notices": arrangement.notices,
    }
    return "{\n" + ",\n".join(f' "{key}": {_lines(value)}' for key, value in content.items()) + "\n}\n"


def read_poses(path: StrPath) -> SavedPoses:
    """Read a poses.json, or the one in a folder. Raises InputError if it is not one."""
    path = Path(path, POSES_FILE) if Path(path).is_dir() else Path(path)
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise ValueError(f"it is in format {content['format']}, and this version reads format {FORMAT}")
        fragments = tuple(_placement(entry, path.resolve().parent) for entry in content["fragments"])
        ids = {fragment.id for fragment in fragments}
        if not fragments or len(ids) < len(fragments):
            raise ValueError("its ids are missing or repeated")
        if {fragment.group for fragment in fragments} - set(range(len(fragments))):
            raise ValueError("its groups are not numbered from 0")
        joins = tuple(_join(entry, ids) for entry in content["joins"])
        kind = content.get("kind", "pieces")
        return SavedPoses(fragments, joins, content.get("unit"), kind, content.get("settings", {}))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except KeyError as error:
        raise InputError(f"{path} is not a usable poses file: it lacks the field {error}.") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a usable poses file: {error}.") from error


def _lines(value: Any) -> str:
    def line(item: Any) -> str:
        return json.dumps(item, allow_nan=False, default=str)

    if isinstance(value, list) and value:
        return "[\n  " + ",\n  ".join(map(line, value)) + "\n ]"
    return line(value)


def _relative(file: Path, folder: Path) -> str:
    file, folder = file.parent.resolve() / file.name, folder.resolve()
    return (Path(os.path.relpath(file, folder)) if file.drive == folder.drive else file).as_posix()


def _placement(entry: dict[str, Any], folder: Path) -> SavedPlacement:
    transform = np.array(entry["transform"], float)
    if not _is_rigid(transform):
        raise ValueError(f"the transform of {entry['id']} is not a rigid motion")
    file = None if entry["file"] is None else Path(os.path.normpath(folder / entry["file"]))
    return SavedPlacement(entry["id"], file, entry.get("part"), entry.get("sha256"), entry["group"], transform)


def _is_rigid(matrix: np.ndarray) -> bool:
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or matrix[3].tolist() != [0, 0, 0, 1]:
        return False
    rotation = matrix[:3, :3]
    return np.allclose(rotation @ rotation.T, np.eye(3), atol=_RIGID_SLACK) and np.linalg.det(rotation) > 0


def _join(entry: dict[str, Any], ids: set[str]) -> Join:
    first, second = entry["between"]
    if not {first, second} <= ids:
        raise ValueError(f"the join of {first} and {second} names a fragment that is not listed")
    return Join((first, second), float(entry["confidence"]), entry.get("verified", True), entry.get("evidence", {}))
