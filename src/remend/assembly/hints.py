"""Offers the geometric search the poses that phformer-dip finds between its bodies. Its own judge decides."""

import numpy as np

from remend.assembly.bench import Bench
from remend.assembly.bodies import Proposal, between
from remend.assembly.decisions import Fused
from remend.assembly.learned import THOROUGH
from remend.assembly.refining import refined
from remend.assembly.tray import Tray
from remend.geometry.poses import inverse
from remend.phformer.joining import Joiner, Offer
from remend.phformer.tray import Networks, SparseTray

_WORTH_TRYING = -3.0  # log-odds by the networks
_WIDTHS, _SITES = np.array([3.0, 2.0, 1.5, 1.0]), 500


def hints_for(tray: Tray, bench: Bench, fused: Fused, networks: Networks) -> list[Proposal]:
    bodies = tray.bodies
    layouts = [fused.unfused(body.layout) for body in bodies]
    sparse = SparseTray([cloud.points + cloud.centre for cloud in bench.clouds], networks)
    wholes, members = sparse.rigid_groups(
        [{piece: bench.from_file(piece, pose) for piece, pose in layout.items()} for layout in layouts]
    )

    def proposal(offer: Offer) -> Proposal:
        source, target = sorted(offer.joined)
        own, other = min(layouts[source]), min(layouts[target])
        found = sparse.in_files(
            {k: offer.joined[body] @ members[body][k] for body, k in ((source, own), (target, other))}
        )
        pose = (
            layouts[target][other]
            @ bench.between_pieces(own, other, between(found, own, other))
            @ inverse(layouts[source][own])
        )
        return Proposal(
            bodies[source],
            bodies[target],
            refined(bodies[source].sites, bodies[target].model, pose[None], _WIDTHS, _SITES)[0],
        )

    offers = Joiner(wholes, sparse.matches.chances, sparse.by_score, THOROUGH).offers
    return [proposal(offer) for offer in offers if offer.log_odds > _WORTH_TRYING]
