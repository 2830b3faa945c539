"""Bilinear interpolation on a grid."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel


@inline
def bilinear(grid: Floats, column: np.float32, row: np.float32) -> np.float32:
    """The value of grid (H, W), at least 2 by 2, between its nodes. NaN off the grid and next to a NaN node."""
    height, width = grid.shape
    if not (column >= 0 and row >= 0 and column <= width - 1 and row <= height - 1):
        return np.float32(np.nan)
    x, y = min(np.uint32(column), np.uint32(width - 2)), min(np.uint32(row), np.uint32(height - 2))
    u, v, one = column - np.float32(x), row - np.float32(y), np.uint32(1)
    low = grid[y, x] + u * (grid[y, x + one] - grid[y, x])
    high = grid[y + one, x] + u * (grid[y + one, x + one] - grid[y + one, x])
    return low + v * (high - low)


@kernel
def sample_grid(grid: Floats, places: Floats, values: Floats) -> None:
    """Fill values (n,) from grid (H, W) at places (n, 2 or more), each a column and a row. All float32."""
    for i in range(len(places)):
        values[i] = bilinear(grid, places[i, 0], places[i, 1])
