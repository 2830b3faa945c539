"""Where pixels lie in their triangles."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel


@kernel
def pixel_weights(seen: Floats, triangles: Ints, owner: Ints) -> Floats:
    """(n, 3): the barycentric weights of the n pixels of owner (H, W) that hold a triangle's row, and not -1.

    seen (N, 3) has each vertex's column, row and depth.
    """
    weights, count = np.empty((owner.size, 3), np.float32), 0
    for y in range(owner.shape[0]):
        for x in range(owner.shape[1]):
            if owner[y, x] >= 0:
                t = np.uint32(owner[y, x])
                a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
                ax, bx, cx = seen[a, 0] - x, seen[b, 0] - x, seen[c, 0] - x
                ay, by, cy = seen[a, 1] - y, seen[b, 1] - y, seen[c, 1] - y
                u, v, w = abs(bx * cy - by * cx) + 1e-12, abs(cx * ay - cy * ax) + 1e-12, abs(ax * by - ay * bx) + 1e-12
                share = 1 / (u + v + w)
                weights[count, 0], weights[count, 1], weights[count, 2] = u * share, v * share, w * share
                count += 1
    return weights[:count]
