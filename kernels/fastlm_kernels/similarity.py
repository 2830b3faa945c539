"""How like a bare face each window of a range map is (Zhao et al., equations 10 and 11)."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.lanes import WIDTH, every, gather, load, sqrt, store, where
from fastlm_kernels.least_squares import add_tile

FLAT = 1e-4  # mm^2: a window with a smaller sum of squares has no shape


@kernel
def window_similarities(grids: Floats, side: int, corners: Ints, table: Floats, own: Floats, limits: Floats) -> Floats:
    """(R, m): the cosine between each centred window and its nearest instance within the limits. A flat one scores 0.

    grids (R, H, H) are finite, and corners (m,) are the flat places where windows of this side start. table
    (R, side * side, c) has as columns the mean and then the K orthonormal modes, which all sum to 0. own (R, c)
    is each column's product with the mean, and limits are (R, K). m and c are multiples of 8. Floats are float32.
    """
    cosines, width = np.empty((len(grids), len(corners)), np.float32), grids.shape[2]
    nodes, along = np.empty((side * side, WIDTH), np.float32), np.empty((table.shape[2], WIDTH), np.float32)
    for r in range(len(grids)):
        for first in range(0, len(corners), WIDTH):
            centre, energy = every(0.0), every(0.0)
            for y in range(side):
                for x in range(side):
                    values = gather(grids, load(corners, first) + ((r * width + y) * width + x))
                    store(nodes, (y * side + x) * WIDTH, values)
                    centre += values
            for at in range(0, nodes.size, WIDTH):
                values = load(nodes, at) - centre / len(nodes)
                store(nodes, at, values)
                energy += values * values
            for k in range(len(along)):
                store(along, k * WIDTH, every(0.0))
            for k in range(0, len(along), WIDTH):
                add_tile(table[r], k, nodes, 0, len(nodes), 1, along)
            # The instance is mean + sum of b * mode. Its length, and its product with the window, follow from the sums.
            product, length = load(along, 0), every(own[r, 0])
            for k in range(1, limits.shape[1] + 1):
                amount = min(max(load(along, k * WIDTH) - own[r, k], -limits[r, k - 1]), limits[r, k - 1])
                product, length = product + amount * load(along, k * WIDTH), length + amount * (2 * own[r, k] + amount)
            store(
                cosines, r * len(corners) + first, where(min(energy, length) > FLAT, product / sqrt(energy * length), 0)
            )
    return cosines
