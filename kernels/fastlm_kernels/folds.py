"""Triangles that have turned over."""

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, dot, row_of


@kernel
def fold_corners(points: Floats, triangles: Ints, facing: Floats, least: float, moved: Bools) -> Bools:
    """(N,): the corners of each triangle whose cosine with its unit vector in facing (T, 3) is at most `least` >= 0.

    Only triangles with a corner that has moved (N,) are looked at.
    """
    marked = np.zeros(len(points), np.bool_)
    for t in range(len(triangles)):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        if moved[a] | moved[b] | moved[c]:
            normal = area_normal(points, a, b, c)
            along = dot(normal, row_of(facing, t))
            if along * abs(along) <= np.float32(least * least) * dot(normal, normal):
                marked[a] = marked[b] = marked[c] = True
    return marked


@kernel
def relax(points: Floats, rows: Ints, mean: Floats, rings: Ints, share: float) -> Floats:
    """The points in `rows`, moved by a share towards where their rings (N, r) have them on the mean face."""
    relaxed = np.empty((len(rows), 3), np.float32)
    for k, i in enumerate(rows):
        for axis in range(3):
            shift = 0.0
            for j in rings[i]:
                shift += (points[j, axis] - mean[j, axis]) / rings.shape[1]
            relaxed[k, axis] = points[i, axis] + share * (mean[i, axis] + shift - points[i, axis])
    return relaxed
