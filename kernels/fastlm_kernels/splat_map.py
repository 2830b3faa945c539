"""A coarse range map of scattered points."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import row_of, transformed

NEAREST, FURTHEST = np.float32(55.0), np.float32(-115.0)  # mm: from a hand before the nose to the ears
LAYER = np.float32(16.0)  # mm: a point further behind its pixel's highest is hidden


@kernel
def splat_maps(points: Floats, views: Floats, maps: Floats) -> None:
    """Add the front layer of points (n, 3) to maps (k, 2, H, W), as bilinearly weighted sums of depth and of 1.

    views (k, 3, 4) take a point to (column, row, depth). All are float32.
    """
    height, width = maps.shape[2:]
    seen, highest = np.empty((len(points) + 1, 3), np.float32), np.empty((height, width), np.float32)
    half, one = np.float32(0.5), np.float32(1)
    for k in range(len(views)):
        count = np.uint32(0)
        for i in range(len(points)):
            column, row, depth = transformed(views, k, row_of(points, i))
            seen[count, 0], seen[count, 1], seen[count, 2] = column, row, depth
            inside = (column >= 0) & (column < width - 1) & (row >= 0) & (row < height - 1)
            count += np.uint32(inside & (depth > FURTHEST) & (depth < NEAREST))
        highest[:] = FURTHEST
        for i in range(count):
            r, c = np.uint32(seen[i, 1] + half), np.uint32(seen[i, 0] + half)
            highest[r, c] = max(highest[r, c], seen[i, 2])
        for i in range(count):
            column, row, depth = seen[i, 0], seen[i, 1], seen[i, 2]
            front = np.float32(depth >= highest[np.uint32(row + half), np.uint32(column + half)] - LAYER)
            for corner in range(4):
                r, c = np.uint32(row) + np.uint32(corner >> 1), np.uint32(column) + np.uint32(corner & 1)
                weight = front * (one - abs(row - np.float32(r))) * (one - abs(column - np.float32(c)))
                maps[k, 0, r, c] += weight * depth
                maps[k, 1, r, c] += weight
