"""A person's decisions about joins, and their file, format 1. Users keep these files: every release must read them."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from remend.geometry.poses import inverse, nearest_rotation, rigid
from remend.io.output import StrPath
from remend.results.documents import reading_document, rigid_motion

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Pin:
    """A join that must be kept.

    Attributes:
        first: The index of one piece.
        second: The index of the other.
        first_from_second: The rigid 4×4 pose from the second file's own coordinates into the first file's.
        rough: Whether the pose is only approximate, as from three clicked points, and should be snapped into place.
    """

    first: int
    second: int
    first_from_second: np.ndarray
    rough: bool = False


@dataclass(frozen=True, eq=False)
class Constraints:
    """The joins that must be kept, and the pairs of pieces, as (lower index, higher index), that must not be joined."""

    pins: tuple[Pin, ...] = ()
    forbidden: frozenset[tuple[int, int]] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.pins or self.forbidden)

    def forbids(self, first: int, second: int) -> bool:
        return _pair(first, second) in self.forbidden


def read_constraints(path: StrPath, ids: Sequence[str]) -> Constraints:
    """Read the decisions that the report saved, or that were written by hand, for the pieces called `ids`.

    Raises:
        InputError: The file is damaged, names an unknown piece, or decides one pair in two ways.
    """
    with reading_document(Path(path), "constraints", FORMAT) as content:
        _check_fields(content, ("format", "pins", "forbidden"))
        return constraints_from(content, ids)


def constraints_from(content: Mapping[str, Any], ids: Sequence[str]) -> Constraints:
    """The constraints in a file's fields "pins" and "forbidden". Raises ValueError or KeyError if they are unsound."""
    # macOS and some editors spell an accent as a letter of its own.
    indices = {_composed(name): index for index, name in enumerate(ids)} | {name: k for k, name in enumerate(ids)}
    forbidden = frozenset(_pair(*_pieces(entry, indices)) for entry in _entries(content, "forbidden"))
    pins: dict[tuple[int, int], Pin] = {}
    for entry in _entries(content, "pins"):
        pin = _pin(entry, indices, ids)
        pair, names = _pair(pin.first, pin.second), f"{ids[pin.first]} and {ids[pin.second]}"
        if pair in forbidden:
            raise ValueError(f"{names} are both pinned and forbidden; remove one of the two entries")
        if not _agree(pins.setdefault(pair, pin), pin):
            raise ValueError(f"{names} are pinned twice, in different poses; remove one of the two entries")
    return Constraints(tuple(pins.values()), forbidden)


def constraints_content(constraints: Constraints, ids: Sequence[str]) -> dict[str, Any]:
    """The fields "pins" and "forbidden", as JSON values."""
    return {
        "pins": [
            {
                "between": [ids[pin.first], ids[pin.second]],
                "rough": bool(pin.rough),
                "first_from_second": pin.first_from_second.tolist(),
            }
            for pin in constraints.pins
        ],
        "forbidden": [[ids[first], ids[second]] for first, second in sorted(constraints.forbidden)],
    }


def _pair(first: int, second: int) -> tuple[int, int]:
    return min(first, second), max(first, second)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _check_fields(entry: Mapping[str, Any], known: Collection[str]) -> None:
    """A misspelt field would silently drop a decision."""
    for name in entry:
        if name not in (*known, "note"):
            raise ValueError(f"it has the field {name!r}, where only {', '.join(known)} and note are known")


def _entries(content: Mapping[str, Any], field: str) -> list[Any]:
    entries = content.get(field) or []
    if not isinstance(entries, list):
        raise ValueError(f"its field {field!r} is not a list")
    return entries


def _pieces(entry: Any, indices: Mapping[str, int]) -> tuple[int, int]:
    """The indices of the two pieces in `["a", "b"]` or `{"between": ["a", "b"]}`."""
    names = entry["between"] if isinstance(entry, dict) else entry
    if not isinstance(names, list) or len(names) != 2:
        raise ValueError(f'it has {str(names)[:60]} where a pair such as ["a", "b"] is needed')
    first, second = (_index(str(name), indices) for name in names)
    if first == second:
        raise ValueError(f"it pairs {names[0]} with itself")
    return first, second


def _index(name: str, indices: Mapping[str, int]) -> int:
    index = indices.get(name, indices.get(_composed(name)))
    if index is None:
        hint = "".join(f" (is {close!r} meant?)" for close in get_close_matches(name, list(indices), 1))
        raise ValueError(f"it names the piece {name!r}, which is not among the inputs{hint}")
    return index


def _pin(entry: Any, indices: Mapping[str, int], ids: Sequence[str]) -> Pin:
    first, second = _pieces(entry, indices)
    what = f"the pin of {ids[first]} and {ids[second]}"
    if not isinstance(entry, dict) or "first_from_second" not in entry:
        raise ValueError(f"{what} lacks its pose, first_from_second")
    _check_fields(entry, ("between", "rough", "first_from_second"))
    if entry.get("rough") not in (True, False, None):
        raise ValueError(f"{what} needs true or false, without quotes, for rough")
    pose = rigid_motion(entry["first_from_second"], f"the pose in {what}")
    rotation = nearest_rotation(pose[:3, :3])  # undoes rounding, which would build up along a chain of pins
    return Pin(first, second, rigid(rotation, pose[:3, 3]), bool(entry.get("rough")))


def _agree(one: Pin, other: Pin) -> bool:
    pose = other.first_from_second if one.first == other.first else inverse(other.first_from_second)
    return np.allclose(one.first_from_second, pose)
