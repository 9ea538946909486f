"""Refines all members of a layout together, which closes loops and shares out their error."""

from collections.abc import Sequence

from remend.assembly.pieces import Piece
from remend.assembly.proximity import Pair, neighbours
from remend.assembly.refining import DAMPING, equations
from remend.geometry.pose_graph import Layout, Link, between, relaxed
from remend.jobs.threads import in_parallel

_WIDTHS = (1.2, 0.7, 0.4)  # of the robust kernel: a loop of joins misses by about one unit
_SITES = 1500  # of a piece, for each of its neighbours


def settled(pieces: Sequence[Piece], layout: Layout, widths: Sequence[float] = _WIDTHS) -> Layout:
    pairs = neighbours(pieces, layout)
    for width in widths:
        links = seam_links(pieces, layout, pairs, width)
        pairs = [(link.source, link.target) for link in links]
        layout = relaxed(layout, links, damping=DAMPING)
    return layout


def seam_links(pieces: Sequence[Piece], layout: Layout, pairs: Sequence[Pair], width: float) -> list[Link]:
    """The equations of those `pairs` that do touch, each from its smaller piece."""

    def link(pair: Pair) -> Link:
        source, target = sorted(pair, key=lambda member: len(pieces[member].sites.face.points))
        pose = between(layout, source, target)
        return Link(source, target, equations(pieces[source].sites, pieces[target].model, pose, width, _SITES))

    return [each for each in in_parallel(link, pairs) if each.system.any()]
