"""What a regressor sees: patches of range maps around a point."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, Lanes, every, floor, gather_two, ints, load, sqrt, store, where
from fastlm_kernels.vector import Vector, dot, row_of, transformed

CELLS = WIDTH  # along a patch's side
NODES, FEATURES = CELLS + 1, 2 * CELLS**2 + 2 * (CELLS // 2) ** 2
# Each node's cells from the middle, with a few more to fill the lanes.
ALONG, ACROSS = ((part - CELLS // 2).astype(np.float32) for part in np.divmod(np.arange(NODES**2 + WIDTH - 1), NODES))
# The first node of each block. Blocks lean towards the middle, so that the patch is the same under a mirror.
BLOCKS = np.add.outer(NODES * np.array([1, 3, 4, 6]), [1, 3, 4, 6]).astype(np.int32).ravel()


@inline
def _bilinear(maps: Floats, view: int, column: Lanes, row: Lanes) -> Lanes:
    """NaN off the map, and next to a NaN pixel."""
    height, width = maps.shape[1:]
    x, y = floor(min(max(column, 0), width - 2)), floor(min(max(row, 0), height - 2))
    at, u, v = (ints(y) + view * height) * width + ints(x), column - x, row - y
    (low, after_low), (high, after_high) = gather_two(maps, at), gather_two(maps, at + width)
    low, high = low + u * (after_low - low), high + u * (after_high - high)
    return where((min(u, v) >= 0) & (max(u, v) <= 1), low + v * (high - low), np.nan)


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
    nodes, zero = np.empty(len(ACROSS), np.float32), np.float32(0)
    for i in range(len(points)):
        for j in range(chosen.shape[1]):
            view, out = chosen[i, j], (i * chosen.shape[1] + j) * FEATURES
            column, row, level = transformed(views, view, row_of(points, i))
            across, per_step = np.float32(steps[i, j] / pixel), np.float32(1) / abs(steps[i, j])
            centre = shift = zero, zero, zero
            sharpness = zero
            if len(warps):
                centre = _turned(views[view], warps[i, 0], warps[i, 1], warps[i, 2])
                shift = _turned(views[view], warps[i, 3], warps[i, 4], warps[i, 5])
                sharpness = np.float32(0.125 * (pixel / warps[i, 6]) ** 2)
            for at in range(0, len(nodes), WIDTH):
                x, y, moved = load(ACROSS, at) * across, load(ALONG, at) * abs(across), every(0.0)
                if len(warps):  # (1 + t / 4) ** -4 is near enough to exp(-t), and quicker
                    root = 1 / (1 + sharpness * ((x - centre[0]) * (x - centre[0]) + (y - centre[1]) * (y - centre[1])))
                    moved = 1 - root * root * root * root
                depth = _bilinear(maps, view, column + x - moved * shift[0], row + y - moved * shift[1])
                store(nodes, at, (depth + moved * shift[2] - level) * per_step)
            for r in range(CELLS):
                at = r * NODES
                rising, falling = (
                    load(nodes, at + NODES + 1) - load(nodes, at),
                    load(nodes, at + 1) - load(nodes, at + NODES),
                )
                slope_x, slope_y = rising + falling, rising - falling
                facing = 1 / sqrt(4 + slope_x * slope_x + slope_y * slope_y)
                store(features, out + r * CELLS, where(facing > 0, slope_x * facing, 0))
                store(features, out + (CELLS + r) * CELLS, where(facing > 0, slope_y * facing, 0))
            for at in range(0, len(BLOCKS), WIDTH):
                summed = count = every(0.0)
                for height in gather_two(nodes, load(BLOCKS, at)) + gather_two(nodes, load(BLOCKS, at) + NODES):
                    summed, count = summed + where(height == height, height, 0), count + where(height == height, 1, 0)
                height = summed / max(count, 1)
                store(features, out + 2 * CELLS**2 + at, height / sqrt(4 + height * height))
                store(features, out + 2 * CELLS**2 + len(BLOCKS) + at, 1 - count * 0.25)
