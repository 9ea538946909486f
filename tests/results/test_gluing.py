import itertools

import numpy as np
import pytest
from manifold3d import Manifold

from remend import Shape
from remend.geometry.poses import inverse, random_pose, rigid, turned
from remend.results.contacts import contact_between
from remend.results.gluing import gluing_order
from remend.results.samples import samples_of


def box(low, high):
    return Manifold.cube(np.subtract(high, low, dtype=float)).translate(np.array(low, float))


def shape_of(solid):
    mesh = solid.to_mesh64()
    return Shape(np.array(mesh.vert_properties)[:, :3], faces=np.array(mesh.tri_verts, np.int32))


def order_of(solids, rng):
    """The steps for solids that are given in place, each from a file in a pose of its own, in a turned group."""
    group_from_solids, poses = random_pose(rng), [random_pose(rng, 10) for _ in solids]
    samples = samples_of(
        [shape_of(solid).moved(inverse(pose)) for solid, pose in zip(solids, poses, strict=True)], solid=True
    )
    contacts = {
        (i, j): contact_between(samples[i], samples[j], inverse(poses[i]) @ poses[j], solid=True)
        for i, j in itertools.combinations(range(len(solids)), 2)
    }
    touching = {pair: contact for pair, contact in contacts.items() if len(contact.points) > 50}
    steps = gluing_order(samples, {k: group_from_solids @ pose for k, pose in enumerate(poses)}, touching)
    return steps, [turned(inverse(group_from_solids), step.way_out) for step in steps]


def worst_collision(solids, steps, ways_out):
    """The largest share of a piece that lies inside earlier ones on its way in, by exact booleans."""
    worst, placed = 0.0, Manifold()
    for step, way_out in zip(steps, ways_out, strict=True):
        solid = solids[step.piece]
        shares = [
            (solid.translate(far * way_out) ^ placed).volume() / solid.volume() for far in np.arange(0.25, 8, 0.25)
        ]
        worst, placed = max(worst, *shares), placed + solid
    return worst


def test_every_piece_of_a_block_goes_in_freely_and_onto_an_earlier_one(rng):
    solids = [box(corner, np.add(corner, 1)) for corner in itertools.product(range(3), repeat=3)]
    solids[13] = box((1.01,) * 3, (1.99,) * 3)  # the smallest, which would otherwise come last
    steps, ways_out = order_of(solids, rng)
    assert sorted(step.piece for step in steps) == list(range(27))
    assert all(step.onto and not step.tight for step in steps[1:])
    assert worst_collision(solids, steps, ways_out) < 0.1


def test_a_piece_is_not_shut_in_by_one_that_it_does_not_touch(rng):
    base, stud = box((0, 0, 0), (4, 4, 1)), box((1.5, 1.5, 1), (2.5, 2.5, 1.5))
    lid = box((0, 0, 1), (4, 4, 3)) - box((0.5, 0.5, 0), (3.5, 3.5, 2.5))
    steps, ways_out = order_of([base, stud, lid], rng)
    assert steps[-1].piece != 1
    assert worst_collision([base, stud, lid], steps, ways_out) < 0.1


def test_a_key_slides_in_along_its_slot(rng):
    key = box((1, 0, 1), (3, 3, 2)) + box((1.7, 0, 2), (2.3, 3, 3))
    steps, ways_out = order_of([box((0, 0, 0), (4, 3, 3)) - key, key], rng)
    assert not steps[1].tight
    assert abs(ways_out[1][1]) > 0.95


def test_a_piece_with_no_way_in_is_flagged(rng):
    key = box((1, 1, 1), (3, 3, 2)) + box((1.7, 1.7, 2), (2.3, 2.3, 3))
    steps, _ = order_of([box((0, 0, 0), (4, 4, 3)) - key, key], rng)
    assert [step.tight for step in steps] == [False, True]


@pytest.mark.parametrize("gap", [0.02, -0.02])
@pytest.mark.parametrize("given", ["mesh", "inside out", "points"])
def test_a_contact_measures_the_gap_with_its_sign(gap, given, rng):
    shapes = [shape_of(box((0, 0, 0), (2, 2, 1))), shape_of(box((0.5, 0.5, 1), (1.5, 1.5, 2)))]
    if given == "inside out":
        shapes[0] = Shape(shapes[0].points, faces=shapes[0].faces[:, ::-1])
    elif given == "points":
        shapes = [Shape(one.points[: len(one.points) // 5]) for one in samples_of(shapes, solid=False)]
    pose = random_pose(rng)
    samples = samples_of([shapes[0], shapes[1].moved(inverse(pose))], solid=True)
    contact = contact_between(*samples, rigid(None, np.array([0, 0, gap])) @ pose, solid=True)
    assert np.median(contact.gaps) == pytest.approx(gap, abs=0.002)
    assert np.median(contact.normals[:, 2]) > 0.99
    assert np.median(contact.points[:, 2]) == pytest.approx(1, abs=0.002)
    assert len(contact.points) * contact.spacing**2 == pytest.approx(1, abs=0.25)
