"""The joins as a CSV file that is safe to open in a spreadsheet."""

import csv
import math
from io import StringIO

from remend.results.exports.job import Job

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write(job: Job) -> None:
    joins = job.poses.joins
    group_of = {fragment.id: fragment.group for fragment in job.poses.fragments}
    measures = list(dict.fromkeys(name for join in joins for name in join.evidence))
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(["group", "first", "second", "confidence", "verified", "pinned", *map(_inert, measures), "unit"])
    for join in joins:
        values = (float(join.evidence.get(name, math.nan)) for name in measures)
        verdict = [float(join.confidence), bool(join.verified), bool(join.pinned)]
        cells = [value if math.isfinite(value) else "" for value in values]
        unit = _inert(job.poses.unit or "")
        writer.writerow([group_of[join.between[0]], *map(_inert, join.between), *verdict, *cells, unit])
    job.write("joins.csv", text.getvalue(), "utf-8-sig")  # without the mark, Excel garbles accents


def _inert(text: str) -> str:
    """With an apostrophe wherever a spreadsheet could take what follows for a formula."""
    parts = text.split(";")  # in many countries, a spreadsheet starts a new cell at each semicolon
    return ";".join("'" + part if part.lstrip(' \t\r\n"').startswith(_FORMULA_STARTS) else part for part in parts)
