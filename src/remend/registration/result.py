"""What `register` returns."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from remend.geometry.shape import Shape
from remend.io import check_folder, write, writing_folder
from remend.io.output import Inputs, StrPath

MATRIX_FILE, REPORT_FILE, PICTURE_FILE, MOVED_FILE = "transform.txt", "registration.json", "overlay.png", "moved.ply"
_RESULT = "registration"


@dataclass(frozen=True, eq=False)
class Registration:
    """The best pose found, and how far to trust it. Lengths are in the scans' unit.

    Attributes:
        transform: The rigid 4×4 target_from_source. It is only a guess unless `accepted`.
        confidence: The chance that the pose is right; 0 if the scans can slide.
        reason: Why it is not accepted, or None.
        overlap: The share of the source's surface that lies on the target's.
        residual: The root mean square gap between the two surfaces there; NaN if they do not meet.
        scale: The spacing of the keypoints, which other tools ask for as a voxel size.
    """

    transform: np.ndarray
    confidence: float
    reason: str | None
    overlap: float
    residual: float
    scale: float
    source: Shape = field(repr=False)
    target: Shape = field(repr=False)

    @property
    def accepted(self) -> bool:
        return self.reason is None

    def as_json(self) -> str:
        report: dict[str, Any] = {"accepted": self.accepted, "reason": self.reason}
        for name in ("confidence", "overlap", "residual", "scale"):
            report[name] = value if math.isfinite(value := getattr(self, name)) else None
        return json.dumps(report | {"transform": self.transform.tolist()})

    def matrix_text(self) -> str:
        """Four lines of four numbers, as CloudCompare and `numpy.loadtxt` read them."""
        return "".join(" ".join(f"{value:.17g}" for value in row) + "\n" for row in self.transform)

    def save(self, out: StrPath) -> list[Path]:
        """Write the report and the overlay to the folder `out` and, if accepted, the matrix and the moved source."""
        from remend.results.picture import render

        with writing_folder(out, _RESULT, inputs=[self.source, self.target]) as stage:
            (stage / REPORT_FILE).write_text(self.as_json() + "\n", encoding="utf-8")
            render([self.source, self.target], [self.transform, np.eye(4)]).save(stage / PICTURE_FILE)
            if self.accepted:
                (stage / MATRIX_FILE).write_text(self.matrix_text(), encoding="utf-8")
                write(self.source.moved(self.transform), stage / MOVED_FILE)
            return [Path(out) / path.name for path in sorted(stage.iterdir()) if path.is_file()]


def check_output(out: StrPath, *, inputs: Inputs = ()) -> None:
    """Raise InputError now if `Registration.save` would refuse the folder `out` later."""
    check_folder(out, _RESULT, [MATRIX_FILE, REPORT_FILE, PICTURE_FILE, MOVED_FILE], inputs=inputs)
