"""The hole filling of Zhao et al., section II-A."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, bits, load, lowest_bit

# Depth per pixel. A steeper rim is an occluding edge, whose slope says nothing about the hole.
STEEPEST_RIM = 1.5


@inline
def _bridge(depth: Floats, y: int, x: int, dy: int, dx: int) -> tuple[float, float]:
    """(height, weight) at a hole's pixel, on the cubic that meets both rims along one axis with their slopes."""
    height, width = depth.shape
    back = ahead = 1
    while np.isnan(depth[y - back * dy, x - back * dx]):
        back += 1
    while np.isnan(depth[y + ahead * dy, x + ahead * dx]):
        ahead += 1
    start, end, span = depth[y - back * dy, x - back * dx], depth[y + ahead * dy, x + ahead * dx], back + ahead
    chord = (end - start) / span
    before = start - depth[max(y - (back + 1) * dy, 0), max(x - (back + 1) * dx, 0)]
    after = depth[min(y + (ahead + 1) * dy, height - 1), min(x + (ahead + 1) * dx, width - 1)] - end
    # Newton's form of the cubic through the two rim pixels and the next pixel out on each side.
    bend_before = (chord - before) / (span + 1) if abs(before) < STEEPEST_RIM else 0.0
    bend_after = (after - chord) / (span + 1) if abs(after) < STEEPEST_RIM else 0.0
    bend = bend_before + (bend_after - bend_before) * (back + 1) / (span + 2)
    return start + chord * back - bend * back * ahead, 1.0 / (back * ahead)


@inline
def _next_seed(depth: Floats, y: int, x: int) -> int:
    """From x on, the first hole with data before it on both axes, as an enclosed region starts. Or past the row."""
    width = depth.shape[1]
    while x < width - 1:
        at = min(y * width + x, depth.size - WIDTH)
        here, before, below = load(depth, at), load(depth, at - 1), load(depth, at - width)
        seeds = ((0xFF - bits(here == here)) & bits((before == before) & (below == below))) >> (y * width + x - at)
        if seeds:
            return x + int(lowest_bit(seeds))
        x += WIDTH
    return x


@kernel
def fill_holes(depth: Floats, largest: int) -> None:
    """Fill, in place, each NaN region of depth (H, W) that is enclosed and has at most `largest` pixels.

    Regions are 4-connected. One that reaches the border is background, as in a morphological reconstruction.
    """
    height, width = depth.shape
    visited = np.zeros((height, width), np.uint8)
    rows, columns = np.empty(depth.size, np.int32), np.empty(depth.size, np.int32)
    values = np.empty(largest, np.float32)
    for seed_y in range(1, height - 1 if depth.size >= width + WIDTH else 0):
        after = _next_seed(depth, seed_y, 1)
        while after < width - 1:
            seed_x, after = after, _next_seed(depth, seed_y, after + 1)
            if visited[seed_y, seed_x]:
                continue
            rows[0], columns[0], visited[seed_y, seed_x] = seed_y, seed_x, 1
            done, count, enclosed = 0, 1, True
            while done < count and enclosed:
                y, x = rows[done], columns[done]
                done += 1
                enclosed = 0 < y < height - 1 and 0 < x < width - 1 and count <= largest
                for side in range(4 if enclosed else 0):
                    row, column = y + (side == 0) - (side == 1), x + (side == 2) - (side == 3)
                    if visited[row, column] == 2:
                        enclosed = False
                    elif np.isnan(depth[row, column]) and not visited[row, column]:
                        rows[count], columns[count], visited[row, column] = row, column, 1
                        count += 1
            if not enclosed:
                # Whatever touches these pixels later is background too, so no pixel is flooded twice.
                for i in range(count):
                    visited[rows[i], columns[i]] = 2
                continue
            for i in range(count):
                across, across_weight = _bridge(depth, rows[i], columns[i], 0, 1)
                along, along_weight = _bridge(depth, rows[i], columns[i], 1, 0)
                values[i] = (across * across_weight + along * along_weight) / (across_weight + along_weight)
            for i in range(count):
                depth[rows[i], columns[i]] = values[i]
