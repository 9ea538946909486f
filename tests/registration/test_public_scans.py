import numpy as np
import pytest

import remend
from remend.datasets.benchmark import benchmark_scenes
from remend.geometry.poses import displacement, inverse, moved, random_pose


@pytest.mark.parametrize(
    ("name", "metres"),
    [("bunny", 0.001), ("3dmatch", 0.1), ("laser_office", 0.1), ("eth_gazebo", 0.1), ("lidar_street", 0.3)],
)
def test_one_setting_serves_an_object_a_room_and_a_street(public_data, rng, name, metres):
    scene, pose = benchmark_scenes(public_data / "scans" / name)[0], random_pose(rng)
    source, target = (remend.load(scene.clouds[index]).points for index in scene.pairs[0][:2])
    result = remend.register(moved(pose, source), target)
    assert result.accepted
    assert displacement(result.transform @ pose, scene.pairs[0].target_from_source, source) < metres
    assert np.allclose(result.transform @ inverse(result.transform), np.eye(4))


def test_an_object_scanned_from_all_sides_forms_one_group(public_data):
    (scene,) = benchmark_scenes(public_data / "scans/bunny")
    (group,) = remend.align(list(scene.clouds.values())).groups
    for source, target, truth in scene.pairs:
        pose = inverse(group[target].transform) @ group[source].transform
        assert displacement(pose, truth, group[source].shape.points) < 0.002
