"""One step of registering points to a range map."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel
from fastlm_kernels.sample_grid import bilinear


@kernel
def range_equations(points: Floats, mask: Floats, pixel: float, width: float, equations: Floats) -> None:
    """Add to equations (5, 5) the weighted sum of row.T @ row over the points (n, 3) that lie over mask (H, W).

    The mask is centred on the origin. A row holds the derivatives of a point's distance from the mask's tangent plane
    by three small rotations about the origin and by a shift in depth, and then that distance. Cauchy's weight falls to
    a half at `width`.
    """
    half, row = np.float32(0.5), np.empty(5)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        u, v = np.float32(x / pixel + (mask.shape[1] - 1) / 2), np.float32(y / pixel + (mask.shape[0] - 1) / 2)
        left, right = bilinear(mask, u - half, v), bilinear(mask, u + half, v)
        slope_x, slope_y = (right - left) / pixel, (bilinear(mask, u, v + half) - bilinear(mask, u, v - half)) / pixel
        facing = 1 / np.sqrt(1 + slope_x * slope_x + slope_y * slope_y)
        if np.isnan(facing):
            continue
        nx, ny = -slope_x * facing, -slope_y * facing
        row[0], row[1], row[2], row[3] = y * facing - z * ny, z * nx - x * facing, x * ny - y * nx, facing
        row[4] = (z - (left + right) / 2) * facing
        weight = 1 / (1 + (row[4] / width) ** 2)
        for a in range(5):
            for b in range(5):
                equations[a, b] += weight * row[a] * row[b]
