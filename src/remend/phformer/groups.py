"""One sparse piece, or several joined ones, with the sites that are still exposed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from remend.geometry.compiled import kernel
from remend.geometry.grid import NOTHING
from remend.geometry.pose_graph import Layout, between, carried
from remend.geometry.poses import rigid
from remend.geometry.small_clouds import few_nearest
from remend.geometry.tables import placed, selected, together
from remend.geometry.vectors import dot, length, move, origin_of, row, scale, subtract, turn
from remend.phformer.lookup import Lookup, cropped, lookup_of, nearest_site
from remend.phformer.outlines import Outline, Rim, Shell
from remend.phformer.proxies import PROXIES

MARGIN = 3.0  # units beyond a group's radius within which another's sites matter
_MAYBE_FRACTURED = 0.3  # probability: a missed fracture costs more than a false one
_PROXY_CHOICES = 4  # the nearest, of which a site takes the first on its side of the wall
_LEVER = 1.5  # spacings that a unit difference of normals counts for
_BURIED_RIM, _BURIED_FACE, _BURIED_ASIDE = 1.2, 0.6, 1.5  # spacings
_CLOSED = 2.5  # expected errors: a wider gap between two rims may hold a sliver
_FACING = -0.35  # cosine


class Exposed(NamedTuple):
    """About the origin. `rims`, `faces` and `shells` look up the rim, the shell's likely fracture, and all of it."""

    rim: Rim
    shell: Shell
    proxy: np.ndarray  # for each rim site, the number of the nearest proxy
    rims: Lookup
    faces: Lookup
    shells: Lookup
    radius: float


@dataclass(frozen=True, eq=False)
class Group:
    layout: Layout
    exposed: Exposed
    proxies: np.ndarray  # the rim sites that are proxies


def group_of_one(piece: int, outline: Outline) -> Group:
    """The outline must be centred."""
    rim, shell = outline
    nearest = few_nearest(rim.points[:PROXIES], rim.points, _PROXY_CHOICES)
    alike = np.einsum("nd,nkd->nk", rim.normals, rim.normals[nearest]) > 0
    proxy = nearest[np.arange(len(nearest)), alike.argmax(axis=1)]
    exposed = _exposed(rim, shell, piece * PROXIES + proxy)
    return Group({piece: np.eye(4)}, exposed, np.arange(min(PROXIES, len(rim.points))))


def group_of(pieces: Sequence[Group], layout: Layout) -> Group:
    """`pieces` are groups of one."""
    if len(layout) == 1:
        return pieces[min(layout)]
    rims, shells, proxy, is_proxy = [], [], [], []
    for piece, pose in layout.items():
        own = pieces[piece].exposed
        rim, shell = np.ones(len(own.rim.points), bool), np.ones(len(own.shell.points), bool)
        for other in layout.keys() - {piece}:
            if within_reach(pieces, layout, piece, other):
                on_rim, on_shell = partners(own, pieces[other].exposed, between(layout, piece, other))
                rim, shell = rim & (on_rim == NOTHING), shell & (on_shell == NOTHING)
        shell[0] = True  # a group is never empty
        rims.append(placed(selected(own.rim, rim), pose))
        shells.append(placed(selected(own.shell, shell), pose))
        proxy.append(own.proxy[rim])
        is_proxy.append(np.isin(np.flatnonzero(rim), pieces[piece].proxies))
    shift = rigid(None, -np.concatenate([shell.points for shell in shells]).mean(axis=0))
    exposed = _exposed(placed(together(rims), shift), placed(together(shells), shift), np.concatenate(proxy))
    return Group(carried(shift, layout), exposed, np.flatnonzero(np.concatenate(is_proxy)))


def within_reach(pieces: Sequence[Group], layout: Layout, first: int, second: int) -> bool:
    apart = np.linalg.norm(layout[first][:3, 3] - layout[second][:3, 3])
    return bool(apart < pieces[first].exposed.radius + pieces[second].exposed.radius)


def _exposed(rim: Rim, shell: Shell, proxy: np.ndarray) -> Exposed:
    lever, face = _LEVER * shell.spacing.mean(), np.flatnonzero(shell.fractured > _MAYBE_FRACTURED)
    faces = lookup_of(shell.points[face], shell.normals[face], lever / 2)
    lookups = lookup_of(rim.points, rim.normals, lever), faces._replace(sites=face[faces.sites])
    radius = float(np.linalg.norm(shell.points, axis=1).max())
    return Exposed(rim, shell, proxy, *lookups, lookup_of(shell.points, shell.normals, 0), radius)


@kernel
def partners(own: Exposed, other: Exposed, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each site of the rim and of the shell, the site of `other` that covers it, or NOTHING.

    `pose` is other_from_own.
    """
    on_rim, on_shell = np.full(len(own.rim.points), NOTHING), np.full(len(own.shell.points), NOTHING)
    centre = origin_of(pose)
    rims, faces = cropped(other.rims, centre, own.radius + MARGIN), cropped(other.faces, centre, own.radius + MARGIN)
    for i in range(len(on_rim) if len(rims.sites) else 0):
        point = move(pose, row(own.rim.points, i))
        j = nearest_site(rims, point, turn(pose, row(own.rim.normals, i)))
        offset, outwards = subtract(row(other.rim.points, j), point), turn(pose, row(own.rim.outwards, i))
        near = length(offset) < _BURIED_RIM * max(own.rim.spacing[i], other.rim.spacing[j])
        closed = dot(offset, outwards) < _CLOSED * np.hypot(own.rim.gap_error[i], other.rim.gap_error[j])
        if near and closed and dot(outwards, row(other.rim.outwards, j)) < _FACING:
            on_rim[i] = j
    for i in own.faces.sites[: len(own.faces.sites) if len(faces.sites) else 0]:
        point, inwards = move(pose, row(own.shell.points, i)), scale(turn(pose, row(own.shell.normals, i)), -1)
        j = nearest_site(faces, point, inwards)
        offset = scale(
            subtract(point, row(other.shell.points, j)), 1 / max(own.shell.spacing[i], other.shell.spacing[j])
        )
        over = abs(dot(offset, inwards)) < _BURIED_FACE and length(offset) < _BURIED_ASIDE
        if over and dot(inwards, row(other.shell.normals, j)) > -_FACING:
            on_shell[i] = j
    return on_rim, on_shell
