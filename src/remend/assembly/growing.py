"""Makes several joins at once, which spares rebuilding a large body for each piece that it gains."""

from collections.abc import Iterable, Sequence

from remend.assembly.bodies import Body, Proposal
from remend.assembly.pieces import Piece
from remend.assembly.proximity import neighbours
from remend.assembly.touches import clashes, touch_between
from remend.geometry.pose_graph import Layout


def joined_layouts(pieces: Sequence[Piece], proposals: Iterable[Proposal]) -> list[Layout]:
    """Take `proposals` in order. A body either moves or receives others, so errors add up over two joins at most."""
    grown: dict[Body, Layout] = {}
    moved: set[Body] = set()
    for proposal in proposals:
        source, target, _ = proposal
        if source in moved or source in grown or target in moved:
            continue
        layout = grown.get(target, {}) | proposal.joined
        newcomers = {piece: pose for piece, pose in layout.items() if piece not in target.layout}
        pairs = (pair for pair in neighbours(pieces, newcomers) if len(source.layout.keys() & pair) == 1)
        if not any(clashes(touch_between(pieces, layout, *pair)) for pair in pairs):
            grown[target] = layout
            moved.add(source)
    return list(grown.values())
