"""Many points under one transform."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import row_of, transformed


@kernel
def move_points(pose: Floats, points: Floats) -> Floats:
    """points (n, 3) after pose (4, 4), in the pose's precision."""
    moved, poses = np.empty(points.shape, pose.dtype), pose.reshape(1, 4, 4)
    for i in range(len(points)):
        moved[i, 0], moved[i, 1], moved[i, 2] = transformed(poses, 0, row_of(points, i))
    return moved
