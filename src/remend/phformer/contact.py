"""How two joined sparse pieces meet, in the terms of a join's evidence."""

import numpy as np

from remend.geometry.grid import NOTHING
from remend.geometry.tables import placed, selected
from remend.phformer.groups import Exposed, partners

_RIM_STEP = 0.9  # spacings between rim sites
_LEAST_SITES = 3  # fewer is a corner that merely touches


def contact_between(coarser: Exposed, finer: Exposed, finer_from_coarser: np.ndarray, unit: float) -> dict[str, float]:
    """Lengths are multiplied by `unit`. It is empty if the two do not meet."""
    on_rim, on_shell = partners(coarser, finer, finer_from_coarser)
    seam, contact = on_rim != NOTHING, on_shell != NOTHING
    if seam.sum() + contact.sum() < _LEAST_SITES:
        return {}
    rim, other_rim = placed(selected(coarser.rim, seam), finer_from_coarser), selected(finer.rim, on_rim[seam])
    face = placed(selected(coarser.shell, contact), finer_from_coarser)
    other_face = selected(finer.shell, on_shell[contact])
    steps = np.vecdot(rim.points - other_rim.points, other_rim.normals)
    across = np.vecdot(rim.points - other_rim.points, other_rim.outwards)
    gaps = np.r_[across, np.vecdot(face.points - other_face.points, other_face.normals)]
    lengths = {
        "gap": np.sqrt(_mean(gaps**2)),
        "penetration": -_mean(gaps[gaps < 0]),
        "seam_length": _RIM_STEP * rim.spacing.sum(),
        "seam_step": np.sqrt(_mean(steps**2)),
    }
    area = {"contact_area": float(face.fractured @ face.spacing**2) * unit**2}
    return area | {name: float(length) * unit for name, length in lengths.items()}


def _mean(values: np.ndarray) -> float:
    return float(values.sum()) / max(1, len(values))
