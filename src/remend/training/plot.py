"""Draws a run's loss."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_SIZE, _MARGIN = (720, 420), 60  # pixels
_TICKS = 5


def plot_losses(log: Path, picture: Path) -> None:
    """From a CSV file whose columns begin with the step and the loss."""
    rows = np.loadtxt(log, delimiter=",", skiprows=1, usecols=(0, 1), ndmin=2)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows):
        return
    low, high = np.array([0, rows[:, 1].min()]), rows.max(axis=0)
    left, top, right, bottom = _MARGIN, _MARGIN / 2, _SIZE[0] - _MARGIN / 2, _SIZE[1] - _MARGIN
    image = Image.new("RGB", _SIZE, "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(13)
    for share in np.linspace(0, 1, _TICKS):
        (step, loss), x, y = low + share * (high - low), left + share * (right - left), bottom + share * (top - bottom)
        pen.line([(left, y), (right, y)], "gainsboro")
        pen.text((left - 6, y), f"{loss:.3g}", "black", font, anchor="rm")
        pen.text((x, bottom + 8), f"{step:,.0f}", "black", font, anchor="ma")
    pen.text(((left + right) / 2, bottom + 30), "Loss by step", "black", font, anchor="ma")
    shares = (rows - low) / np.maximum(high - low, 1e-12)
    pen.line(([left, bottom] + shares * [right - left, top - bottom]).ravel().tolist(), "steelblue", 2)
    image.save(picture)
