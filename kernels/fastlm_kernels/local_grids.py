"""The uniform grids round landmarks of Zhao et al., section II-A."""

import math

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel


@kernel
def local_grids(image: Floats, centres: Floats, limit: float, grids: Floats) -> None:
    """Fill grids (L, h, w) bilinearly from image (H, W), a pixel apart, as differences from each centre's level.

    centres (L, 3) are finite, each a column, a row and a level. Differences are clipped to `limit`, and a node where
    the image is NaN, or has ended, takes -limit. All float32.
    """
    (height, width), (rows, columns) = image.shape, grids.shape[1:]
    high = np.float32(limit)
    for n in range(len(grids)):
        grids[n] = -high
        left = min(max(centres[n, 0] - (columns - 1) / 2, -1.0 - columns), width)
        low = min(max(centres[n, 1] - (rows - 1) / 2, -1.0 - rows), height)
        column, row, level = math.floor(left), math.floor(low), centres[n, 2]
        u, v = np.float32(left - column), np.float32(low - row)
        first, last = max(-column, 0), min(columns, width - 1 - column)
        for y in range(max(-row, 0), min(rows, height - 1 - row)):
            below, above, out = (
                image[row + y, column + first :],
                image[row + y + 1, column + first :],
                grids[n, y, first:],
            )
            for x in range(last - first):
                lower = below[x] + u * (below[x + 1] - below[x])
                value = lower + v * (above[x] + u * (above[x + 1] - above[x]) - lower) - level
                out[x] = high if value > high else value if value > -high else -high
