"""The same jobs in Open3D and KISS-Matcher. Unlike remend, they are told a voxel size."""

import os
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np


def open3d_described(points, voxel, normals=None):
    import open3d

    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    if normals is not None:
        cloud.normals = open3d.utility.Vector3dVector(normals)
    cloud, within = cloud.voxel_down_sample(voxel), open3d.geometry.KDTreeSearchParamHybrid
    cloud.estimate_normals(within(radius=2 * voxel, max_nn=30))  # keeps the side of given normals
    return cloud, open3d.pipelines.registration.compute_fpfh_feature(cloud, within(radius=5 * voxel, max_nn=100))


def open3d_matched(source, target, voxel):
    """RANSAC on FPFH and then ICP, with the settings of Open3D's tutorial on global registration."""
    from open3d.pipelines import registration

    (source_cloud, source_features), (target_cloud, target_features) = source, target
    rough = registration.registration_ransac_based_on_feature_matching(
        source_cloud,
        target_cloud,
        source_features,
        target_features,
        mutual_filter=True,
        max_correspondence_distance=1.5 * voxel,
        checkers=[
            registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            registration.CorrespondenceCheckerBasedOnDistance(1.5 * voxel),
        ],
    )
    to_planes = registration.TransformationEstimationPointToPlane()
    return registration.registration_icp(source_cloud, target_cloud, voxel, rough.transformation, to_planes)


def open3d_all_pairs(shapes, voxel):
    """Every pair once. Pieces, which have normals, meet with one's turned over. Chaining the pairs takes no time."""
    targets = [open3d_described(shape.points, voxel, shape.normals) for shape in shapes]
    sources = [
        target if shape.normals is None else open3d_described(shape.points, voxel, -shape.normals)
        for shape, target in zip(shapes, targets, strict=True)
    ]
    return [open3d_matched(sources[i], targets[j], voxel) for i, j in combinations(range(len(shapes)), 2)]


def open3d_read(path):
    import open3d

    return open3d.io.read_point_cloud(path)


def kiss_time(shapes, voxel):
    """As text, from the interpreter that KISS_PYTHON names."""
    np.savez("kiss.npz", *(shape.points.astype(np.float32) for shape in shapes))
    command = [os.environ["KISS_PYTHON"], Path(__file__).with_name("kiss.py"), "kiss.npz", str(voxel)]
    return subprocess.check_output(command, text=True).splitlines()[-1]
