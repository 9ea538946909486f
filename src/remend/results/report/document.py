"""The page's markup, style, scripts and data, as one file."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

from remend.results import constraints
from remend.results.arrangement import Arrangement
from remend.results.report.content import page_content
from remend.results.samples import Samples


def report_html(arrangement: Arrangement, poses: Mapping[str, Any], samples: Sequence[Samples]) -> str:
    """The report on an arrangement, given the content of its poses.json and the samples of its shapes."""
    page = files(__package__) / "page"
    # An import map lets the scripts stay separate modules, with no bundler and nothing to fetch.
    modules = {
        script.name.removesuffix(".js"): "data:text/javascript;base64," + b64encode(script.read_bytes()).decode()
        for script in sorted(page.iterdir(), key=str)
        if script.name.endswith(".js")
    }
    data = {"poses": poses, "constraintsFormat": constraints.FORMAT, **page_content(arrangement, samples)}
    return Template((page / "page.html").read_text(encoding="utf-8")).substitute(
        style=(page / "page.css").read_text(encoding="utf-8"),
        modules=_inert({"imports": modules}),
        data=_inert(data),
    )


def _inert(value: Any) -> str:
    """JSON for a script element. Without any "<", no name in it can end the element or open a comment."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False, default=str).replace("<", "\\u003c")
