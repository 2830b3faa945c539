"""Thinning a cloud by averaging."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel


@kernel
def cube_means(vertices: Floats, pose: Floats, box: Floats, side: float) -> Floats:
    """Move vertices (N, 3) by pose (4, 4), and give the mean of those in each cube of a grid over box (2, 3).

    Vertices outside the box, and NaN ones, are left out. Cubes come in the order of their first vertices.
    """
    shape = ((box[1] - box[0]) / side).astype(np.int64) + 1
    slots = np.zeros(shape[0] * shape[1] * shape[2], np.int32)
    sums, point, used = np.zeros((min(len(vertices), len(slots)), 4)), np.ones(4), 0
    for i in range(len(vertices)):
        inside = True
        for axis in range(3):
            row = pose[axis]
            point[axis] = row[0] * vertices[i, 0] + row[1] * vertices[i, 1] + row[2] * vertices[i, 2] + row[3]
            inside &= (point[axis] >= box[0, axis]) & (point[axis] < box[1, axis])
        if not inside:
            continue
        cube = 0
        for axis in range(3):
            cube = cube * shape[axis] + min(int((point[axis] - box[0, axis]) / side), shape[axis] - 1)
        if slots[cube] == 0:
            used += 1
            slots[cube] = used
        for axis in range(4):
            sums[slots[cube] - 1, axis] += point[axis]
    means = np.empty((used, 3))
    for i in range(used):
        for axis in range(3):
            means[i, axis] = sums[i, axis] / sums[i, 3]
    return means
