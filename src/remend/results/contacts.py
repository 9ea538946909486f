"""Where two posed surfaces meet, and how wide the gap is there."""

from dataclasses import dataclass

import numpy as np

from remend.geometry.poses import inverse, moved, normalised, turned
from remend.results.samples import Samples

_REACH = 2.5  # spacings: how far apart two surfaces still face each other
_FACING = 0.5  # cosine between two normals that belong to one contact
_MOST_PROBES = 4000  # for one contact: more than its map has room to show


@dataclass(frozen=True, eq=False)
class Contact:
    """The meeting of two shapes, in the coordinates of the first one's file.

    Attributes:
        points: (n, 3) on the first shape. There may be none.
        normals: (n, 3), from the first shape towards the second.
        gaps: (n,) along the normals. They are negative where solid pieces run into each other.
        spacing: The side of the square of surface that each point stands for.
    """

    points: np.ndarray
    normals: np.ndarray
    gaps: np.ndarray
    spacing: float


def contact_between(
    first: Samples, second: Samples, first_from_second: np.ndarray, *, solid: bool, usual_gap: float = 0.0
) -> Contact:
    """Where `solid` pieces lie face to face, or else where scans overlap.

    `usual_gap` widens the search, for worn pieces that are known to lie apart.
    """
    if len(first.points) > len(second.points):
        seen = contact_between(second, first, inverse(first_from_second), solid=solid, usual_gap=usual_gap)
        points = moved(first_from_second, seen.points + seen.normals * seen.gaps[:, None])
        return Contact(points, -turned(first_from_second, seen.normals), seen.gaps, seen.spacing)

    second_from_first, tree = inverse(first_from_second), second.tree
    reach = _REACH * second.spacing + 2 * abs(usual_gap)
    points = moved(second_from_first, first.points)
    near = np.flatnonzero(((points > tree.mins - reach) & (points < tree.maxes + reach)).all(axis=1))
    spacing = first.spacing * np.sqrt(max(1.0, len(near) / _MOST_PROBES))
    near = near[:_MOST_PROBES]
    distances, partners = tree.query(points[near], distance_upper_bound=reach)
    near, partners, distances = (values[np.isfinite(distances)] for values in (near, partners, distances))

    normals = turned(second_from_first, first.normals[near])
    cosines = np.einsum("ij,ij->i", normals, second.normals[partners])
    # Along the mean of the two normals, the surface's curvature cancels.
    across = normalised(normals + np.sign(cosines)[:, None] * second.normals[partners])
    gaps = np.einsum("ij,ij->i", second.points[partners] - points[near], across)
    if not solid:  # an open scan has no inside, so its normals may as well point at the other scan
        across, gaps, cosines = across * np.copysign(1, gaps)[:, None], np.abs(gaps), -np.abs(cosines)
    meets = (cosines < -_FACING) & (distances**2 - gaps**2 < second.radii[partners] ** 2)
    return Contact(first.points[near[meets]], turned(first_from_second, across[meets]), gaps[meets], float(spacing))
