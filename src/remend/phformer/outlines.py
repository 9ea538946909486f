"""A sparse piece as it is matched: its rim, its whole surface, and how well each place is known."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from remend.geometry.compiled import kernel
from remend.geometry.poses import identities
from remend.geometry.sampling import SAME_SIDE, thin
from remend.geometry.small_clouds import farthest_first
from remend.geometry.tables import placed, selected
from remend.geometry.vectors import add, dot, flattened, row, scale, set_row, subtract, unit
from remend.phformer.readings import Reading

_LIKELY = 0.3  # chance of being beside a rim: a missed rim costs more than a false one
_FEWEST_VOTES = 32  # a piece without any likely rim still gets its likeliest
_APART, _WINDOW = 0.7, 1.3  # spacings
_OTHER_SIDE = 1.5  # spacings that a unit difference of normals counts for
_LENGTHS = {"points", "gap_error", "step_error", "spacing"}


class Rim(NamedTuple):
    """Where the original surface, the skin, ends at a fracture. Errors are those of `Reading`."""

    points: np.ndarray
    normals: np.ndarray  # of the skin
    outwards: np.ndarray  # along the skin, towards the missing neighbour
    chance: np.ndarray
    support: np.ndarray  # how many points speak for it
    gap_error: np.ndarray
    step_error: np.ndarray
    spacing: np.ndarray


class Shell(NamedTuple):
    points: np.ndarray
    normals: np.ndarray
    certainty: np.ndarray
    fractured: np.ndarray
    tilt_error: np.ndarray
    spacing: np.ndarray


class Outline(NamedTuple):
    """The first so many sites of either kind are spread evenly."""

    rim: Rim
    shell: Shell


def outline_of(reading: Reading) -> Outline:
    spacing = reading.spacing[0]
    votes = np.argsort(-reading.near_rim)[: max(_FEWEST_VOTES, (reading.near_rim > _LIKELY).sum())]
    columns = (reading.rim_points, reading.rim_normals, reading.rim_outwards, reading.near_rim, reading.near_rim)
    rim = selected(Rim(*columns, reading.gap_error, reading.step_error, reading.spacing), votes)
    kept = selected(rim, thin(rim.points, rim.normals, _APART * spacing))
    _smooth(kept, rim, _WINDOW * spacing)
    shell = Shell(*(getattr(reading, name) for name in Shell._fields))
    return Outline(spread_out(kept), shell)


def spread_out(rim: Rim) -> Rim:
    """The same sites, farthest first. The two sides of a wall count as apart."""
    places = np.c_[(rim.points - rim.points[0]) / rim.spacing[0], _OTHER_SIDE * rim.normals]
    return selected(rim, farthest_first(places, len(places)))


def normalised_tray(outlines: Sequence[Outline]) -> tuple[list[Outline], np.ndarray, float]:
    """The outlines centred, in units of the spacing of the larger pieces; (p, 4, 4) centred_from_given; that unit."""
    spacings = np.array([outline.shell.spacing[0] for outline in outlines])
    spacing = float((spacings**3).sum() / (spacings**2).sum())
    shifts = identities(len(outlines))
    shifts[:, :3, 3] = [-outline.shell.points.mean(axis=0) for outline in outlines]
    centred = [
        Outline(_in_units(placed(rim, shift), spacing), _in_units(placed(shell, shift), spacing))
        for (rim, shell), shift in zip(outlines, shifts, strict=True)
    ]
    return centred, shifts, spacing


def _in_units[Table: Any](sites: Table, length: float) -> Table:
    return sites._replace(**{name: getattr(sites, name) / length for name in _LENGTHS.intersection(sites._fields)})


@kernel
def _smooth(kept: Rim, votes: Rim, window: float) -> None:
    """Each kept site moves across the rim to the mean of the votes around it, and takes their mean directions."""
    for i in range(len(kept.points)):
        point, normal, outwards = row(kept.points, i), row(kept.normals, i), row(kept.outwards, i)
        mean_normal, mean_outwards = scale(normal, 1e-9), scale(outwards, 1e-9)
        count = support = total = gap = step = gap_error = step_error = 0.0
        for j in range(len(votes.points)):
            offset = subtract(row(votes.points, j), point)
            nearness = 1 - dot(offset, offset) / window**2
            if (
                nearness > 0
                and dot(normal, row(votes.normals, j)) > SAME_SIDE
                and dot(outwards, row(votes.outwards, j)) > 0
            ):
                weight = nearness * votes.chance[j] * window**2 / (votes.gap_error[j] * votes.step_error[j]) + 1e-20
                count, support, total = count + nearness, support + nearness * votes.chance[j], total + weight
                gap += weight * dot(offset, add(outwards, row(votes.outwards, j))) / 2
                step += weight * dot(offset, add(normal, row(votes.normals, j))) / 2
                gap_error += weight * votes.gap_error[j]
                step_error += weight * votes.step_error[j]
                mean_normal = add(mean_normal, scale(row(votes.normals, j), weight))
                mean_outwards = add(mean_outwards, scale(row(votes.outwards, j), weight))
        if total:
            set_row(kept.points, i, add(point, add(scale(outwards, gap / total), scale(normal, step / total))))
            normal = unit(mean_normal)
            set_row(kept.normals, i, normal)
            set_row(kept.outwards, i, unit(flattened(mean_outwards, normal)))
            kept.chance[i], kept.support[i] = support / count, support
            kept.gap_error[i], kept.step_error[i] = gap_error / total, step_error / total
