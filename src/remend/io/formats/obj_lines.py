"""The lines of an OBJ file as arrays, converted by numpy a block at a time.

trimesh's reader peaks at over ten times the file's size, which is gigabytes for one ordinary textured scan.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import StringIO

import numpy as np

from remend.io.checks import Fault, check_count
from remend.io.meshes import triangles

ABSENT = -1
type Section = tuple[str | None, str | None, str | None]  # object, group, material

_WIDTHS = {"v": 6, "vt": 2, "vn": 3}  # in the order that a corner refers to them; a point may have a colour
_FEWEST_NUMBERS = {"v": 3, "vt": 1, "vn": 3}
_SECTION_WORDS = ("o", "g", "usemtl")
_BLOCK = 50_000  # lines
_OUT_OF_RANGE = "has faces that refer to points which it does not hold"


class ObjLines:
    """What a file's lines declare.

    Attributes:
        counts: How many rows each of the lists "v", "vt" and "vn" has.
        libraries: The names of its .mtl files.
        ends_a_line: Whether the file ends in a line break, as nearly all whole files do.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self.counts = dict.fromkeys(_WIDTHS, 0)
        self.libraries: list[str] = []
        self._rows: dict[str, list[np.ndarray]] = {kind: [] for kind in _WIDTHS}
        self._corners: dict[Section, list[np.ndarray]] = defaultdict(list)
        self._waiting_rows: dict[str, list[str]] = {kind: [] for kind in _WIDTHS}
        self._waiting_faces: dict[tuple[int, int], list[str]] = defaultdict(list)  # by corners and slashes
        self._section: Section = None, None, None
        self.ends_a_line = self._read(lines).endswith("\n")

    def rows(self, kind: str) -> np.ndarray:
        """Hand over a list. Numbers that a row lacks are NaN."""
        return np.concatenate([np.empty((0, _WIDTHS[kind])), *self._rows.pop(kind)])

    def sections(self) -> Iterator[tuple[Section, np.ndarray]]:
        """Hand over each section's triangles, as (m, 3, 3): each corner's row in each of the lists, or ABSENT."""
        for section in list(self._corners):
            corners = np.concatenate(self._corners.pop(section))
            if corners[..., 0].max() >= self.counts["v"]:
                raise Fault(_OUT_OF_RANGE)
            yield section, corners

    def _read(self, lines: Iterable[str]) -> str:
        """Returns the last line."""
        widths, line = dict.fromkeys(_WIDTHS, 0), "\n"
        for line in _continued(lines):
            kind, *values = line.partition("#")[0].split() or [""]
            if kind == "f":
                text = " ".join(map(self._absolute, values) if "-" in line else values)
                waiting = self._waiting_faces[len(values), text.count("/")]
                waiting.append(text)
                if len(waiting) == _BLOCK:
                    self._convert_faces()
            elif kind in widths:
                if len(values) != widths[kind] or len(self._waiting_rows[kind]) == _BLOCK:
                    self._convert_rows(kind)
                    widths[kind] = len(values)
                    if len(values) < _FEWEST_NUMBERS[kind]:
                        raise Fault(f"is cut off or damaged at its line {line.strip()[:40]!r}")
                self._waiting_rows[kind].append(" ".join(values).replace(",", "."))
                self.counts[kind] += 1
            elif kind in _SECTION_WORDS:
                self._convert_faces()
                name = line.strip()[len(kind) :].strip() or None
                a, b, c = (
                    name if word == kind else old for word, old in zip(_SECTION_WORDS, self._section, strict=True)
                )
                self._section = a, b, c
            elif kind == "mtllib":
                self.libraries.append(line.strip()[len(kind) :].strip())
        _check_finished(line)
        self._convert_faces()
        for kind in _WIDTHS:
            self._convert_rows(kind)
        return line

    def _absolute(self, corner: str) -> str:
        """A negative index counts back from the rows so far, not from the end of the file."""
        indices = corner.split("/")
        for place, (index, count) in enumerate(zip(indices, self.counts.values(), strict=False)):
            if index.startswith("-"):
                if -int(index) > count:
                    raise Fault(_OUT_OF_RANGE)
                indices[place] = str(count + 1 + int(index))
        return "/".join(indices)

    def _convert_rows(self, kind: str) -> None:
        if waiting := self._waiting_rows[kind]:
            check_count(self.counts[kind])
            numbers = np.loadtxt(waiting, ndmin=2)[:, : _WIDTHS[kind]]
            self._rows[kind].append(np.full((len(numbers), _WIDTHS[kind]), np.nan))
            self._rows[kind][-1][:, : numbers.shape[1]] = numbers
            waiting.clear()

    def _convert_faces(self) -> None:
        for (sides, _), waiting in self._waiting_faces.items():
            if sides >= 3:
                text = "\n".join(waiting).replace("//", "/0/").replace("/", " ")
                given = np.loadtxt(StringIO(text), np.int32, ndmin=2).reshape(len(waiting), sides, -1)
                if not given[..., 0].all():
                    raise Fault("has faces that count their points from 0, but OBJ counts from 1")
                corners = np.full((len(waiting), sides, len(_WIDTHS)), ABSENT, np.int32)
                corners[..., : given.shape[2]] = given - 1
                self._corners[self._section].append(triangles(corners))
        self._waiting_faces.clear()


def _continued(lines: Iterable[str]) -> Iterator[str]:
    """A backslash at the end of a line continues it. A comment may end in a Windows path, and does not."""
    start = ""
    for line in lines:
        if line.endswith("\\\n") and "#" not in line:
            start += line[:-2] + " "
        else:
            yield start + line
            start = ""
    if start:
        yield start


def _check_finished(last_line: str) -> None:
    """OBJ has no counts, so a cut shows only as an unfinished last line."""
    kind, *corners = last_line.partition("#")[0].split() or [""]
    is_whole = len(corners) >= 3 and len({corner.rstrip("/").count("/") for corner in corners}) == 1
    if kind == "f" and not last_line.endswith("\n") and not is_whole:
        raise Fault("is cut off in its last line")
