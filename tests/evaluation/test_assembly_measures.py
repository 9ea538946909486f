import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from remend.evaluation.assemblies import Scores, Trial, scores_of, table_of
from remend.geometry.poses import random_pose, rigid

CORNERS = np.tile(np.indices((2, 2, 2)).reshape(3, -1).T - 0.5, (3, 1, 1))
STILL = np.tile(np.eye(4), (3, 1, 1))


def about_z(degrees, shift=0.0):
    return rigid(Rotation.from_euler("z", degrees, degrees=True).as_matrix(), shift)


def test_errors_are_taken_for_each_piece_and_angles_wrap():
    truth, poses = STILL.copy(), STILL.copy()
    truth[1], poses[1], poses[2] = about_z(170), about_z(-100), about_z(0, [0.06, 0, 0])
    scores = scores_of(CORNERS, poses, truth, None, 0)
    assert scores[:5] == pytest.approx([90 / np.sqrt(3) / 3, 10, 30, 0.06 / np.sqrt(3) / 3, 0.02 / 3])
    assert scores.part_accuracy == 1  # a quarter turn leaves a cube as it was, and 2 × 0.06² is under 0.01
    assert scores.strict_accuracy == pytest.approx(1 / 3)


def test_the_chamfer_distance_is_squared_and_taken_both_ways():
    scores = scores_of(CORNERS, rigid(None, [0.08, 0, 0]) @ STILL, STILL, None, 0)
    assert (scores.chamfer, scores.part_accuracy) == pytest.approx((2 * 0.08**2, 0))


def test_the_anchor_removes_the_frame_and_is_never_counted(rng):
    poses = STILL.copy()
    poses[2] = about_z(0, 1.0)
    scores = scores_of(CORNERS, random_pose(rng) @ poses, STILL, 0, 0)
    assert (scores.part_accuracy, scores.translation_mae, scores.geodesic_deg) == pytest.approx((0.5, 0.5, 0), abs=1e-6)


def test_categories_count_alike_in_their_mean():
    trials = [Trial(name, 2, Scores(*[value] * 9)) for name, value in (("cup", 0), ("cup", 0), ("mug", 6))]
    rows = {row.name: row.scores.chamfer for row in table_of(trials)}
    assert rows == {"cup": 0, "mug": 6, "2 pieces": 2, "mean of categories": 3, "all": 2}
