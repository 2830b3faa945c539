"""What a regressor sees: patches of range maps around a point."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.sample_grid import bilinear
from fastlm_kernels.vector import Vector, dot, row_of

CELLS = 8  # along a patch's side
FEATURES = 2 * CELLS**2 + 2 * (CELLS // 2) ** 2


@inline
def _turned(view: Floats, x: float, y: float, z: float) -> Vector:
    return dot(row_of(view, 0), (x, y, z)), dot(row_of(view, 1), (x, y, z)), dot(row_of(view, 2), (x, y, z))


@kernel
def probe_ranges(
    maps: Floats,
    views: Floats,
    points: Floats,
    chosen: Ints,
    steps: Floats,
    pixel: float,
    warps: Floats,
    features: Floats,
) -> None:
    """Fill features (n, p * FEATURES) from p patches around each of points (n, 3).

    maps (V, H, W) have `pixel` mm pixels, and views (V, 3, 4) take a point to (column, row, depth). Patch j of point i
    lies in map chosen[i, j], with cells of steps[i, j] mm; a negative step mirrors it. A patch gives each cell's
    unit normal across and along, then for each 2 by 2 block its squashed height above the point and its share of holes.

    warps (n, 7) may be empty. A row moves the surface by a shift, but for a Gaussian around a centre, which stays. It
    holds the centre's offset from the point, the shift, and the Gaussian's width.
    """
    nodes = np.empty((CELLS + 1, CELLS + 1), np.float32)
    zero, one, blocks = np.float32(0), np.float32(1), CELLS // 2
    for i in range(len(points)):
        for j in range(chosen.shape[1]):
            grid, view, out = maps[chosen[i, j]], views[chosen[i, j]], features[i, j * FEATURES :]
            column, row, level = _turned(view, points[i, 0], points[i, 1], points[i, 2])
            column, row, level = column + view[0, 3], row + view[1, 3], level + view[2, 3]
            across, per_step = np.float32(steps[i, j] / pixel), one / abs(steps[i, j])
            centre = shift = zero, zero, zero
            sharpness = zero
            if len(warps):
                centre = _turned(view, warps[i, 0], warps[i, 1], warps[i, 2])
                shift = _turned(view, warps[i, 3], warps[i, 4], warps[i, 5])
                sharpness = np.float32(0.125 * (pixel / warps[i, 6]) ** 2)
            for r in range(CELLS + 1):
                for c in range(CELLS + 1):
                    x, y, moved = np.float32(c - blocks) * across, np.float32(r - blocks) * abs(across), zero
                    if len(warps):  # (1 + t / 4) ** -4 is near enough to exp(-t), and quicker
                        moved = one - (one / (one + sharpness * ((x - centre[0]) ** 2 + (y - centre[1]) ** 2))) ** 4
                    depth = bilinear(grid, column + x - moved * shift[0], row + y - moved * shift[1])
                    nodes[r, c] = (depth + moved * shift[2] - level) * per_step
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
