"""The triangles around each vertex."""

import numpy as np

from fastlm_kernels.arrays import Ints
from fastlm_kernels.jit import kernel


@kernel
def vertex_fans(triangles: Ints, count: int) -> tuple[Ints, Ints]:
    """Return (starts (count+1,), fans (3T, 3)). It needs no edge to be manifold.

    Rows starts[v]:starts[v+1] of fans hold, for each triangle at v, its next vertex, its last vertex and its number.
    """
    starts = np.zeros(count + 2, np.int32)
    for t in range(len(triangles)):
        for k in range(3):
            starts[triangles[t, k] + 2] += 1
    for v in range(count):
        starts[v + 2] += starts[v + 1]
    fans = np.empty((3 * len(triangles), 3), np.int32)
    for t in range(len(triangles)):
        v, a, b = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for _ in range(3):
            row = starts[v + 1]
            starts[v + 1] = row + 1
            fans[row, 0], fans[row, 1], fans[row, 2] = a, b, t
            v, a, b = a, b, v
    return starts[: count + 1], fans
