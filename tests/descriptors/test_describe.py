import numpy as np
import pytest

import remend
from remend.descriptors.patches import Patches
from remend.evaluation.matching import mutual_matches
from remend.geometry.poses import moved, random_pose
from remend.simulate.props import waves


def relief(rng, count=12_000):
    """Fresh samples of one landscape, which is flat where x < -0.3."""
    points = np.c_[rng.uniform(-1, 1, (count, 2)), np.zeros(count)]
    hills = waves(np.random.default_rng(5), points, 0.5)[:, 2]
    points[:, 2] = 0.06 * hills * (3 * (points[:, 0] + 0.3)).clip(0, 1)
    return points


@pytest.mark.parametrize("model", ["fast", "published"])
def test_descriptors_do_not_depend_on_pose_order_or_unit(model, rng):
    points, pose = relief(rng), random_pose(rng)
    keypoints = points[points[:, 0] > 0][:12]
    plain = remend.describe(points, keypoints=keypoints, model=model)
    other = remend.describe(
        25 * moved(pose, rng.permutation(points)), keypoints=25 * moved(pose, keypoints), model=model
    )
    assert plain.descriptors.shape == (12, 32)
    assert np.allclose(np.linalg.norm(plain.descriptors, axis=1), 1, atol=1e-5)
    cosines = plain.descriptors @ other.descriptors.T
    assert cosines.diagonal().min() > 0.97 and np.array_equal(cosines.argmax(axis=1), np.arange(12))


def test_two_samplings_match_and_quality_is_low_on_a_plane(rng):
    first = remend.describe(relief(rng))
    second = remend.describe(relief(rng), scale=first.scale)
    own, other = mutual_matches(first.descriptors, second.descriptors)
    right = np.linalg.norm(first.keypoints[own] - second.keypoints[other], axis=1) < 2 * first.scale
    x = first.keypoints[:, 0]
    assert right[x[own] > 0].mean() > 0.8
    assert np.median(first.quality[x < -0.7]) < np.quantile(first.quality[x > 0], 0.1)
    assert len(first.distinctive().keypoints) == pytest.approx(0.95 * len(first.keypoints), abs=2)


def test_open3d_registers_with_them(rng):
    open3d = pytest.importorskip("open3d", exc_type=ImportError)
    reg, pose = open3d.pipelines.registration, random_pose(rng)
    first = remend.describe(relief(rng))
    second = remend.describe(moved(pose, relief(rng)), scale=first.scale)
    clouds = [open3d.geometry.PointCloud(open3d.utility.Vector3dVector(each.keypoints)) for each in (first, second)]
    features = reg.Feature(), reg.Feature()
    features[0].data, features[1].data = first.descriptors.T, second.descriptors.T
    open3d.utility.random.seed(0)
    result = reg.registration_ransac_based_on_feature_matching(*clouds, *features, True, 1.5 * first.scale)
    assert np.allclose(result.transformation, pose, atol=0.1)


def test_the_published_frame_is_the_papers(rng):
    """On a cap that droops most along +x: z points away from the bulk, x at the droop, and y = x × z."""
    x, y = np.mgrid[-0.6:0.61:0.1, -0.6:0.61:0.1].reshape(2, -1)
    points = np.c_[x, y, -0.1 * (x**2 + y**2) - 0.05 * x**3]
    pose = random_pose(rng)
    (patch,) = Patches(moved(pose, points), 2.0, rng).around(pose[None, :3, 3])
    used = patch[np.abs(patch).sum(axis=1) > 1e-6]
    assert len(used) == len(points) - 1  # the rest is the centre, and padding
    nearest = np.linalg.norm(used[:, None] - points * (1, -1, 1) / 2, axis=2).min(axis=1)
    assert nearest.max() < 0.006


def test_a_flat_or_empty_patch_is_finite(rng):
    points = np.c_[rng.random((500, 2)), np.zeros(500)]
    patches = Patches(points, 0.3, rng).around(np.array([points[0], (9.0, 9, 9)]))
    assert np.isfinite(patches).all() and patches[0].any() and not patches[1].any()


def test_bad_keypoints_are_refused(rng):
    with pytest.raises(remend.InputError, match="keypoints"):
        remend.describe(relief(rng), keypoints=np.full((3, 3), np.nan))
