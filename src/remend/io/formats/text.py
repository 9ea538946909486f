"""Text tables (XYZ, PTS, ASC, TXT, CSV), through numpy."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from remend.geometry.shape import Shape
from remend.io.checks import Fault, check_count
from remend.io.columns import COLORS, COORDINATES, from_named, from_unnamed, to_columns
from remend.io.formats.text_layout import Layout, NotPoints, cells, is_comment, is_number, layout_of

_SAMPLE_LINES = 200  # that the layout is judged from
_SAMPLE_LENGTH = 1 << 16  # characters
_FEWEST_ROWS = 20  # for a text file in a folder to count as a scan
_BLOCK = 50_000  # rows written at a time
_BLANKS = " \t\n,;|\x1a"
_MINUS = "\N{MINUS SIGN}"  # which Nordic spreadsheets write
_COUNT_LENGTH = 10  # digits


def read(path: Path) -> list[Shape]:
    sample = _sample(path)
    layout = layout_of(sample)
    numeric = [index for index, is_numeric in enumerate(layout.numeric) if is_numeric]
    dtype = [(str(index), "f8" if is_numeric else "U1") for index, is_numeric in enumerate(layout.numeric)]
    # numpy's own, faster conversion knows neither decimal commas nor empty cells.
    is_plain = layout.delimiter is None and not layout.decimal_comma
    converters: Any = None if is_plain else dict.fromkeys(numeric, _with_comma if layout.decimal_comma else _with_point)
    with _open(path) as file:
        rows = _Rows(file, layout)
        try:
            table = np.loadtxt(rows, dtype, None, layout.delimiter, converters, quotechar='"', ndmin=1)
        except ValueError as error:
            raise Fault(f"has a bad line {rows.number:,}: {_objection(rows.line, layout)}") from error
    if rows.promised is not None:
        check_count(rows.promised, len(table))
        if rows.promised < len(table):
            raise Fault(f"holds {len(table):,} points, but its count line says {rows.promised:,}")
    check_count(len(table))
    if _ends_in_a_cut_number(rows.line, sample[layout.first_row : -1], layout):
        raise Fault("is cut off in its last number")

    columns = [table[str(index)] for index in numeric]
    if layout.names is None:
        return [from_unnamed(columns)]
    named = {layout.names[index]: column for index, column in zip(numeric, columns, strict=True)}
    return [from_named(named)]


def holds_points(path: Path) -> bool:
    """Whether a text file is meant as a scan, sound or not, rather than as notes or a list of finds."""
    sample = _sample(path)
    try:
        layout_of(sample)
    except NotPoints:
        return False
    except Fault, csv.Error:
        pass
    return sum(len(re.findall(r"\d+", line)) >= 3 for line in sample) >= max(_FEWEST_ROWS, len(sample) // 3)


def write(shape: Shape, path: Path) -> None:
    """CSV and TXT get a header row. XYZ and ASC get a commented one if they hold more than points; PTS a count."""
    columns, suffix = to_columns(shape), path.suffix.lower()
    delimiter = "," if suffix == ".csv" else " "
    header = delimiter.join(columns) + "\n"
    if suffix == ".pts":
        header, columns = f"{len(shape.points)}\n", _pts_columns(columns)
    elif suffix in (".xyz", ".asc"):
        header = "//" + header if len(columns) > 3 else ""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(header)
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        for start in range(0, len(shape.points), _BLOCK):
            writer.writerows(
                zip(*(column[start : start + _BLOCK].tolist() for column in columns.values()), strict=True)
            )


class _Rows:
    """The lines of data. It knows the line last given out, and adds up the count lines, as PTS has for each scan."""

    def __init__(self, file: IO[str], layout: Layout) -> None:
        self.file, self.layout = file, layout
        self.number, self.line = 0, ""
        self.promised: int | None = None

    def __iter__(self) -> Iterator[str]:
        first_row, header = self.layout.first_row, self.layout.header
        for number, line in enumerate(self.file, 1):
            bare = line.strip(_BLANKS)
            if len(bare) <= _COUNT_LENGTH and bare.isdecimal():
                self.promised = (self.promised or 0) + int(bare)
            elif bare and number > first_row and (bare[0].isdigit() or not is_comment(bare)) and line != header:
                self.number, self.line = number, line.replace(_MINUS, "-")
                yield self.line if self.layout.delimiter else self.line.rstrip()  # numpy trips on spaces after a quote


def _open(path: Path) -> IO[str]:
    return path.open(encoding="utf-8-sig", errors="replace")


def _sample(path: Path) -> list[str]:
    with _open(path) as file:
        text = file.read(_SAMPLE_LENGTH).replace(_MINUS, "-")
    lines = re.findall(r".*\n|.+", text)
    return (lines[:-1] or lines if len(text) == _SAMPLE_LENGTH else lines)[:_SAMPLE_LINES]


def _with_point(cell: str) -> float:
    return float(cell.strip() or "nan")


def _with_comma(cell: str) -> float:
    return float(cell.strip().replace(",", ".") or "nan")


def _objection(line: str, layout: Layout) -> str:
    row = cells(line[:_SAMPLE_LENGTH], layout.delimiter)
    if len(row) != len(layout.numeric):
        return f"it has {len(row)} values where the others have {len(layout.numeric)}, so the file may be cut off"
    for cell, is_numeric in zip(row, layout.numeric, strict=True):
        if is_numeric and cell and (not is_number(cell) or ("," in cell and not layout.decimal_comma)):
            return f"{cell[:30]!r} is not a number like those above it"
    return "it is not like the lines above it"


def _ends_in_a_cut_number(last_line: str, sample: list[str], layout: Layout) -> bool:
    """An unfinished line whose last number has fewer decimals than that column always has."""

    def decimals(line: str) -> int:
        found = re.search(r"[.,](\d+)$", (cells(line, layout.delimiter) or [""])[-1])
        return len(found[1]) if found else 0

    if last_line.endswith("\n") or not layout.numeric[-1]:
        return False
    usual = {decimals(line) for line in sample if line.strip(_BLANKS)}
    return len(sample) >= _FEWEST_ROWS and len(usual) == 1 and decimals(last_line) < usual.pop()


def _pts_columns(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """PTS has fixed columns: x y z, intensity, red green blue."""
    kept = {name: columns[name] for name in COORDINATES}
    intensity = columns.get("intensity", columns.get("column_4"))
    if intensity is not None or COLORS[0] in columns:
        kept["intensity"] = np.zeros(len(kept["x"]), int) if intensity is None else intensity
    return kept | {name: columns[name] for name in COLORS if name in columns}
