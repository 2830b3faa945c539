"""Normals for lighting a mesh from both sides."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, dot, row_of


@kernel
def shading_normals(vertices: Floats, triangles: Ints) -> Ints:
    """Normals (N, 4) of length 127 and of either sign, in bytes, whatever the winding. The last column is padding."""
    sums = np.zeros((len(vertices), 3), np.float32)
    for t in range(len(triangles)):
        normal = area_normal(vertices, triangles[t, 0], triangles[t, 1], triangles[t, 2])
        for corner in range(3):
            i = np.uint32(triangles[t, corner])
            sign = np.float32(-1 if dot(normal, row_of(sums, i)) < 0 else 1)
            for axis in range(3):
                sums[i, axis] += sign * normal[axis]
    normals = np.zeros((len(vertices), 4), np.int8)
    for row in range(len(sums)):
        length = np.sqrt(dot(row_of(sums, row), row_of(sums, row)))
        if length > 0:
            for axis in range(3):
                normals[row, axis] = np.rint(127 * sums[row, axis] / length)
    return normals
