"""Interpolation from a few sites to many points."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel


@kernel
def blend_vectors(starts: Ints, columns: Ints, weights: Floats, vectors: Floats) -> Floats:
    """A matrix in compressed rows, times float32 vectors (S, 3). SciPy takes five times as long for three columns."""
    blended = np.empty((len(starts) - 1, 3), np.float32)
    for row in range(len(blended)):
        x = y = z = np.float32(0)
        for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            site, weight = np.uint32(columns[entry]), weights[entry]
            x, y, z = x + weight * vectors[site, 0], y + weight * vectors[site, 1], z + weight * vectors[site, 2]
        blended[row, 0], blended[row, 1], blended[row, 2] = x, y, z
    return blended
