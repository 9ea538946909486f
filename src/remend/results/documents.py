"""What the JSON files that users keep have in common: their layout, their version, their poses and their errors."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from remend.errors import InputError

_RIGID_SLACK = 2e-3  # allows a rotation that was typed or rounded to three decimals
_LARGEST_FILE = 256_000_000  # bytes: many times the poses of the most pieces that remend takes


def document_text(content: Mapping[str, Any]) -> str:
    """JSON with a line for each field, and for each item of a field that is a list."""

    def line(item: Any) -> str:
        return json.dumps(item, allow_nan=False, default=str)

    def lines(value: Any) -> str:
        return "[\n  " + ",\n  ".join(map(line, value)) + "\n ]" if isinstance(value, list) and value else line(value)

    return "{\n" + ",\n".join(f' "{key}": {lines(value)}' for key, value in content.items()) + "\n}\n"


@contextmanager
def reading_document(path: Path, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """Yields the content of a file in format `version`. Any fault in it becomes one sentence that names the file."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError(f"it is larger than the limit of {_LARGEST_FILE // 10**6} MB")
        content = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        if not isinstance(content, dict):
            raise ValueError("it is not a JSON object")
        if str(content["format"]) not in (str(version), str(float(version))):
            raise ValueError(f"it is in format {content['format']}, and this version reads format {version}")
        yield content
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except KeyError as error:
        raise InputError(f"{path} is not a usable {kind} file: it lacks the field {error}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not a usable {kind} file: save it as UTF-8 text.") from error
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path} is not a usable {kind} file: its JSON breaks at {place} ({error.msg}).") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not a usable {kind} file: {error}.") from error


def rigid_motion(rows: Any, what: str) -> np.ndarray:
    """`rows` as a 4×4 pose. Raises ValueError, naming `what`, if they scale, shear or mirror."""
    try:
        matrix = np.array(rows, float)
    except ValueError, TypeError, OverflowError:
        matrix = np.empty(0)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
        raise ValueError(f"{what} is not four rows of four numbers")
    rotation = matrix[:3, :3]
    is_rotation = np.allclose(rotation @ rotation.T, np.eye(3), atol=_RIGID_SLACK) and np.linalg.det(rotation) > 0
    if not (is_rotation and np.allclose(matrix[3], [0, 0, 0, 1])):
        raise ValueError(f"{what} is not a rigid motion: it must only turn and shift, and end in the row 0 0 0 1")
    matrix[3] = 0, 0, 0, 1
    return matrix


def _without_repeats(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep only the last of two fields of one name, which would lose a list that was pasted in."""
    content: dict[str, Any] = {}
    for name, value in fields:
        if content.setdefault(name, value) != value:
            raise ValueError(f"it has the field {name!r} twice")
    return content
