"""The part of a scan that holds a face whose place is known."""

import numpy as np

from fastlm.core.scan import Scan
from fastlm.detection.pose.face import LONGEST_EDGE
from fastlm.geometry.cloud import cloud_triangles
from fastlm.geometry.mesh import Mesh, crop
from fastlm_kernels.arrays import Floats
from fastlm_kernels.cube_means import cube_means


def surface_near(scan: Scan, pose: Floats, points: Floats, margin: float, spacing: float) -> Mesh:
    """The scan after `pose`, within `margin` mm of the box round points (n, 3). It may have no triangle.

    Of a cloud, only that part is meshed, after its points are averaged over cubes of `spacing` mm.
    """
    columns = np.ascontiguousarray(points.T)
    box = np.array([columns.min(axis=1) - margin, columns.max(axis=1) + margin], np.float64)
    if scan.triangles is not None:
        return crop(scan.vertices, scan.triangles, pose, box, LONGEST_EDGE)[0]
    means = cube_means(scan.vertices, np.ascontiguousarray(pose, np.float64), box, float(spacing))
    return crop(means, cloud_triangles(means), np.eye(4), box, LONGEST_EDGE)[0]
