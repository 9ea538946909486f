"""A body is one piece, or several joined pieces that are matched as one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from remend.assembly.pieces import Piece
from remend.assembly.refining import OPPOSED, equations
from remend.assembly.signatures import signature_of
from remend.assembly.sites import Model, Sites, model_of, nearest_rim
from remend.assembly.voting import Cue, Frames, Table, frames_of, table_of
from remend.geometry.compiled import dot, kernel, move, row, subtract, turn
from remend.geometry.grid import NOTHING, nearest
from remend.geometry.pose_graph import Layout, Link, carried, relax
from remend.geometry.poses import rigid
from remend.geometry.tables import placed, selected, together
from remend.jobs.threads import in_parallel

PAIRS_AT_ONCE = 32  # for one thread
_MEMBERS_AT_ONCE = 8
_SETTLING_WIDTHS = (1.2, 0.7, 0.4)
_LINK_SITES = 1500
_PROBE_STRIDE = 12  # most pieces whose bounding spheres meet do not touch, and a few points show it
_BURIED_GAP = 1.8
_BURIED_ASIDE = 1.1
_BURIED_RIM = 2.6


@dataclass(frozen=True, eq=False)
class Body:
    """Its sites are those still exposed. Its origin is among its open fracture, which ICP turns about."""

    layout: Layout
    sites: Sites
    model: Model
    noise: float
    spacing: float
    _frames: dict[tuple[Cue, float], Frames] = field(default_factory=dict)
    _tables: dict[tuple[Cue, float], Table] = field(default_factory=dict)

    @cached_property
    def anchor(self) -> int:
        return min(self.layout)

    @cached_property
    def open_area(self) -> float:
        return float(self.sites.face.fractured.sum())

    @cached_property
    def signature(self) -> np.ndarray:
        return signature_of(self.sites)

    def frames(self, cue: Cue, step: float) -> Frames:
        if (cue, step) not in self._frames:
            self._frames[cue, step] = frames_of(self.sites, cue, step)
        return self._frames[cue, step]

    def table(self, cue: Cue, step: float) -> Table:
        if (cue, step) not in self._tables:
            self._tables[cue, step] = table_of(self.frames(cue, step))
        return self._tables[cue, step]


class Proposal(NamedTuple):
    source: Body
    target: Body
    pose: np.ndarray  # target_from_source

    @property
    def joined(self) -> Layout:
        return self.target.layout | carried(self.pose, self.source.layout)


def alone(pieces: Sequence[Piece], member: int) -> Body:
    piece = pieces[member]
    return Body({member: np.eye(4)}, piece.sites, piece.model, piece.noise, piece.spacing)


def body_of(pieces: Sequence[Piece], layout: Layout) -> Body:
    if len(layout) == 1:
        return alone(pieces, min(layout))
    others: dict[int, list[int]] = {member: [] for member in layout}
    for first, second in neighbours(pieces, layout):
        others[first].append(second)
        others[second].append(first)

    def showing(member: int) -> list[Any]:
        own: Any = pieces[member].sites
        exposed = [np.ones(len(kind.points), bool) for kind in own]
        for other in others[member]:
            _bury(own, pieces[other].model, between(layout, member, other), *exposed)
        return [placed(selected(kind, chosen), layout[member]) for kind, chosen in zip(own, exposed, strict=True)]

    sites = Sites(*map(together, zip(*in_parallel(showing, layout, batch=_MEMBERS_AT_ONCE), strict=True)))
    noise, spacing = np.mean([(pieces[member].noise, pieces[member].spacing) for member in layout], axis=0)
    centre = sites.face.points.mean(axis=0) if len(sites.face.points) else np.zeros(3)
    for kind in sites:
        kind.points[:] -= centre
    layout = carried(rigid(None, -centre), layout)
    return Body(layout, sites, model_of(sites), noise, spacing)


def between(layout: Mapping[int, np.ndarray], source: int, target: int) -> np.ndarray:
    """target_from_source."""
    return _relative(layout[source], layout[target])


def neighbours(pieces: Sequence[Piece], layout: Layout) -> list[tuple[int, int]]:
    """The pairs of members near enough to touch."""
    members = sorted(layout)
    centres = np.array([layout[member][:3, 3] for member in members])
    radii = np.array([pieces[member].radius for member in members])
    near = np.linalg.norm(centres[:, None] - centres, axis=2) < radii[:, None] + radii + _BURIED_GAP
    return [(members[i], members[j]) for i, j in np.argwhere(np.triu(near, 1)).tolist()]


def settled(pieces: Sequence[Piece], layout: Layout, widths: Sequence[float] = _SETTLING_WIDTHS) -> Layout:
    """All members refined together, which closes loops and shares out their error."""
    pairs = neighbours(pieces, layout)
    for width in widths:
        links = seam_links(pieces, layout, pairs, width)
        pairs = [(link.source, link.target) for link in links]
        layout = relaxed(layout, links)
    return layout


def seam_links(pieces: Sequence[Piece], layout: Layout, pairs: Sequence[tuple[int, int]], width: float) -> list[Link]:
    """The equations of those `pairs` that do touch, each from its smaller piece."""

    def link(pair: tuple[int, int]) -> Link:
        source, target = sorted(pair, key=lambda member: len(pieces[member].sites.face.points))
        pose = between(layout, source, target)
        return Link(source, target, equations(pieces[source].sites, pieces[target].model, pose, width, _LINK_SITES))

    return [each for each in in_parallel(link, pairs, batch=PAIRS_AT_ONCE) if each.system.any()]


def relaxed(layout: Layout, links: Sequence[Link]) -> Layout:
    node = {member: index for index, member in enumerate(layout)}
    links = [Link(node[source], node[target], system) for source, target, system in links]
    return dict(zip(layout, relax(np.array(list(layout.values())), links, fixed=0, damping=0.05), strict=True))


@kernel
def _relative(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """inverse(target) @ source. It is needed for every pair, and numpy would hold the GIL ten times as long."""
    pose = np.zeros((4, 4))
    for i in range(3):
        for j in range(4):
            for k in range(3):
                pose[i, j] += target[k, i] * (source[k, j] - target[k, 3] * source[3, j])
    pose[3, 3] = 1
    return pose


@kernel
def _bury(source: Sites, target: Model, pose: np.ndarray, solid: np.ndarray, face: np.ndarray, rim: np.ndarray) -> None:
    """Clear the flags of the source's sites that the target covers."""
    within_reach = False
    for i in range(0, len(solid), _PROBE_STRIDE):
        within_reach |= nearest(target.solid_grid, move(pose, row(source.solid.points, i))) != NOTHING
    if not within_reach:
        return
    for points, normals, exposed in (
        (source.solid.points, source.solid.normals, solid),
        (source.face.points, source.face.normals, face),
    ):
        for i in range(len(points)):
            point = move(pose, row(points, i))
            j = nearest(target.solid_grid, point)
            if j != NOTHING:
                offset, other = subtract(point, row(target.solid.points, j)), row(target.solid.normals, j)
                height = dot(offset, other)
                over = dot(offset, offset) - height**2 < _BURIED_ASIDE**2 or height < 0
                opposed = dot(turn(pose, row(normals, i)), other) < OPPOSED / 2
                exposed[i] &= not (over and opposed and height < _BURIED_GAP)
    for i in range(len(rim)):
        point = move(pose, row(source.rim.points, i))
        j = nearest_rim(target.rim_grid, point, turn(pose, row(source.rim.normals, i)))
        if j != NOTHING and dot(turn(pose, row(source.rim.outwards, i)), row(target.rim.outwards, j)) < OPPOSED:
            offset = subtract(point, row(target.rim.points, j))
            rim[i] &= dot(offset, offset) > _BURIED_RIM**2
