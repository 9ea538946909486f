"""An order of gluing in which no piece is locked out.

The object is taken apart, one piece at a time along a straight line, and the order is then reversed. Taking a piece
away never blocks another, so no choice made on the way can lead into a dead end.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from remend.geometry.grouping import distinct_rows
from remend.geometry.points import bounds_of, centre_of, even_directions, strided, sums_by
from remend.geometry.poses import moved, normalised, turned
from remend.results.contacts import Contact
from remend.results.samples import Samples

_DIRECTION_COUNT = 300  # about 12° apart
_UNDERCUT = np.sin(np.radians(15))  # a face that leans over the path by less is passed with a slight tilt of the hand
_PATCH = 4.0  # spacings: relief finer than this is grain, and does not hold a piece
_TIGHT = 0.05  # share of a piece's contact area that may lean over its path
_PARTING = 0.01  # weight of leaving a contact squarely, which only decides among paths that rub alike
_LIKE_EFFORT = 0.005  # pieces that differ by less are equally easy to take out
_TRIED_DIRECTIONS = 12  # for each piece, spread over those that its contacts allow
_RAYS = 64  # for each of those
_STRAY_HITS = 2  # rays that may graze another piece
_VOXEL = 1.5  # spacings: a sampled surface then has few holes for a ray to slip through
_MOST_VOXELS = 160  # along the group's longest side
_HEAD_ON = 0.5  # cosine: a surface that a ray meets more squarely stands in its way


@dataclass(frozen=True, eq=False)
class Step:
    """One piece to add.

    Attributes:
        piece: Its index.
        onto: The pieces already in place that it joins.
        way_out: The unit direction, in the group's frame, from which it comes in.
        tight: Whether no free straight path was found, so that it must go in before the glue around it sets.
    """

    piece: int
    onto: tuple[int, ...]
    way_out: np.ndarray
    tight: bool


def gluing_order(
    samples: Sequence[Samples], poses: Mapping[int, np.ndarray], contacts: Mapping[tuple[int, int], Contact]
) -> list[Step]:
    """The steps that build one group, from its members' `poses` and the `contacts` of its joins, both by index."""
    pile = _Pile(samples, poses, contacts)
    steps = []
    while pile.present:
        steps.append(pile.best_removal())
        pile.remove(steps[-1].piece)
    return steps[::-1]


def _directions() -> np.ndarray:
    """Those all round, and the axes, along which cut or moulded things part."""
    return np.r_[even_directions(_DIRECTION_COUNT), np.eye(3), -np.eye(3)]


def _patches(contact: Contact) -> tuple[np.ndarray, np.ndarray]:
    """The (k, 3) mean normals and (k,) areas of a contact's patches."""
    patch = distinct_rows(np.floor((contact.points - contact.points[:1]) / (_PATCH * contact.spacing)))[1]
    sums = sums_by(patch, contact.normals)
    return normalised(sums), np.bincount(patch) * contact.spacing**2


class _Hold(NamedTuple):
    """How one contact resists a piece's leaving in each direction."""

    area: float
    leaning: np.ndarray  # the area that leans over the path
    effort: np.ndarray  # area times how much it rubs, less a little for how squarely it parts


class _Ways(NamedTuple):
    """How a piece can leave all its contacts."""

    is_loose: bool
    effort: int  # a grade, from 0
    directions: np.ndarray  # those worth trying, the best first


def _hold(areas: np.ndarray, cosines: np.ndarray) -> _Hold:
    """`cosines` are between each patch's outward normal and each direction."""
    return _Hold(areas.sum(), areas @ (cosines > _UNDERCUT), areas @ (np.maximum(cosines, 0) + _PARTING * cosines))


