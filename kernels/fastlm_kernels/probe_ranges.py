"""What an expert sees: patches of range maps around a point."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.sample_grid import bilinear

CELLS = 8  # along a patch's side
FEATURES = 2 * CELLS**2 + 2 * (CELLS // 2) ** 2


@kernel
def probe_ranges(
    maps: Floats, views: Floats, points: Floats, chosen: Ints, steps: Floats, pixel: float, features: Floats
) -> None:
    """Fill features (n, p * FEATURES) from p patches around each of points (n, 3).

    maps (V, H, W) have `pixel` mm pixels, and views (V, 3, 4) take a point to (column, row, depth). Patch j of point i
    lies in map chosen[i, j], with cells of steps[i, j] mm; a negative step mirrors it. A patch gives each cell's
    unit normal across and along, then for each 2 by 2 block its squashed height above the point and its share of holes.
    """
    nodes = np.empty((CELLS + 1, CELLS + 1), np.float32)
    zero, one, blocks = np.float32(0), np.float32(1), CELLS // 2
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for j in range(chosen.shape[1]):
            grid, view, out = maps[chosen[i, j]], views[chosen[i, j]], features[i, j * FEATURES :]
            column = view[0, 0] * x + view[0, 1] * y + view[0, 2] * z + view[0, 3]
            row = view[1, 0] * x + view[1, 1] * y + view[1, 2] * z + view[1, 3]
            level = view[2, 0] * x + view[2, 1] * y + view[2, 2] * z + view[2, 3]
            across, per_step = np.float32(steps[i, j] / pixel), one / abs(steps[i, j])
            for r in range(CELLS + 1):
                for c in range(CELLS + 1):
                    depth = bilinear(
                        grid, column + np.float32(c - blocks) * across, row + np.float32(r - blocks) * abs(across)
                    )
                    nodes[r, c] = (depth - level) * per_step
            for r in range(CELLS):
                for c in range(CELLS):
                    rising, falling = nodes[r + 1, c + 1] - nodes[r, c], nodes[r, c + 1] - nodes[r + 1, c]
                    slope_x, slope_y = rising + falling, rising - falling
                    facing = one / np.sqrt(np.float32(4) + slope_x * slope_x + slope_y * slope_y)
                    out[r * CELLS + c] = slope_x * facing if facing > zero else zero
                    out[(CELLS + r) * CELLS + c] = slope_y * facing if facing > zero else zero
            for r in range(blocks):
                for c in range(blocks):
                    total = count = zero
                    for corner in range(4):
                        # Blocks lean towards the middle, so that the patch is the same under a mirror.
                        height = nodes[2 * r + (r < 2) + (corner >> 1), 2 * c + (c < 2) + (corner & 1)]
                        total, count = (
                            total + (height if height == height else zero),
                            count + (one if height == height else zero),
                        )
                    height = total / max(count, one)
                    out[2 * CELLS**2 + r * blocks + c] = height / np.sqrt(np.float32(4) + height * height)
                    out[2 * CELLS**2 + (blocks + r) * blocks + c] = one - count * np.float32(0.25)
