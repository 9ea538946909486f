"""A body is one piece, or several joined pieces that are matched as one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from remend.assembly.pieces import Piece
from remend.assembly.proximity import neighbours
from remend.assembly.refining import OPPOSED
from remend.assembly.signatures import signature_of
from remend.assembly.sites import Model, Sites, model_of, nearest_rim
from remend.assembly.voting import Cue, Frames, Table, frames_of, table_of
from remend.geometry.compiled import kernel
from remend.geometry.grid import NOTHING, nearest
from remend.geometry.points import centre_of
from remend.geometry.pose_graph import Layout, between, carried, joined
from remend.geometry.poses import rigid
from remend.geometry.tables import placed, selected, together
from remend.geometry.vectors import dot, move, row, subtract, turn
from remend.jobs.threads import in_parallel

# A site is buried if another member's surface is this near. Wear and chips open a true seam by up to about as much.
_BURIED_GAP, _BURIED_ASIDE, _BURIED_RIM = 1.8, 1.1, 2.6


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
        return joined(self.source.layout, self.target.layout, self.pose)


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

    sites = Sites(*map(together, zip(*in_parallel(showing, layout), strict=True)))
    noise, spacing = np.mean([(pieces[member].noise, pieces[member].spacing) for member in layout], axis=0)
    centre = centre_of(sites.face.points) if len(sites.face.points) else np.zeros(3)
    for kind in sites:
        kind.points[:] -= centre
    layout = carried(rigid(None, -centre), layout)
    return Body(layout, sites, model_of(sites), noise, spacing)


@kernel
def _bury(source: Sites, target: Model, pose: np.ndarray, solid: np.ndarray, face: np.ndarray, rim: np.ndarray) -> None:
    """Clear the flags of the source's sites that the target covers."""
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
