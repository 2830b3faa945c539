"""Where a mesh's corners lie, in sum."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel


@kernel
def corner_moments(points: Floats, triangles: Ints, counts: Ints) -> tuple[float, ...]:
    """The number of corners, their mean, and their central moments xx, xy, xz, yy, yz and zz.

    points (N, 3) are finite. Each counts once for each of its corners in triangles (T, 3), on top of counts (N,).
    """
    for t in range(len(triangles)):
        for corner in range(3):
            counts[np.uint32(triangles[t, corner])] += 1
    total = x = y = z = xx = xy = xz = yy = yz = zz = 0.0
    for i in range(len(points)):
        count = float(counts[i])
        total, x, y, z = total + count, x + count * points[i, 0], y + count * points[i, 1], z + count * points[i, 2]
    share = 1 / max(total, 1.0)
    x, y, z = x * share, y * share, z * share
    for i in range(len(points)):
        a, b, c, weight = points[i, 0] - x, points[i, 1] - y, points[i, 2] - z, counts[i] * share
        xx, xy, xz = xx + weight * a * a, xy + weight * a * b, xz + weight * a * c
        yy, yz, zz = yy + weight * b * b, yz + weight * b * c, zz + weight * c * c
    return total, x, y, z, xx, xy, xz, yy, yz, zz
