"""Products with tables in half precision, which take half as long to fetch. Numba takes them as int16."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel


@inline
def _widened(half: Any) -> np.float32:
    """A finite half. One below 6.1e-5, where halves have no leading 1, is off by up to half of that."""
    return np.int32((np.int32(half) << 13 & ~0x70000000) + 0x38000000).view(np.float32)


@kernel
def mix_rows(weights: Floats, table: Ints) -> Floats:
    """weights (m, K) float32 @ table (K, n)."""
    (count, size), zero = table.shape, np.float32(0)
    mixed = np.zeros((len(weights), size), np.float32)
    for k in range(0, count, 4):
        a, b, c, d = table[k], table[min(k + 1, count - 1)], table[min(k + 2, count - 1)], table[min(k + 3, count - 1)]
        for m in range(len(weights)):
            wa, wb = weights[m, k], weights[m, k + 1] if k + 1 < count else zero
            wc, wd = weights[m, k + 2] if k + 2 < count else zero, weights[m, k + 3] if k + 3 < count else zero
            for i in range(size):
                mixed[m, i] += wa * _widened(a[i]) + wb * _widened(b[i]) + wc * _widened(c[i]) + wd * _widened(d[i])
    return mixed


@kernel
def slopes_along(directions: Floats, modes: Ints) -> Floats:
    """(n, K): how far each mode moves each point along its direction (n, 3) float32, given modes (n, 3, K)."""
    slopes = np.empty((len(modes), modes.shape[2]), np.float32)
    for i in range(len(modes)):
        x, y, z = directions[i, 0], directions[i, 1], directions[i, 2]
        for k in range(modes.shape[2]):
            slopes[i, k] = x * _widened(modes[i, 0, k]) + y * _widened(modes[i, 1, k]) + z * _widened(modes[i, 2, k])
    return slopes


@kernel
def move_by_modes(points: Floats, modes: Ints, weights: Floats) -> Floats:
    """points (n, 3) + modes (n, 3, K) @ weights (K,), in float32."""
    moved = np.empty((len(points), 3), np.float32)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for k in range(len(weights)):
            x += weights[k] * _widened(modes[i, 0, k])
            y += weights[k] * _widened(modes[i, 1, k])
            z += weights[k] * _widened(modes[i, 2, k])
        moved[i, 0], moved[i, 1], moved[i, 2] = x, y, z
    return moved
