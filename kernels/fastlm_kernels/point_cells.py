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
def sort_into_cells(points: Floats, starts: Ints, order: Ints) -> None:
    """Fill order (n,) so that cell c holds points[order[starts[c]:starts[c + 1]]]. starts comes in as 0."""
    cells = np.empty(len(points), np.int32)
    for i in range(len(points)):
        cells[i] = ((_cell(points[i, 0]) % SIDE) * SIDE + _cell(points[i, 1]) % SIDE) * SIDE + _cell(
            points[i, 2]
        ) % SIDE
        starts[cells[i]] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for i in range(len(points) - 1, -1, -1):
        starts[cells[i]] -= 1
        order[starts[cells[i]]] = i


@kernel
def gather(points: Floats, starts: Ints, centre: Floats, reach: int, near: Floats, rows: Ints) -> int:
    """Copy the sorted points of the cells within `reach` of centre's into near (3, n), and count them.

    rows (n,) takes their numbers. `reach` is below SIDE / 2, so that no cell is met twice.
    """
    x0, y0, z0, count = _cell(centre[0]), _cell(centre[1]), _cell(centre[2]), np.uint32(0)
    for x in range(x0 - reach, x0 + reach + 1):
        for y in range(y0 - reach, y0 + reach + 1):
            for z in range(z0 - reach, z0 + reach + 1):
                cell = np.uint32(((x % SIDE) * SIDE + y % SIDE) * SIDE + z % SIDE)
                for i in range(np.uint32(starts[cell]), np.uint32(starts[cell + np.uint32(1)])):
                    near[0, count], near[1, count], near[2, count], rows[count] = (
                        points[i, 0],
                        points[i, 1],
                        points[i, 2],
                        i,
                    )
                    count += np.uint32(1)
    return int(count)
