"""Assembly by the PHFormers: on their own, on sparse scans, and for a best guess at what stayed loose."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from scipy.sparse import csgraph
from scipy.special import expit

from remend.assembly.findings import CANDIDATES, Findings, all_loose
from remend.errors import InputError
from remend.geometry.grouping import distinct_rows
from remend.geometry.pose_graph import Layout, between, unfused
from remend.geometry.sampling import sample_mesh
from remend.geometry.shape import Shape
from remend.phformer.joining import Effort, Joiner, Offer
from remend.phformer.published import POINTS, published_guess
from remend.phformer.tray import Networks, SparseTray
from remend.results.arrangement import Candidate, Join

MOST_PIECES = 200  # time and memory grow with its square
QUICK, THOROUGH = (
    Effort(seeds=40, fitted=10),
    Effort(seeds=150, fitted=48),
)  # phformer-dip alone, and the default method

_SURE_ENOUGH = 3.0  # log-odds: of simulated joins above it, under 1% are wrong
_TEMPERATURE = 2.0  # the score is too sure of the one join that is picked from many, on shapes that are new to it
_ADJACENT = 0.5  # probability
_SPARSE_POINTS = 2500  # of the largest piece: beyond this, the networks would see too small a share of the scan
_OVERSAMPLING = 4  # of a mesh, whose samples are spread more evenly than the networks expect


def is_sparse(shapes: Sequence[Shape]) -> bool:
    """Whether the scans hold little more than the networks look at. The geometric search errs on such scans."""
    return len(shapes) <= MOST_PIECES and all(
        each.faces is None and len(each.points) <= _SPARSE_POINTS for each in shapes
    )


def check_count(shapes: Sequence[Shape]) -> None:
    if len(shapes) > MOST_PIECES:
        raise InputError(
            f"The networks take at most {MOST_PIECES} pieces, not {len(shapes):,}; use the default settings."
        )


def cloud_for_networks(shape: Shape) -> np.ndarray:
    if shape.faces is None:
        return shape.points[distinct_rows(shape.points)[0]]
    return sample_mesh(shape.points, shape.faces, _OVERSAMPLING * POINTS, np.random.default_rng(0))[0]


def in_one_pass(shapes: Sequence[Shape], weights: Path | None, device: str) -> Findings:
    """The published network's poses. Its joins are the pairs that it holds adjacent, and enough to connect all."""
    if len(shapes) == 1:
        return all_loose([0])
    poses, adjacency, *_ = published_guess([cloud_for_networks(shape) for shape in shapes], weights, device)
    tree = csgraph.minimum_spanning_tree(2 - adjacency).toarray() > 0
    joins = [
        Join((shapes[first].name, shapes[second].name), 0.0, False, {"adjacency": float(adjacency[first, second])})
        for first, second in np.argwhere(np.triu((adjacency > _ADJACENT) | tree | tree.T, 1))
    ]
    return Findings([dict(enumerate(poses))], joins, [])


def by_matching(shapes: Sequence[Shape], networks: Networks) -> Findings:
    """phformer-dip's own answer: a pose for every piece, and no join verified."""
    return _continued(shapes, all_loose(range(len(shapes))), networks, QUICK, verifying=False, best_guess=True)


def on_sparse(shapes: Sequence[Shape], pinned: Findings, networks: Networks, best_guess: bool) -> Findings:
    return _continued(shapes, pinned, networks, THOROUGH, verifying=True, best_guess=best_guess)


def with_best_guess(shapes: Sequence[Shape], found: Findings, networks: Networks) -> Findings:
    return _continued(shapes, found, networks, THOROUGH, verifying=False, best_guess=True)


def _continued(
    shapes: Sequence[Shape], found: Findings, networks: Networks, effort: Effort, *, verifying: bool, best_guess: bool
) -> Findings:
    if len(found.groups) < 2:
        return found
    return _Continuation(shapes, found, networks).findings(effort, verifying=verifying, best_guess=best_guess)


