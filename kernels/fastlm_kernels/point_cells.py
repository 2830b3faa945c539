"""Neighbours among evenly spread points, through a grid that wraps around and so has no bounds."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel

CELL = 26.0  # mm
SIDE = 32  # cells, after which the grid repeats: a power of two


@inline
def _cell(value: Any) -> int:
    # Clamped, as converting a float beyond the integers' range is undefined.
    return int(np.floor(min(max(value / CELL, -1e9), 1e9)))


@kernel
def sort_into_cells(points: Floats, normals: Floats) -> tuple[Floats, Floats, Ints]:
    """The points and normals (n, 3) in another order, and starts: cell c holds rows starts[c] to starts[c + 1]."""
    cells, starts = np.empty(len(points), np.uint32), np.zeros(SIDE**3 + 1, np.uint32)
    for i in range(len(points)):
        cells[i] = (_cell(points[i, 0]) % SIDE * SIDE + _cell(points[i, 1]) % SIDE) * SIDE + _cell(points[i, 2]) % SIDE
        starts[cells[i]] += 1
    running = 0
    for cell in range(len(starts)):
        starts[cell] = running = running + starts[cell]
    places, directions = np.empty(points.shape, np.float32), np.empty(points.shape, np.float32)
    for i in range(len(points) - 1, -1, -1):
        starts[cells[i]] -= 1
        for axis in range(3):
            places[starts[cells[i]], axis], directions[starts[cells[i]], axis] = points[i, axis], normals[i, axis]
    return places, directions, starts


@kernel
def runs_around(centre: Floats, starts: Ints, reach: int, runs: Ints) -> int:
    """List the sorted points of the cells within `reach` of centre's, as first and end in runs, and count the runs.

    runs has a row for each of those cells, and one more. `reach` is below SIDE / 2, so that no cell is met twice.
    """
    x0, y0, low, count = _cell(centre[0]), _cell(centre[1]), (_cell(centre[2]) - reach) % SIDE, np.uint32(0)
    high = low + 2 * reach + 1
    for x in range(x0 - reach, x0 + reach + 1):
        for y in range(y0 - reach, y0 + reach + 1):
            row = (x % SIDE * SIDE + y % SIDE) * SIDE
            for first, end in ((low, min(high, SIDE)), (0, max(high - SIDE, 0))):  # the second, if the row wraps
                runs[count, 0], runs[count, 1] = starts[np.uint32(row + first)], starts[np.uint32(row + end)]
                count += np.uint32(runs[count, 0] < runs[count, 1])
    return int(count)
