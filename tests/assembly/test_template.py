from dataclasses import replace

import numpy as np
import pytest
import trimesh

import remend
from remend.evaluation.placement import placement
from remend.geometry.poses import random_pose
from remend.io import write
from remend.simulate.shapes import figure
from remend.simulate.solids import bent, mesh_of


def far_apart(broken):
    """The two largest pieces that share no fracture, and their true poses."""
    pair = max(np.argwhere(np.triu(~broken.adjacency, 1)), key=lambda pair: min(len(broken[k].points) for k in pair))
    return [broken[piece] for piece in pair], broken.transforms[pair]


@pytest.fixture(scope="module")
def statue():
    points, faces, _ = mesh_of(figure(np.random.default_rng(3)))
    return remend.Shape(points, faces=faces)


@pytest.mark.parametrize("mirror", [False, True])
def test_a_similar_shape_places_pieces_that_do_not_touch(statue, rng, mirror):
    pieces, truth = far_apart(remend.fracture(statue, 6, scatter=True, spacing=0.006))
    similar = replace(statue, points=bent(statue.points, 0.002, 1, rng) * [-1 if mirror else 1, 1, 1])
    assembly = remend.assemble(pieces, template=similar.moved(random_pose(rng)), mirror=mirror)
    assert placement(assembly, truth, tolerance=0.02) == (1, 1, 0)
    assert [join.verified for join in assembly.joins] == [False]


def test_a_round_template_gives_no_clear_place_and_is_not_followed():
    ball = trimesh.creation.icosphere(4)
    pieces, _ = far_apart(remend.fracture(ball, 8, scatter=True, spacing=0.006))
    assert len(remend.assemble(pieces, template=ball).loose) == 2


def test_mirroring_needs_a_template(column):
    with pytest.raises(remend.InputError, match="without a template"):
        remend.assemble(column, mirror=True)


def test_a_template_in_another_unit_is_refused(statue, column):
    with pytest.raises(remend.InputError, match="check its unit"):
        remend.assemble(column, template=replace(statue, points=1000 * statue.points))


def test_a_template_among_the_pieces_is_not_taken_for_one(statue, tmp_path):
    remend.fracture(statue, 2, spacing=0.006).save(tmp_path)
    write(statue, tmp_path / "intact.ply")
    assembly = remend.assemble(tmp_path, template=tmp_path / "intact.ply")
    assert [fragment.id for fragment in assembly.fragments] == ["piece_000", "piece_001"]