class _Pile:
    """The pieces that are still together, and what holds each of them."""

    def __init__(
        self, samples: Sequence[Samples], poses: Mapping[int, np.ndarray], contacts: Mapping[tuple[int, int], Contact]
    ) -> None:
        self.present = set(poses)
        self.directions = _directions()
        self.space = _Space(samples, poses)
        self.sizes = {piece: len(samples[piece].points) * samples[piece].spacing ** 2 for piece in poses}
        self.holds: dict[int, dict[int, _Hold]] = {piece: {} for piece in poses}  # by piece, then by neighbour
        for (first, second), contact in contacts.items():
            normals, areas = _patches(contact)
            cosines = turned(poses[first], normals) @ self.directions.T
            self.holds[first][second], self.holds[second][first] = _hold(areas, cosines), _hold(areas, -cosines)
        self.ways = {piece: self._ways(piece) for piece in poses}
        self.obstacles: dict[int, set[int]] = {}

    def best_removal(self) -> Step:
        """The freest piece, and of equals the smallest, that leaves the rest in one; or else the least held."""
        ranked = sorted(self.present, key=lambda k: (self.ways[k].effort, self.sizes[k], k))
        splitting = None
        for piece, direction in self._free(ranked):
            if self._leaves_one(piece):
                return self._step(piece, direction, tight=False)
            splitting = splitting or self._step(piece, direction, tight=False)
        if splitting:
            return splitting
        piece = next(piece for piece in ranked if self._leaves_one(piece))
        return self._step(piece, self.ways[piece].directions[0], tight=True)

    def remove(self, piece: int) -> None:
        self.present.remove(piece)
        self.space.remove(piece)
        neighbours = self.holds.pop(piece)
        for neighbour in neighbours:
            del self.holds[neighbour][piece]
            self.ways[neighbour] = self._ways(neighbour)
        self.obstacles = {k: them for k, them in self.obstacles.items() if piece not in them and k not in neighbours}

    def _step(self, piece: int, direction: np.ndarray, tight: bool) -> Step:
        return Step(piece, tuple(sorted(self.holds[piece])), direction, tight)

    def _ways(self, piece: int) -> _Ways:
        holds, blank = self.holds[piece].values(), np.zeros(len(self.directions))
        area = sum(hold.area for hold in holds) or 1.0
        held = sum((hold.leaning for hold in holds), blank) / area
        effort = held + sum((hold.effort for hold in holds), blank) / area
        order = np.argsort(effort - _PARTING / 2 * self.directions @ self.space.outwards[piece])
        order = order[held[order] <= max(_TIGHT, held.min())]
        tried = strided(order, _TRIED_DIRECTIONS)
        return _Ways(held[order[0]] <= _TIGHT, int(max(effort[order[0]], 0) / _LIKE_EFFORT), self.directions[tried])

    def _free(self, ranked: list[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Those of the pieces that can leave, with their directions. Remembers what stands in the others' way."""
        for piece in ranked:
            if not self.ways[piece].is_loose or piece in self.obstacles:
                continue
            obstacles: set[int] = set()
            for direction in self.ways[piece].directions:
                if not (found := self.space.in_the_way(piece, direction)):
                    yield piece, direction
                    break
                obstacles |= found
            else:
                self.obstacles[piece] = obstacles

    def _leaves_one(self, piece: int) -> bool:
        """Whether a piece's neighbours stay joined to each other without it."""
        wanted = set(self.holds[piece])
        queue = sorted(wanted)[:1]
        seen = {piece, *queue}
        for reached in queue:
            if wanted <= seen:
                break
            fresh = self.holds[reached].keys() - seen
            seen |= fresh
            queue += fresh
        return wanted <= seen


class _Space:
    """A group's surfaces in voxels, to find what lies across a piece's path without touching the piece."""

    def __init__(self, samples: Sequence[Samples], poses: Mapping[int, np.ndarray]) -> None:
        counts = [len(samples[piece].points) for piece in poses]
        points = np.concatenate([moved(pose, samples[piece].points) for piece, pose in poses.items()])
        low, high = bounds_of(points)
        voxel = max(_VOXEL * np.median([samples[piece].spacing for piece in poses]), (high - low).max() / _MOST_VOXELS)
        self.points = (points - low) / voxel + 1  # an empty layer all round catches the rays that leave
        self.normals = np.concatenate([turned(pose, samples[piece].normals) for piece, pose in poses.items()])
        self.owners = np.repeat(list(poses), counts)
        self.spans = {k: slice(end - n, end) for k, n, end in zip(poses, counts, np.cumsum(counts), strict=True)}
        self.is_present = np.ones(len(samples), bool)
        self.grid = np.full(((high - low) / voxel).astype(int) + 3, -1, np.int32)
        self.grid[tuple(self.points.astype(int).T)] = np.arange(len(points))
        self.stations = np.arange(2, np.linalg.norm(self.grid.shape))  # nearer surfaces are the contacts themselves
        middle = centre_of(self.points)
        self.outwards = {k: normalised(self.points[span].mean(axis=0) - middle) for k, span in self.spans.items()}

    def remove(self, piece: int) -> None:
        self.is_present[piece] = False

    def in_the_way(self, piece: int, direction: np.ndarray) -> set[int]:
        """The pieces that the leading side of `piece` would strike."""
        span = self.spans[piece]
        starts = self.points[span][self.normals[span] @ direction > _HEAD_ON][:_RAYS]
        cells = [(starts[:, [axis]] + self.stations * direction[axis]).astype(int) for axis in range(3)]
        met = self.grid.take(np.ravel_multi_index(cells, self.grid.shape, mode="clip"))
        rays, met = np.nonzero(met >= 0)[0], met[met >= 0]
        owners = self.owners[met]
        struck = self.is_present[owners] & (owners != piece) & (self.normals[met] @ direction < -_HEAD_ON)
        return set(owners[struck].tolist()) if len(set(rays[struck].tolist())) > _STRAY_HITS else set()
