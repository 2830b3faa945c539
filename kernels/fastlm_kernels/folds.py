"""Triangles that have turned over."""

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, dot, row_of


@kernel
def mark_folds(points: Floats, triangles: Ints, facing: Floats, least: float, marked: Bools) -> None:
    """Mark the corners of each triangle whose cosine with its unit vector in facing (T, 3) is at most `least` >= 0."""
    for t in range(len(triangles)):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        normal = area_normal(points, a, b, c)
        along = dot(normal, row_of(facing, t))
        if along * abs(along) <= np.float32(least * least) * dot(normal, normal):
            marked[a] = marked[b] = marked[c] = True
