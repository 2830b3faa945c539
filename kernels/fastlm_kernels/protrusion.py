"""How far each point of a surface stands out from its surroundings."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.point_cells import CELL, gather

LEAST_PEAK = np.float32(2.0)  # mm: about what a cheek has
PEAK_RADIUS = np.float32(19.0)  # mm: half a nose's width


@kernel
def protrusions(points: Floats, normals: Floats, starts: Ints, offsets: Floats, peaks: Floats) -> None:
    """Fill offsets (n, 3) with each point less the centroid of those within CELL of it, and mark the peaks.

    Points are float32, in the order of `sort_into_cells`. A point's height is its offset along its normal, of either
    sign. peaks (n,) takes the height where it is the greatest within PEAK_RADIUS, and 0 elsewhere.
    """
    near, rows = np.empty((3, len(points)), np.float32), np.empty(len(points), np.int32)
    heights, zero, one = np.empty(len(points), np.float32), np.float32(0), np.float32(1)
    xs, ys, zs = near[0], near[1], near[2]
    for sweep in range(2):
        for cell in range(len(starts) - 1):
            count = -1
            for i in range(starts[cell], starts[cell + 1]):
                peaks[i] = 0
                if sweep and not heights[i] > LEAST_PEAK:
                    continue
                if count < 0:
                    count = gather(points, starts, points[i], 1, near, rows)
                x, y, z = points[i, 0], points[i, 1], points[i, 2]
                if sweep:
                    peaks[i] = heights[i]
                    for j in range(count):
                        if (
                            heights[rows[j]] > heights[i]
                            and (x - xs[j]) ** 2 + (y - ys[j]) ** 2 + (z - zs[j]) ** 2 < PEAK_RADIUS**2
                        ):
                            peaks[i] = 0
                            break
                    continue
                total = sum_x = sum_y = sum_z = zero
                for j in range(count):
                    dx, dy, dz = x - xs[j], y - ys[j], z - zs[j]
                    within = one if dx * dx + dy * dy + dz * dz < np.float32(CELL * CELL) else zero
                    total, sum_x, sum_y, sum_z = (
                        total + within,
                        sum_x + within * dx,
                        sum_y + within * dy,
                        sum_z + within * dz,
                    )
                offsets[i, 0], offsets[i, 1], offsets[i, 2] = sum_x / total, sum_y / total, sum_z / total
                height = abs(sum_x * normals[i, 0] + sum_y * normals[i, 1] + sum_z * normals[i, 2]) / total
                # A loose fragment has too few points to say anything.
                heights[i] = height if total > 12 else zero
