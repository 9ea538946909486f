"""`assemble`: from scans of broken pieces to the object."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.special import expit

from remend.assembly.bodies import Layout
from remend.assembly.clouds import clouds_of
from remend.assembly.cuts import Cut, touches_of
from remend.assembly.pieces import Piece, piece_of
from remend.assembly.polishing import polished_layout
from remend.assembly.search import search
from remend.geometry.poses import rigid
from remend.io import Source, load_all, twins
from remend.jobs.threads import in_parallel
from remend.results.arrangement import Arrangement, Join, arrange


def assemble(pieces: Source | Iterable[Source]) -> Arrangement:
    """Put broken objects back together. A piece with no convincing join stays alone.

    Args:
        pieces: A folder with one scan for each piece, or a sequence of paths, shapes or (n, 3) arrays. They may be
            in any pose, but must share a unit.

    Raises:
        InputError: A scan cannot be used.
    """
    inputs = load_all(pieces)
    copies = twins(inputs)
    originals = [index for index in range(len(inputs)) if index not in copies]
    shapes = [inputs[index] for index in originals]

    clouds, unit = clouds_of(shapes)
    prepared = in_parallel(lambda cloud: piece_of(cloud, unit), clouds, label="Finding fractures")
    groups, joins = [], []
    for layout, cuts in search(prepared):
        if cuts:
            layout = polished_layout(shapes, clouds, prepared, unit, layout, list(touches_of(prepared, layout)))
            joins += _joins(prepared, layout, cuts, [shape.name for shape in shapes], unit)
            groups.append([(originals[k], _in_file_units(pose, clouds[k].centre, unit)) for k, pose in layout.items()])
    return arrange(inputs, groups, joins)


def _in_file_units(pose: np.ndarray, centre: np.ndarray, unit: float) -> np.ndarray:
    return rigid(pose[:3, :3], pose[:3, 3] * unit) @ rigid(None, -centre)


def _joins(pieces: Sequence[Piece], layout: Layout, cuts: list[Cut], names: list[str], unit: float) -> Iterator[Join]:
    """Two pieces are as surely placed against each other as the weakest cut that parts them."""
    for (first, second), (contact, seam, penetration) in touches_of(pieces, layout).items():
        weakest = min(cut.log_odds for cut in cuts if (first in cut.side) != (second in cut.side))
        evidence = {
            "contact_area": contact.touching * unit**2,
            "gap": np.hypot(contact.gap, contact.gap_scatter) * unit,
            "penetration_area": penetration.deep * unit**2,
            "seam_length": seam.length * unit,
            "seam_step": seam.step * unit,
        }
        yield Join((names[first], names[second]), float(expit(weakest)), evidence=evidence)
