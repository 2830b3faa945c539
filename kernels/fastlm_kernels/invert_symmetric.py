"""Inverses of many small matrices, for which LAPACK's cost is all overhead."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import cross, dot


@kernel
def invert_symmetric(matrices: Floats, ridge: float) -> Floats:
    """The inverses of symmetric, positive definite matrices (n, 3, 3) with `ridge` added to their diagonals."""
    inverses = np.empty(matrices.shape)
    for i in range(len(matrices)):
        a = matrices[i, 0, 0] + ridge, matrices[i, 0, 1], matrices[i, 0, 2]
        b = matrices[i, 1, 0], matrices[i, 1, 1] + ridge, matrices[i, 1, 2]
        c = matrices[i, 2, 0], matrices[i, 2, 1], matrices[i, 2, 2] + ridge
        cofactors = cross(b, c), cross(c, a), cross(a, b)
        share = 1 / dot(a, cofactors[0])
        for row in range(3):
            for column in range(3):
                inverses[i, row, column] = cofactors[row][column] * share
    return inverses
