"""How the members of a layout meet, pair by pair."""

from collections.abc import Sequence

from remend.assembly.evidence import Touch, as_touch, measures
from remend.assembly.pieces import Piece
from remend.assembly.proximity import Pair, neighbours
from remend.assembly.sites import CLOSE_LOOK
from remend.geometry.pose_graph import Layout, between
from remend.jobs.threads import in_parallel

_LEAST_CONTACT = 4.0  # square units, or units of seam: less is a corner that merely touches
_STRAY_OVERLAP = 4.0  # square units that noise puts inside a true neighbour, and
_OVERLAP_SHARE = 0.03  # their further share of the contact


def touch_between(pieces: Sequence[Piece], layout: Layout, first: int, second: int) -> Touch:
    pose = between(layout, first, second)
    return as_touch(measures(pieces[first].sites, pieces[second].model, pose[None], CLOSE_LOOK)[0])


def meets(touch: Touch) -> bool:
    return bool(touch.contact.facing + touch.seam.length >= _LEAST_CONTACT)


def overlap(touch: Touch) -> float:
    return touch.penetration.deep + touch.penetration.doubled


def clashes(touch: Touch) -> bool:
    """Whether the two seem to take up the same room. It errs towards yes: callers then take a closer look."""
    return bool(overlap(touch) > _STRAY_OVERLAP + _OVERLAP_SHARE * touch.contact.facing)


def touches_of(pieces: Sequence[Piece], layout: Layout) -> dict[Pair, Touch]:
    """The pairs that meet or clash."""
    pairs = neighbours(pieces, layout)
    touches = in_parallel(lambda pair: touch_between(pieces, layout, *pair), pairs)
    return {pair: touch for pair, touch in zip(pairs, touches, strict=True) if meets(touch) or clashes(touch)}
