"""`describe`: keypoints, descriptors and their quality."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from remend.descriptors.cloud import clouds_of, usable_scale
from remend.descriptors.describer import Described, Describer, Model
from remend.descriptors.surface import surface_of
from remend.errors import InputError
from remend.geometry.poses import inverse, moved
from remend.geometry.shape import Shape
from remend.io import Source, load, writing_file
from remend.io.output import StrPath
from remend.jobs.threads import serial_blas

Coloring = Literal["descriptor", "quality"]

# A fixed projection, so that one descriptor has one colour in every scan.
_TO_COLOR = np.linalg.qr(np.cos(np.outer(np.arange(1, 33) ** 2, (1.0, 2.0, 3.0))))[0]
_COLOR_GAIN = 3.0  # a projected unit vector has a spread of 1/√32
_QUALITY_COLORS = np.array([(40, 20, 90), (35, 145, 140), (250, 230, 40)])  # worst to best


@dataclass(frozen=True, eq=False)
class Features:
    """The descriptors of one scan. Those of two scans can be compared only if they have the same `scale`.

    Attributes:
        keypoints: (k, 3) float64, in the scan's own coordinates.
        descriptors: (k, 32) float32 of length one. Open3D's `Feature.data` takes their transpose.
        quality: (k,) ρ; higher is more distinctive.
        scale: The spacing of keypoints, in the scan's unit. A descriptor sees some ten times as far.
    """

    keypoints: np.ndarray
    descriptors: np.ndarray
    quality: np.ndarray
    scale: float
    file: Path | None = field(default=None, repr=False)

    def distinctive(self) -> Features:
        """Without the 5% of least ρ, as the paper filters them."""
        kept = Described(self.descriptors, self.quality).distinctive()
        return Features(self.keypoints[kept], self.descriptors[kept], self.quality[kept], self.scale, self.file)

    def colored(self, by: Coloring = "descriptor") -> Shape:
        """The keypoints as a cloud to look at."""
        if by == "descriptor":
            colors = 127.5 * (1 + np.tanh(_COLOR_GAIN * self.descriptors @ _TO_COLOR))
        else:
            ranks, stops = Described(self.descriptors, self.quality).ranks(), np.linspace(0, 1, len(_QUALITY_COLORS))
            colors = np.column_stack([np.interp(ranks, stops, channel) for channel in _QUALITY_COLORS.T])
        return Shape(self.keypoints, colors=colors.astype(np.uint8), attributes={"quality": self.quality})

    def save(self, path: StrPath) -> None:
        """Write the four attributes to an .npz file."""
        with writing_file(path, inputs=[self.file] if self.file else []) as temporary, temporary.open("wb") as file:
            np.savez(
                file, keypoints=self.keypoints, descriptors=self.descriptors, quality=self.quality, scale=self.scale
            )


@serial_blas()
def describe(
    scan: Source,
    *,
    scale: float | None = None,
    keypoints: Source | None = None,
    model: Model = "fast",
    weights: str | Path | None = None,
    device: str = "cpu",
) -> Features:
    """Compute DIP descriptors, which do not depend on the scan's pose.

    Args:
        scan: A path, a shape or an (n, 3) array.
        scale: The spacing of keypoints, in the scan's unit. By default it is chosen from the scan. To match two scans,
            give the second the scale of the first.
        keypoints: Your own points on the scan to describe. By default they are spread evenly.
        model: The fast default, or the network of the paper.
        weights: Your own weights for that network.
        device: cpu or cuda.

    Raises:
        InputError: The scan or an option cannot be used.
    """
    describer, shape = Describer(model, weights, device), load(scan)
    (cloud,) = clouds_of([shape], ["the scan"], scale)
    scale = usable_scale([cloud], scale)
    if keypoints is None:
        surface = surface_of(cloud.points, scale)
        places = moved(cloud.file_from_cloud, surface.points * scale)
        return Features(places, *describer.on_surface(cloud.points, scale, surface), scale, shape.file)
    places = keypoints if isinstance(keypoints, np.ndarray) else load(keypoints).points
    if places.ndim != 2 or places.shape[1] != 3 or not len(places) or not np.isfinite(places).all():
        raise InputError("The keypoints are not an (n, 3) array of finite numbers.")
    described = describer.at(cloud.points, scale, moved(inverse(cloud.file_from_cloud), places))
    return Features(places.astype(float), *described, scale, shape.file)
