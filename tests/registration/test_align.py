import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import remend
from remend.descriptors.cloud import cloud_of
from remend.descriptors.describer import Describer
from remend.geometry.pose_graph import between
from remend.geometry.poses import displacement, inverse, moved, random_pose, rigid
from remend.registration.comparing import Survey
from remend.registration.graph import Edge, even_information, reconciled, strain
from remend.registration.growing import grow
from remend.registration.scan import prepare


def worst_error(scene, scans, poses):
    frames = [member.transform @ pose for member, pose in zip(scene.fragments, poses, strict=False)]
    return max(displacement(frame, frames[0], scan) for frame, scan in zip(frames, scans, strict=True))


def test_a_shuffled_chain_is_aligned_and_strangers_stay_apart(yard, make_yard, rng):
    other = make_yard(3)
    scans = [yard.scan(start, start + 2) for start in (3, 0, 4, 2, 1)]
    strangers = [other.scan(0, 2), other.scan(1, 3), make_yard(4).scan(0, 2)]
    poses = [random_pose(rng, 5) for _ in range(8)]
    scene = remend.align([moved(pose, scan) for pose, scan in zip(poses, scans + strangers, strict=True)])
    assert [fragment.group for fragment in scene.fragments] == [0, 0, 0, 0, 0, 1, 1, 2]
    assert worst_error(scene, scans, poses[:5]) < yard.noise
    assert len(scene.joins) == 5
    assert all(0 < join.evidence["residual"] < yard.noise and join.evidence["overlap"] > 0.3 for join in scene.joins)


def test_a_fixed_scan_keeps_its_frame_and_level_scans_stay_level(yard, rng):
    scans = [yard.scan(start, start + width) for start, width in ((0, 1.6), (0.6, 2.6), (1.5, 2.6))]
    poses = [rigid(Rotation.from_euler("z", rng.uniform(0, 7)).as_matrix(), rng.normal(size=3)) for _ in scans]
    poses[0][:3, 3] += (5e5, 6e6, 200)
    shapes = [remend.Shape(moved(pose, scan), name=name) for pose, scan, name in zip(poses, scans, "abc", strict=True)]
    scene = remend.align(shapes, fixed="a", level=True)
    assert np.array_equal(scene.fragments[0].transform, np.eye(4))
    assert worst_error(scene, scans, poses) < yard.noise
    assert np.allclose([fragment.transform[2, :3] for fragment in scene.fragments], (0, 0, 1), atol=1e-6)
    with pytest.raises(remend.InputError, match="z names none of the scans"):
        remend.align(shapes, fixed="z")


def test_one_scan_is_a_group_of_its_own(yard):
    scene = remend.align([yard.scan(0, 2)])
    assert len(scene.loose) == 1 and not scene.joins


@pytest.fixture
def survey(yard):
    return Survey([prepare(cloud_of(yard.scan(x, x + 2)), 0.06, Describer()) for x in (0, 0.3, 0.6, 0.9)], False)


def edge(survey, source, target, confidence=0.99, error=None):
    frames = [survey.scans[k].cloud.file_from_cloud for k in (source, target)]
    pose = inverse(frames[1]) @ (np.eye(4) if error is None else error) @ frames[0]
    return Edge(source, target, pose, confidence, even_information(survey.scans[source], pose))


def test_an_edge_that_breaks_cycles_is_rejected(survey):
    right = [edge(survey, *pair) for pair in ((0, 1), (0, 2), (1, 2), (1, 3), (2, 3))]
    (layout,), kept = grow(survey, [edge(survey, 0, 3, 0.95, rigid(None, 1.0)), *right])
    assert {each[:2] for each in kept} == {each[:2] for each in right}
    assert strain(edge(survey, 0, 3), between(layout, 0, 3), survey.scans) < 0.01


def test_doubtful_edges_join_only_when_they_agree(survey):
    sure = [edge(survey, 0, 1), edge(survey, 2, 3)]
    assert len(grow(survey, [*sure, edge(survey, 0, 2, 0.75)])[0]) == 2
    assert len(grow(survey, [*sure, edge(survey, 0, 2, 0.75), edge(survey, 1, 3, 0.75)])[0]) == 1


def test_a_loop_shares_its_misclosure(survey):
    edges = [edge(survey, 0, 1), edge(survey, 1, 2), edge(survey, 0, 2, error=rigid(None, np.array([0.03, 0, 0])))]
    layout = {k: survey.scans[k].cloud.file_from_cloud for k in range(3)}
    layout = reconciled(layout, edges, survey.scans, level=False)
    strains = [strain(each, between(layout, *each[:2]), survey.scans) * 0.06 for each in edges]
    assert strains == pytest.approx([0.01] * 3, abs=0.001)
