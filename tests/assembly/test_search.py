from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import trimesh

from remend.assembly.bench import bench_of
from remend.assembly.bodies import Proposal, body_of
from remend.assembly.clouds import cloud_of
from remend.assembly.evidence import as_touch, measures
from remend.assembly.fracture_surface import fracture_probability
from remend.assembly.join_score import Judge
from remend.assembly.proximity import neighbours
from remend.assembly.search import search
from remend.assembly.shortlist import shortlist
from remend.assembly.sliding import slack
from remend.assembly.surfaces import surface_of
from remend.assembly.touches import meets, touch_between
from remend.assembly.tray import Tray
from remend.geometry.neighbours import k_nearest
from remend.geometry.pose_graph import between
from remend.geometry.poses import displacement, inverse, moved, rigid
from remend.geometry.shape import Shape


@pytest.fixture(scope="module")
def bench(column):
    return bench_of(column)


def true_pose(bench, column, source, target):
    return bench.between_pieces(source, target, inverse(column.transforms[target]) @ column.transforms[source])


def closest_pair(bench, column):
    """The two pieces with the most contact, and how they meet."""

    def touch(pair):
        pose = true_pose(bench, column, *pair)
        return as_touch(measures(bench.pieces[pair[0]].sites, bench.pieces[pair[1]].model, pose[None], 5000)[0])

    pair = max(np.argwhere(column.adjacency).tolist(), key=lambda pair: touch(pair).contact.touching)
    return pair, touch(pair)


def test_fracture_is_told_from_original_surface(column, bench):
    agreement = []
    for piece, fractured, cloud in zip(column, column.fractured, bench.clouds, strict=True):
        surface = surface_of(cloud, bench.unit)
        source = k_nearest(piece.points, surface.points * bench.unit + cloud.centre, 1)[1][:, 0]
        agreement += list((fracture_probability(surface) > 0.5) == fractured[source])
    assert np.mean(agreement) > 0.93


def test_a_true_join_has_contact_a_flush_seam_and_no_penetration(column, bench):
    _, touch = closest_pair(bench, column)
    assert touch.contact.touching > 0.9 * touch.contact.facing > 100
    assert touch.contact.coarse_match > 0.5
    assert touch.seam.flush > 0.3 * touch.seam.length > 3
    assert touch.penetration.deep < 0.01 * touch.contact.touching


def test_neighbours_are_the_pieces_that_touch_and_not_one_that_lies_apart(column, bench):
    layout = {piece: true_pose(bench, column, piece, 0) for piece in range(5)}
    touching = {pair for pair in combinations(layout, 2) if meets(touch_between(bench.pieces, layout, *pair))}
    assert len(touching) >= 4 and touching <= set(neighbours(bench.pieces, layout))
    assert not neighbours(bench.pieces, {0: np.eye(4), 1: rigid(None, bench.pieces[0].radius + bench.pieces[1].radius)})


def test_the_score_accepts_the_true_pose_and_rejects_a_slid_one(column, bench):
    pair, _ = closest_pair(bench, column)
    bodies = [body_of(bench.pieces, {piece: np.eye(4)}) for piece in pair]
    pose = true_pose(bench, column, *pair)
    right, slid = Judge().score([Proposal(*bodies, pose), Proposal(*bodies, rigid(None, 5.0) @ pose)])
    assert right > 4 > -4 > slid


def test_a_wrong_join_is_undone_and_the_piece_placed_again(column, bench):
    class Hasty(Judge):
        """Swears by the worst candidate of its first batch."""

        misled = False

        def score(self, proposals):
            odds = super().score(proposals)
            if not self.misled and odds.min() < -3:
                self.misled, odds[odds.argmin()] = True, 100
            return odds

    judge = Hasty()
    search(tray := Tray(bench.pieces, judge))
    (group,) = tray.bodies
    assert judge.misled
    for piece in range(1, 5):
        points = bench.pieces[piece].sites.solid.points
        assert displacement(between(group.layout, piece, 0), true_pose(bench, column, piece, 0), points) < 1


@pytest.mark.parametrize("noise", [0.001, 0.002])
def test_noise_is_measured(column, rng, noise):
    piece = max(column, key=lambda piece: len(piece.points))
    cloud = cloud_of(Shape(piece.points + rng.normal(scale=noise, size=piece.points.shape), piece.normals), 0.003)
    assert cloud.noise == pytest.approx(noise, rel=0.3)


def test_estimated_normals_point_out_of_both_sides_of_a_thin_wall(breaking):
    sherd = breaking("roof_tile", 2, 0.006, spacing=0.003)[0]
    cloud = cloud_of(Shape(sherd.points), 0.002)
    source = k_nearest(sherd.points, cloud.points + cloud.centre, 1)[1][:, 0]
    assert np.mean((cloud.normals * sherd.normals[source]).sum(axis=1) > 0) > 0.97


def test_a_round_foot_is_slack_on_another_and_a_fracture_is_not(column, bench):
    def slack_of(bench, pair, pose):
        return slack(*(body_of(bench.pieces, {piece: np.eye(4)}) for piece in pair), pose)

    cone = trimesh.creation.cone(0.33, 0.7)
    cones = bench_of([Shape(trimesh.sample.sample_surface(cone, 4000, seed=seed)[0]) for seed in range(2)])
    assert slack_of(cones, (0, 1), cones.between_pieces(0, 1, rigid(np.diag([1, -1, -1])))) > 0.75
    pair, _ = closest_pair(bench, column)
    assert slack_of(bench, pair, true_pose(bench, column, *pair)) < 0.45


def test_colour_that_runs_across_a_seam_counts_for_the_join(column):
    def seams_with(shift):
        """The mean scatter of colour and the mean log-odds, if each piece's stripes lie `shift` beyond the last's."""
        pieces, rows = [], []
        for number, (piece, pose) in enumerate(zip(column, column.transforms, strict=True)):
            stripes = 120 + 60 * np.sin(15 * (moved(pose, piece.points) + shift * number))
            pieces.append(replace(piece, colors=stripes.astype(np.uint8)))
        painted = bench_of(pieces)
        for pair in np.argwhere(np.triu(column.adjacency)).tolist():
            source, target = (body_of(painted.pieces, {piece: np.eye(4)}) for piece in pair)
            pose = true_pose(painted, column, *pair)
            seam = as_touch(measures(source.sites, target.model, pose[None], 5000)[0]).seam
            rows.append((seam.color_scatter, Judge().score([Proposal(source, target, pose)])[0]))
        return np.mean(rows, axis=0)

    (matched, odds), (mismatched, lower_odds) = seams_with(0), seams_with(0.15)
    assert matched < mismatched / 2
    assert odds > lower_odds


def test_the_shortlist_grows_linearly_and_comes_to_an_end(bench):
    bodies = [body_of(bench.pieces, {piece % 5: np.eye(4)}) for piece in range(500)]
    pairs = [
        (source, target) for source, targets in enumerate(shortlist(bodies, lambda *_: True, 160)) for target in targets
    ]
    assert 20 * 500 <= len(pairs) <= 40 * 500
    assert all(source < target and source % 5 == target % 5 for source, target in pairs)
    assert not any(shortlist(bodies, lambda *_: False, 160))
