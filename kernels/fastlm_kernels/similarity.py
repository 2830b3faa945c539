"""How like a bare face each window of a range map is (Zhao et al., equations 10 and 11)."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel

FLAT = 1e-4  # mm^2: a window with a smaller sum of squares has no shape


@inline
def _dot(first: Floats, second: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@kernel
def similarity_maps(grids: Floats, means: Floats, modes: Floats, limits: Floats, stride: int, maps: Floats) -> None:
    """Fill maps (R, m, m) with the cosine between each centred window and its nearest instance within the limits.

    grids (R, H, H) are finite, and window [i, j] starts at [i * stride, j * stride]. means (R, h, h) and the
    orthonormal modes (R, K, h, h) each sum to 0, and limits are (R, K). All float32. A flat window scores 0.
    """
    side, count, steps = means.shape[1], modes.shape[1], maps.shape[1]
    # One row for each node of a window and one column for each window, so that the loops run across windows.
    nodes, totals = np.empty((side * side, steps * steps), np.float32), np.empty((count + 2, steps * steps), np.float32)
    for r in range(len(grids)):
        grid, mean, directions = grids[r], means[r].reshape(-1), modes[r].reshape(count, -1)
        for y in range(side):
            for x in range(side):
                out = nodes[y * side + x]
                for i in range(steps):
                    line = grid[y + i * stride, x:]
                    for j in range(steps):
                        out[np.uint32(i * steps + j)] = line[np.uint32(j * stride)]
        centre, energy, products = totals[count], totals[count + 1], maps[r].reshape(-1)
        totals[:], products[:] = 0, 0
        for node in range(len(nodes)):
            for w in range(len(centre)):
                centre[w] += nodes[node, w] / np.float32(len(nodes))
        for node in range(len(nodes)):
            values, level = nodes[node], mean[node]
            for w in range(len(values)):
                values[w] -= centre[w]
                energy[w] += values[w] * values[w]
                products[w] += level * values[w]
            for k in range(count):
                along, weight = totals[k], directions[k, node]
                for w in range(len(values)):
                    along[w] += weight * values[w]
        # The instance is mean + sum of b * mode. Its length, and its product with the window, follow from these sums.
        lengths = centre
        lengths[:] = _dot(mean, mean)
        for k in range(count):
            own, limit = _dot(mean, directions[k]), limits[r, k]
            for w in range(len(products)):
                amount = min(max(totals[k, w] - own, -limit), limit)
                products[w] += amount * totals[k, w]
                lengths[w] += amount * (own + own + amount)
        for w in range(len(products)):
            products[w] = products[w] / np.sqrt(energy[w] * lengths[w]) if min(energy[w], lengths[w]) > FLAT else 0
