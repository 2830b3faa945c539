"""Sums over the regions of a mesh, by area."""

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, dot


@kernel
def region_sums(vertices: Floats, triangles: Ints, labels: Ints, observed: Bools, values: Floats, sums: Floats) -> None:
    """Add to sums (regions, 4) each one's area: in all, where observed, where values is finite, and times its square.

    labels (N,) has each vertex's row of sums. A vertex has a third of the area of each of its triangles.
    """
    areas = np.zeros(len(vertices))
    for t in range(len(triangles)):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        normal = area_normal(vertices, a, b, c)
        third = np.sqrt(dot(normal, normal)) * (1 / 6)
        areas[a] += third
        areas[b] += third
        areas[c] += third
    for v in range(len(vertices)):
        row = np.uint32(labels[v])
        sums[row, 0] += areas[v]
        sums[row, 1] += areas[v] * observed[v]
        if np.isfinite(values[v]):
            sums[row, 2] += areas[v]
            sums[row, 3] += areas[v] * values[v] ** 2
