"""Normals of a mesh."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, dot, row_of


@kernel
def vertex_normals(vertices: Floats, triangles: Ints) -> Floats:
    """Unit normals (N, 3), weighted by area, on the side from which triangles wind anticlockwise. Zero if unused."""
    normals = np.zeros((len(vertices), 3), np.float32)
    for t in range(len(triangles)):
        corners = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        x, y, z = area_normal(vertices, corners[0], corners[1], corners[2])
        for i in corners:
            normals[i, 0], normals[i, 1], normals[i, 2] = normals[i, 0] + x, normals[i, 1] + y, normals[i, 2] + z
    for row in range(len(normals)):
        length = np.sqrt(dot(row_of(normals, row), row_of(normals, row)))
        if length > 0:
            for axis in range(3):
                normals[row, axis] /= length
    return normals
