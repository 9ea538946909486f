"""Proposes poses by point-pair voting (Drost et al. 2010), on fracture faces and on rims.

A pair of sites has a key that no motion changes. Each pair of the target with the same key as a pair of the source
votes for one site of the target and one spin about that site's axis, which together make a pose.
"""

from typing import Literal, NamedTuple

import numpy as np

from remend.assembly.sites import Sites
from remend.geometry.compiled import helper, kernel
from remend.geometry.neighbours import Balls, balls, gather
from remend.geometry.points import means_by
from remend.geometry.poses import identities, inverse, normalised
from remend.geometry.sampling import clusters
from remend.geometry.tables import selected
from remend.geometry.vectors import Vector, cross, dot, length, row, scale, subtract

Cue = Literal["face", "rim"]

_LIKELY_FRACTURED = 0.35  # stricter than for measuring: a false site adds pairs with every other
_REACH = {"face": 8.0, "rim": 18.0}  # of a pair, in steps
_DISTANCE_BIN = 0.8  # steps
# Bins are about as wide as the error of a thinned site, so that true partners often share a key.
_DISTANCE_BINS = 24
_SINE_BINS = 11
_BEARING_BINS = 16
_KEYS = _DISTANCE_BINS * _SINE_BINS * _BEARING_BINS**2
_ANGLE_BITS = 8  # a spin is stored as one of 256 angles
_ANGLES = 1 << _ANGLE_BITS
_SPIN_BITS = 5  # and counted in one of 32 bins
_SPINS = 1 << _SPIN_BITS
_DISC = 0.85  # steps between kept sites, which leaves them about one apart
_SHORTEST = 1.5  # steps: a shorter pair has no reliable direction
_OTHER_FACE = -0.5  # cosine: faces that are turned further apart meet different neighbours
_NEXT_BIN = 0.5  # the share of a neighbouring bin's votes that counts for a peak
_CONTENDING = 0.6  # of the worst kept peak: a lower bin cannot beat it, even with that share
_BIN_MIDDLE = 0.5 - 0.5 * _SPINS / _ANGLES  # of a bin of spins, which are rounded down to whole angles
_HIT_RATE = 0.2  # how often a true partner falls in the same bins
_COMMON = 1.5  # pairs for each site: keys more common than this cost most of the time and say almost nothing
_MOST_PARTNERS = 600  # of one site: more than its reach holds on a surface


class Frames(NamedTuple):
    """Sites, `step` apart, with an axis to spin about and a tangent to measure the spin from."""

    points: np.ndarray
    axes: np.ndarray
    tangents: np.ndarray
    step: float
    reach: float
    on_rim: bool


class Pairs(NamedTuple):
    """The pairs that start at each of some sites."""

    starts: np.ndarray
    keys: np.ndarray
    angles: np.ndarray


class Table(NamedTuple):
    """All pairs of a target, by key. An entry is its first site and its angle, packed."""

    starts: np.ndarray
    entries: np.ndarray
    sites: int
    bases: np.ndarray


class Peaks(NamedTuple):
    """(references, peaks) arrays, best first. Where there were no votes, `votes` is zero."""

    votes: np.ndarray
    sites: np.ndarray
    spins: np.ndarray


def frames_of(sites: Sites, cue: Cue, step: float) -> Frames:
    if cue == "rim":
        points, axes, tangents = sites.rim.points, sites.rim.normals, sites.rim.outwards
    else:
        points, axes, *_ = selected(sites.face, sites.face.fractured > _LIKELY_FRACTURED)
        tangents = np.roll(axes, 1, axis=1) * [1, -2, 3]  # any that is not along the axis
    _, cluster = clusters(points, axes, _DISC * step)
    points, axes, tangents = (means_by(cluster, each) for each in (points, axes, tangents))
    axes = normalised(axes)
    tangents = normalised(np.cross(np.cross(axes, tangents), axes))
    return Frames(points, axes, tangents, step, _REACH[cue] * step, cue == "rim")