class _Continuation:
    """Joins the groups of `found` to each other, as rigid wholes. Forbidden pairs never meet."""

    def __init__(self, shapes: Sequence[Shape], found: Findings, networks: Networks) -> None:
        self.names, self.found, self.forbidden = [shape.name for shape in shapes], found, found.constraints.forbidden
        self.tray = SparseTray([cloud_for_networks(shape) for shape in shapes], networks)
        self.wholes, self.members = self.tray.rigid_groups(found.groups)

    def findings(self, effort: Effort, *, verifying: bool, best_guess: bool) -> Findings:
        """If `verifying`, joins are verified until the first doubtful one. Only a `best_guess` goes on from there."""
        joiner = Joiner(self.wholes, self.tray.matches.chances, self.tray.by_score, effort, self._veto)
        homes, made, verified = [whole.layout for whole in self.wholes], [], verifying
        for offer, group in joiner.joins():
            verified = verified and bool(offer.log_odds >= _SURE_ENOUGH)
            if not verified and not best_guess:
                break
            made.append((offer, verified))
            homes = [group.layout if number in group.layout else home for number, home in enumerate(homes)]

        layouts = [unfused(self.members, home) for home in homes]
        joins = [join for offer, sure in made for join in self._joins(offer, layouts[min(offer.source.layout)], sure)]
        groups = [layout for number, layout in enumerate(layouts) if number == min(homes[number])]
        loose = {min(layout) for layout in groups if len(layout) == 1}
        candidates = [each for piece in sorted(loose) for each in self._candidates(piece, joiner.offers)]
        return self.found._replace(
            groups=list(map(self.tray.in_files, groups)), joins=self.found.joins + joins, candidates=candidates
        )

    def _veto(self, layout: Layout, side: Collection[int]) -> bool:
        if not self.forbidden:
            return False
        inputs, moving = unfused(self.members, layout), {piece for whole in side for piece in self.members[whole]}
        across = [pair for pair in self.forbidden if len(moving.intersection(pair)) == 1 and inputs.keys() >= set(pair)]
        none_allowed = len(across) == len(moving) * (len(inputs) - len(moving))
        return none_allowed or any(self.tray.evidence(inputs, *pair) for pair in across)

    def _contacts(self, offer: Offer, layout: Layout) -> dict[tuple[int, int], dict[str, float]]:
        """The inputs that meet across a join, or else the allowed pair that is likeliest to."""
        pairs = list(product(unfused(self.members, offer.source.layout), unfused(self.members, offer.target.layout)))
        likeliest = max(
            pairs, key=lambda pair: (tuple(sorted(pair)) not in self.forbidden, self.tray.matches.adjacency[pair])
        )
        return {pair: evidence for pair in pairs if (evidence := self.tray.evidence(layout, *pair))} or {likeliest: {}}

    def _joins(self, offer: Offer, layout: Layout, verified: bool) -> Iterator[Join]:
        for pair, evidence in self._contacts(offer, layout).items():
            yield Join((self.names[min(pair)], self.names[max(pair)]), _confidence_in(offer), verified, evidence)

    def _candidates(self, loose: int, offers: Sequence[Offer]) -> list[Candidate]:
        candidates = []
        for offer in offers:
            if loose in (layout := unfused(self.members, offer.joined)):
                pair, evidence = max(
                    self._contacts(offer, layout).items(), key=lambda item: item[1].get("seam_length", 0)
                )
                other, files = sum(pair) - loose, self.tray.in_files(layout)
                pose = between(files, other, loose)
                candidates.append(
                    Candidate((self.names[loose], self.names[other]), pose, _confidence_in(offer), evidence)
                )
        return sorted(candidates, key=lambda each: -each.confidence)[:CANDIDATES]


def _confidence_in(offer: Offer) -> float:
    return float(expit(offer.log_odds / _TEMPERATURE))
