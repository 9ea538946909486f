import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import remend
from remend.cli import app
from remend.datasets.benchmark import benchmark_scenes
from remend.evaluation.descriptors import Score, overall
from remend.evaluation.fpfh import fpfh
from remend.evaluation.matching import inlier_ratio, mutual_matches, right_by_pose, right_by_rmse
from remend.geometry.poses import inverse, moved, random_pose, rigid
from remend.io import write
from remend.simulate.props import waves


def write_scene(folder, stem, log_folder, rng, size):
    """Three scans of one landscape. The pair 0-2 is listed with a wrong pose."""
    poses = [random_pose(rng) for _ in range(3)]
    for index, pose in enumerate(poses):
        points = np.c_[rng.uniform(-1, 1, (5000, 2)), np.zeros(5000)]
        points += waves(np.random.default_rng(5), points, 0.7) * (0, 0, 0.1)
        write(remend.Shape(moved(pose, size * points)), folder / f"{stem}_{index}.ply")
    listed = {(0, 1): poses[0] @ inverse(poses[1]), (2, 0): poses[2] @ inverse(poses[0]), (0, 2): np.eye(4)}
    log_folder.mkdir(exist_ok=True)
    for name, matrices in (("gt.log", listed), ("gt.info", dict.fromkeys(listed, np.eye(6)))):
        with (log_folder / name).open("w") as file:
            for (i, j), matrix in matrices.items():
                np.savetxt(file, matrix, header=f"{i}\t {j}\t 3\t", comments="")


@pytest.mark.parametrize("layout", ["3dmatch", "eth"])
def test_the_command_scores_both_layouts(layout, tmp_path, rng, capsys):
    scene = tmp_path / "scene"
    if layout == "3dmatch":
        write_scene(scene, "cloud_bin", tmp_path / "scene-evaluation", rng, 1)
    else:
        write_scene(scene, "Hokuyo", scene, rng, 2)
        (scene / "01_Keypoints").mkdir()
        for index in range(3):
            np.savetxt(scene / f"01_Keypoints/Hokuyo_{index}_Keypoints.txt", np.arange(0, 5000, 3), "%d")
    with pytest.raises(SystemExit, match="0"):
        app(["evaluate", "descriptors", str(tmp_path), "--rotated", "--keypoints", "2000", "--json"])
    baseline, learned = (row for row in json.loads(capsys.readouterr().out) if row["scene"] == "all")
    assert (baseline["model"], learned["model"], learned["pairs"]) == ("fpfh", "fast", 3)
    assert learned["matching_recall"] == learned["recall_by_pose"] == pytest.approx(2 / 3)
    assert learned["recall_by_rmse"] == 0.5  # consecutive scans do not count
    assert learned["inlier_ratio"] > baseline["inlier_ratio"] > 0.05


def test_a_broken_benchmark_is_named(tmp_path, rng):
    with pytest.raises(remend.InputError, match="holds no scene"):
        benchmark_scenes(tmp_path)
    write(remend.Shape(rng.random((30, 3))), tmp_path / "cloud_bin_0.ply")
    (tmp_path / "gt.log").write_text("0 1 2\n1 0 0")
    with pytest.raises(remend.InputError, match=r"gt\.log is not a list of pairs"):
        benchmark_scenes(tmp_path)


def test_matches_are_mutual_and_euclidean():
    source, target = np.array([[1.0, 0], [1.5, 0], [0, 5]]), np.array([[9.0, 0], [1.1, 0], [0, 4]])
    assert np.array_equal(mutual_matches(source, target), [[0, 2], [1, 2]])


def test_an_inlier_is_within_ten_centimetres():
    targets = np.outer([1.05, 1.09, 1.11, 0], (1, 0, 0))
    assert inlier_ratio(np.zeros((4, 3)), targets, rigid(None, np.array([1.0, 0, 0]))) == 0.5


def test_the_two_definitions_of_recall_differ():
    shifted, turned = rigid(None, np.array([0.25, 0, 0])), rigid(Rotation.from_euler("z", 20, degrees=True).as_matrix())
    assert right_by_pose(shifted, np.eye(4)) and not right_by_rmse(shifted, np.eye(4), np.eye(6))
    assert right_by_rmse(turned, np.eye(4), np.eye(6)) and not right_by_pose(turned, np.eye(4))


def test_scenes_weigh_equally_except_in_recall_by_pose():
    total = overall([Score(30, 1, 0.4, 1, 1, 2), Score(10, 0, 0.2, 0, 0, 4)])
    assert total == pytest.approx(Score(40, 0.5, 0.3, 0.5, 0.75, 3))


def test_fpfh_of_a_plane_fills_the_middle_bins(rng):
    points = np.c_[rng.random((3000, 2)), np.full(3000, 0.01)]
    points = np.r_[points, [[0.5, 0.5, 9]]]  # lifts the centre, so that all normals face one way
    histograms = fpfh(points, 0.05, points[:5])
    assert np.allclose(histograms[:, [5, 16, 27]], 2) and np.allclose(histograms.sum(axis=1), 6)