def mating(frames: Frames) -> Frames:
    """The frames as the missing neighbour would have them: faces opposed, and the skin carried on."""
    return frames._replace(tangents=-frames.tangents) if frames.on_rim else frames._replace(axes=-frames.axes)


def pairs_of(frames: Frames, references: np.ndarray) -> Pairs:
    room = len(references) * min(len(frames.points), _MOST_PARTNERS)
    pairs = Pairs(np.zeros(len(references) + 1, np.intp), np.empty(room, np.int32), np.empty(room, np.int32))
    _find_pairs(frames, references, balls(frames.points, frames.reach), np.empty(_MOST_PARTNERS, np.int32), pairs)
    return pairs


def table_of(frames: Frames) -> Table:
    pairs = pairs_of(frames, np.arange(len(frames.points)))
    entries = np.empty(pairs.starts[-1], np.uint32)
    table = Table(np.zeros(_KEYS + 1, np.int32), entries, len(frames.points), bases_of(frames))
    _sort_by_key(pairs, table)
    return table


def vote(pairs: Pairs, table: Table, keep: int) -> Peaks:
    shape = len(pairs.starts) - 1, keep
    peaks = Peaks(np.zeros(shape), np.zeros(shape, np.intp), np.zeros(shape))
    _count_votes(pairs, table, np.zeros(table.sites * _SPINS, np.float32), peaks)
    return peaks


def bases_of(frames: Frames) -> np.ndarray:
    """(n, 4, 4) body_from_site, with x along the tangent and z along the axis."""
    bases = identities(len(frames.points))
    bases[:, :3] = np.stack([frames.tangents, np.cross(frames.axes, frames.tangents), frames.axes, frames.points], 2)
    return bases


def poses_from(references: np.ndarray, sites: np.ndarray, spins: np.ndarray) -> np.ndarray:
    """(n, 4, 4) target_from_source that lay the bases of references on those of sites."""
    return sites @ _spun(spins) @ inverse(references)


def _spun(spins: np.ndarray) -> np.ndarray:
    turns = identities(len(spins))
    turns[:, 0, 0] = turns[:, 1, 1] = np.cos(spins)
    turns[:, 1, 0], turns[:, 0, 1] = np.sin(spins), -np.sin(spins)
    return turns


@helper
def _sine_bin(sine: float) -> int:
    return min(_SINE_BINS - 1, int((sine + 1) / 2 * _SINE_BINS))


@helper
def _bearing(frames: Frames, site: int, direction: Vector) -> int:
    """The angle of `direction` about the site's axis, from its tangent, out of _ANGLES."""
    tangent = row(frames.tangents, site)
    angle = np.arctan2(dot(direction, cross(row(frames.axes, site), tangent)), dot(direction, tangent))
    return int((angle / (2 * np.pi) + 1) * _ANGLES) % _ANGLES


