"""Smoothing over a mesh."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel


@kernel
def diffuse(values: Floats, rings: Ints, rounds: int) -> Floats:
    """Replace each row of values (N, 4) float32, which is spent, by the mean of rows rings (N, 7), many times."""
    source, target, share = values, np.empty_like(values), np.float32(1 / 7)
    for _ in range(rounds):
        for i in range(len(rings)):
            a = b = c = d = np.float32(0)
            for k in range(7):
                j = np.uint32(rings[i, k])
                a, b, c, d = a + source[j, 0], b + source[j, 1], c + source[j, 2], d + source[j, 3]
            target[i, 0], target[i, 1], target[i, 2], target[i, 3] = a * share, b * share, c * share, d * share
        source, target = target, source
    return source
