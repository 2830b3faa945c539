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
        normal = area_normal(vertices, triangles[t, 0], triangles[t, 1], triangles[t, 2])
        for corner in range(3):
            for axis in range(3):
                normals[np.uint32(triangles[t, corner]), axis] += normal[axis]
    for i in range(len(normals)):
        length = np.sqrt(dot(row_of(normals, i), row_of(normals, i)))
        if length > 0:
            for axis in range(3):
                normals[i, axis] /= length
    return normals