@helper
def _bearing_bin(bearing: int) -> int:
    """Bins are centred on the right angles, where straight rims put their pairs."""
    return ((bearing * _BEARING_BINS + _ANGLES // 2) >> _ANGLE_BITS) % _BEARING_BINS


@kernel
def _find_pairs(frames: Frames, references: np.ndarray, index: Balls, near: np.ndarray, pairs: Pairs) -> None:
    count = 0
    for position in range(len(references)):
        first = references[position]
        axis = row(frames.axes, first)
        for k in range(gather(index, row(frames.points, first), near)):
            offset, other = subtract(row(frames.points, near[k]), row(frames.points, first)), row(frames.axes, near[k])
            steps = length(offset) / frames.step
            if steps < _SHORTEST or dot(axis, other) < (0 if frames.on_rim else _OTHER_FACE):
                continue
            direction = scale(offset, 1 / length(offset))
            bearing = _bearing(frames, first, direction)
            if frames.on_rim:
                major, minor = _bearing_bin(bearing), _bearing_bin(_bearing(frames, near[k], direction))
            else:
                major, minor = _sine_bin(dot(other, direction)), _sine_bin(dot(other, cross(axis, direction)))
            key = int(steps / _DISTANCE_BIN) * _SINE_BINS + _sine_bin(dot(axis, direction))
            pairs.keys[count], pairs.angles[count] = (key * _BEARING_BINS + major) * _BEARING_BINS + minor, bearing
            count += 1
        pairs.starts[position + 1] = count


@kernel
def _sort_by_key(pairs: Pairs, table: Table) -> None:
    for pair in range(len(table.entries)):
        table.starts[pairs.keys[pair]] += 1
    for key in range(_KEYS):
        table.starts[key + 1] += table.starts[key]
    for site in range(table.sites):
        for pair in range(pairs.starts[site], pairs.starts[site + 1]):
            table.starts[pairs.keys[pair]] -= 1
            table.entries[table.starts[pairs.keys[pair]]] = (site << _ANGLE_BITS) | pairs.angles[pair]


@kernel
def _count_votes(pairs: Pairs, table: Table, tally: np.ndarray, peaks: Peaks) -> None:
    for reference in range(len(pairs.starts) - 1):
        for pair in range(pairs.starts[reference], pairs.starts[reference + 1]):
            start, stop = table.starts[pairs.keys[pair]], table.starts[pairs.keys[pair] + 1]
            if 0 < stop - start < _COMMON * table.sites:
                # The log-likelihood ratio of a vote: rare keys count for more.
                weight = np.log(np.float32(1 + _HIT_RATE * len(tally) / (stop - start)))
                angle = np.uint64(pairs.angles[pair])
                for slot in range(np.uint64(start), np.uint64(stop)):
                    tally[_cell(np.uint64(table.entries[slot]), angle)] += weight
        _collect_peaks(tally, peaks, reference)


@helper
def _cell(entry: np.uint64, angle: np.uint64) -> np.uint64:
    spin = (entry - angle) & np.uint64(_ANGLES - 1)
    return ((entry & ~np.uint64(_ANGLES - 1)) | spin) >> np.uint64(_ANGLE_BITS - _SPIN_BITS)


@helper
def _collect_peaks(tally: np.ndarray, peaks: Peaks, reference: int) -> None:
    """Keep the best sites, each with its best spin, and empty the tally."""
    keep = peaks.votes.shape[1]
    for site in range(len(tally) // _SPINS):
        first = site * _SPINS
        bar, contenders = np.float32(_CONTENDING * peaks.votes[reference, keep - 1]), 0
        for spin in range(_SPINS):
            contenders += tally[np.uint64(first + spin)] > bar
        if contenders:
            votes, spin_angle = _best_spin(tally, first)
            rank = keep
            while rank > 0 and votes > peaks.votes[reference, rank - 1]:
                rank -= 1
                if rank + 1 < keep:
                    _demote(peaks, reference, rank)
            if rank < keep:
                _set_peak(peaks, reference, rank, votes, site, spin_angle)
    for cell in range(len(tally)):
        tally[cell] = 0


@helper
def _best_spin(tally: np.ndarray, first: int) -> tuple[float, float]:
    best = 0
    for spin in range(_SPINS):
        if tally[first + spin] > tally[first + best]:
            best = spin
    before, peak, after = tally[first + (best - 1) % _SPINS], tally[first + best], tally[first + (best + 1) % _SPINS]
    in_bins = best + _BIN_MIDDLE + (after - before) / (before + peak + after)
    return peak + _NEXT_BIN * max(before, after), in_bins * 2 * np.pi / _SPINS


@helper
def _demote(peaks: Peaks, reference: int, rank: int) -> None:
    at = reference, rank
    _set_peak(peaks, reference, rank + 1, peaks.votes[at], peaks.sites[at], peaks.spins[at])


@helper
def _set_peak(peaks: Peaks, reference: int, rank: int, votes: float, site: int, spin: float) -> None:
    peaks.votes[reference, rank], peaks.sites[reference, rank], peaks.spins[reference, rank] = votes, site, spin
