"""How far each point of a surface stands out from its surroundings."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, bits, counting, every, load, store, where
from fastlm_kernels.point_cells import CELL, runs_around

LEAST_PEAK = np.float32(2.0)  # mm: about what a cheek has
PEAK_RADIUS = np.float32(19.0)  # mm: half a nose's width
FEWEST = 12  # neighbours: a loose fragment has too few points to say anything


@inline
def _is_topped(columns: Floats, i: Any, first: Any, end: Any) -> bool:
    """Whether a point from first to end is near point i, and higher."""
    size, topped = columns.shape[1], np.uint8(0)
    for j in range(first, end, WIDTH):
        x, y = load(columns, j) - columns[0, i], load(columns, size + j) - columns[1, i]
        z, higher = load(columns, 2 * size + j) - columns[2, i], load(columns, 3 * size + j) > columns[3, i]
        topped |= bits(higher & (x * x + y * y + z * z < PEAK_RADIUS * PEAK_RADIUS) & (counting() < end - j))
    return bool(topped)


@kernel
def protrusions(points: Floats, normals: Floats, starts: Ints, offsets: Floats, peaks: Floats) -> None:
    """Fill offsets (n, 3) with each point less the centroid of those within CELL of it, and mark the peaks.

    Points are float32, in the order of `sort_into_cells`. A point's height is its offset along its normal, of either
    sign. peaks (n,) takes the height where it is the greatest within PEAK_RADIUS, and 0 elsewhere.
    """
    size, runs, sums = len(points) + WIDTH, np.empty((28, 2), np.uint32), np.empty((4, WIDTH), np.float32)
    columns, homes, cells = (
        np.zeros((4, size), np.float32),
        np.empty(len(points) + 1, np.uint32),
        0,
    )  # x, y, z and height
    for i in range(len(points)):
        columns[0, i], columns[1, i], columns[2, i], peaks[i] = points[i, 0], points[i, 1], points[i, 2], 0
    for cell in range(len(starts) - 1):
        homes[cells], cells = cell, cells + (starts[cell] < starts[cell + 1])
    for cell in homes[:cells]:
        count = runs_around(points[starts[cell]], starts, 1, runs)
        for first in range(starts[cell], starts[cell + 1], WIDTH):
            xs, ys, zs = load(columns, first), load(columns, size + first), load(columns, 2 * size + first)
            near = sum_x = sum_y = sum_z = every(0.0)
            for run in range(count):
                for j in range(runs[run, 0], runs[run, 1]):
                    x, y, z = xs - points[j, 0], ys - points[j, 1], zs - points[j, 2]
                    within = where(x * x + y * y + z * z < CELL * CELL, 1, 0)
                    near, sum_x, sum_y, sum_z = (
                        near + within,
                        sum_x + within * x,
                        sum_y + within * y,
                        sum_z + within * z,
                    )
            for k, lanes in enumerate((sum_x / near, sum_y / near, sum_z / near, near)):
                store(sums, k * WIDTH, lanes)
            for lane in range(min(WIDTH, starts[cell + 1] - first)):
                row, height = np.uint32(first + lane), np.float32(0)
                for axis in range(3):
                    offsets[row, axis] = sums[axis, lane]
                    height += sums[axis, lane] * normals[row, axis]
                columns[3, row] = abs(height) if sums[3, lane] > FEWEST else 0
    for cell in homes[:cells]:
        count = 0
        for i in range(starts[cell], starts[cell + 1]):
            if not columns[3, i] > LEAST_PEAK or _is_topped(columns, i, starts[cell], starts[cell + 1]):
                continue
            count, run = count or runs_around(points[i], starts, 1, runs), 0
            while run < count and not _is_topped(columns, i, runs[run, 0], runs[run, 1]):
                run += 1
            peaks[i] = columns[3, i] if run == count else 0
