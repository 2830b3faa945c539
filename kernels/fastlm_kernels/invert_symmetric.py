"""Inverses of many small matrices, for which LAPACK's cost is all overhead."""

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import cross, dot, row_of


@kernel
def invert_symmetric(matrices: Floats, inverses: Floats) -> None:
    """Fill inverses (n, 3, 3) from symmetric, positive definite matrices (n, 3, 3), by cofactors."""
    for i in range(len(matrices)):
        a, b, c = row_of(matrices[i], 0), row_of(matrices[i], 1), row_of(matrices[i], 2)
        rows = cross(b, c), cross(c, a), cross(a, b)
        share = 1 / dot(a, rows[0])
        for row in range(3):
            for column in range(3):
                inverses[i, row, column] = rows[row][column] * share
