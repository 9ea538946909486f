"""How a text table is laid out, as judged from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from remend.io.checks import Fault
from remend.io.columns import COORDINATES, roles

_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|//|%)")  # but #DIV/0! is a spreadsheet's error, in a row of data
_DELIMITERS = (";", "\t", ",", "|", None)  # None is any run of spaces; the first wins a tie
_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.IGNORECASE | re.ASCII)
_WHOLE = re.compile(r"[-+]?\d+")
_DECORATED = re.compile(r"\W*\d[\d\s.,']*[.,]\d+\W*(?:[mc]?m|in|ft)?")  # such as 1,071.3 or (2.5) or 3.2 mm
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_UNIT = re.compile(r" ?[(\[][^()\[\]]*[)\]]|(?<=\w)[_/](?:mm|cm|m|ft)\b")
_OBJ_WORDS = {"v", "vn", "vt", "f"}
_ADD_HEADER = "add a header row that names the columns x, y and z"


class NotPoints(Fault):
    """Text that is readable, but no table of points."""


@dataclass(frozen=True)
class Layout:
    """What is needed to read the rest of a table.

    Attributes:
        delimiter: What separates cells, or None for any run of spaces.
        first_row: The index of the first line of data.
        numeric: For each column, whether it holds numbers.
        names: The columns' names, if a header gives x, y and z.
        header: That header's line.
        decimal_comma: Whether a comma is the decimal mark.
    """

    delimiter: str | None
    first_row: int
    numeric: list[bool]
    names: list[str] | None
    header: str | None
    decimal_comma: bool


def layout_of(lines: list[str]) -> Layout:
    """Raises Fault, with the cause, where the lines could be read in more than one way."""
    if any("\0" in line for line in lines):
        raise NotPoints("is not UTF-8 text: it is binary, or was saved as UTF-16; save it as UTF-8")
    body = ["" if is_comment(line) else line for line in lines]
    readings = {mark: _rows(body, mark) for mark in _DELIMITERS}
    delimiter = max(readings, key=lambda mark: sum(map(_number_count, readings[mark].values())))
    rows = readings[delimiter]
    if not rows:
        raise NotPoints("holds no rows of at least three numbers")
    if {row[0] for row in rows.values()} <= _OBJ_WORDS:
        raise Fault("is an OBJ file, despite its extension; rename it")
    numeric = [_holds_numbers(column) for column in zip(*rows.values(), strict=True)]
    first_row = next((i for i, line in enumerate(body) if _is_data(cells(line, delimiter), numeric)), min(rows))
    titles, first = first_row, cells(body[first_row], delimiter)
    if delimiter and _numbers_the_columns(first, rows.get(first_row + 1, [])):
        first_row, numeric[0] = first_row + 1, numeric[0] and first[0] != ""
    sample = [row for index, row in rows.items() if index >= first_row]
    if sum(numeric) < 3 or not sample:
        raise NotPoints("holds no three columns of numbers")

    names, header = _header(lines[:titles], delimiter, sample[0], numeric)
    columns = [column for column, is_numeric in zip(zip(*sample, strict=True), numeric, strict=True) if is_numeric]
    if names is None:
        _check_passed_over(sample, numeric)
        _check_unnamed(columns, delimiter)
        coordinates = columns[:3]
    else:
        coordinates = [tuple(row[names.index(roles(names)[axis])] for row in sample) for axis in COORDINATES]
    _check_decimal_mark([cell for column in coordinates for cell in column])
    decimal_comma = any("," in cell for column in columns for cell in column)
    return Layout(delimiter, first_row, numeric, names, header, decimal_comma)


def cells(line: str, delimiter: str | None) -> list[str]:
    row = next(csv.reader([line if delimiter else " ".join(line.split())], delimiter=delimiter or " "), [])
    return [cell.strip() for cell in row]


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _rows(lines: list[str], delimiter: str | None) -> dict[int, list[str]]:
    """The lines that have three numbers or more and the commonest width, by index."""
    rows = {index: row for index, line in enumerate(lines) if _number_count(row := cells(line, delimiter))}
    widths = Counter(map(len, rows.values()))
    return {index: row for index, row in rows.items() if len(row) == max(widths, key=widths.__getitem__)}


def _number_count(row: list[str]) -> int:
    """How many cells are numbers, or 0 if they are too few for a point."""
    count = sum(map(is_number, row))
    return count if count >= 3 else 0


def _holds_numbers(column: tuple[str, ...]) -> bool:
    """A stray word among numbers is an error to report, not a reason to pass over the column."""
    return 2 * sum(map(is_number, column)) > sum(map(bool, column))


def _is_data(row: list[str], numeric: list[bool]) -> bool:
    """Whether a line is data, sound or damaged, and not a title, a header or a count."""
    filled = [cell for cell in row if cell]
    if len(filled) > 1 and all(map(is_number, filled)):
        return True
    found = sum(is_number(cell) for cell, wanted in zip(row, numeric, strict=False) if wanted)
    return len(row) == len(numeric) and 2 * found > sum(numeric)


def _numbers_the_columns(row: list[str], next_row: list[str]) -> bool:
    """Whether a row is the header "0,1,2" that pandas writes, with an empty cell above its column of row numbers."""
    names = row[1:] if row[0] == "" else row
    is_measured = any(is_number(cell) and not _WHOLE.fullmatch(cell) for cell in next_row)
    return is_measured and names == [str(index) for index in range(len(names))]


def _header(
    lines: list[str], delimiter: str | None, row: list[str], numeric: list[bool]
) -> tuple[list[str] | None, str | None]:
    """(names, line) of the last of `lines` that names x, y and z."""
    width = max(index + 1 for index, cell in enumerate(row) if cell or numeric[index])
    other_names = None
    for line in reversed(lines):
        text = _UNIT.sub("", line.strip(" \n").lstrip("#/% "))
        for mark in (delimiter, *_DELIMITERS):
            names = cells(text, mark)
            named = roles(names)
            fits = width <= len(names) and not any(names[len(numeric) :])
            if not all(axis in named for axis in COORDINATES):
                if mark == delimiter and fits and all(names[:width]) and not is_comment(line):
                    other_names = other_names or names
            elif fits:
                return _checked_names([*names, *[""] * len(numeric)][: len(numeric)], numeric), line
            elif not is_comment(line) or min(names.index(named[axis]) for axis in COORDINATES) == 0:
                hint = " (if its decimal mark is a comma, separate the columns by semicolons)" * (delimiter == ",")
                raise Fault(f"names {len(names)} columns in its header, but its rows have {width}{hint}")
    if other_names and any(re.match(r"(?i)lat(itude)?$|lon(g|gitude)?$", name) for name in other_names):
        raise NotPoints("gives latitude and longitude; project them to x, y and z in one unit of length")
    if other_names and (delimiter or width > 3):
        raise NotPoints(f"has the columns {', '.join(other_names[:8])}; name the coordinates x, y and z")
    return None, None


def _checked_names(names: list[str], numeric: list[bool]) -> list[str]:
    named = roles(names)
    for axis in COORDINATES:
        if not numeric[names.index(named[axis])]:
            raise Fault(f"has something other than plain numbers, such as -1234.5, in its column {named[axis]}")
        if [name.lower() for name in names].count(named[axis].lower()) > 1:
            raise Fault(f"has more than one column called {named[axis]}")
    return [name if name and name not in names[:index] else f"column_{index + 1}" for index, name in enumerate(names)]


def _check_passed_over(sample: list[list[str]], numeric: list[bool]) -> None:
    """A coordinate written in an odd way must not be taken for a label, with the next column in its place."""
    third = [index for index, is_numeric in enumerate(numeric) if is_numeric][2]
    for row in sample:
        for cell, is_numeric in zip(row[:third], numeric, strict=False):
            if not is_numeric and _DECORATED.fullmatch(cell):
                raise Fault(f"has {cell!r}, which may be a label or a coordinate; use plain numbers, or {_ADD_HEADER}")


def _check_unnamed(columns: list[tuple[str, ...]], delimiter: str | None) -> None:
    """Without names, the first three columns of numbers are the coordinates, unless there is a sign against it."""
    whole = [all(_WHOLE.fullmatch(cell) for cell in column if cell) for column in columns]
    if delimiter == "," and len(columns) >= 6 and all(whole):
        raise Fault(f"may use commas both between columns and as the decimal mark; use semicolons, or {_ADD_HEADER}")
    if len(columns) > 3 and whole[0] and len(set(columns[0])) > 1:
        counts_up = len(columns[0]) > 2 and {
            int(b) - int(a) for a, b in zip(columns[0], columns[0][1:], strict=False)
        } == {1}
        if counts_up or not (whole[1] or whole[2]):
            raise Fault(f"has a first column that may be point numbers or x; {_ADD_HEADER}")


def _check_decimal_mark(coordinates: list[str]) -> None:
    with_comma = [cell for cell in coordinates if "," in cell]
    if not with_comma:
        return
    has_point = any("." in cell for cell in coordinates)
    has_whole = any(_WHOLE.fullmatch(cell) for cell in coordinates)
    if has_point or (has_whole and all(_THOUSANDS.fullmatch(cell) for cell in with_comma)):
        raise Fault(f"has {with_comma[0]}, where the comma may mark decimals or thousands; save it with plain numbers")
