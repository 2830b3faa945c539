"""Measured points with their own precisions, as rows of a least-squares problem."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import dot, minus, row_of


@kernel
def constraint_rows(mean: Floats, modes: Floats, points: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """(slopes (3 L, K), values (3 L,)) of unit variance, that say mean + modes @ weights = points.

    mean and points are (L, 3), modes (L, 3, K) float32, and precision (L, 3, 3) positive definite.
    """
    slopes, values = np.empty((3 * len(mean), modes.shape[2]), np.float32), np.empty(3 * len(mean), np.float32)
    for i in range(len(mean)):
        # Cholesky's upper factor.
        xx = np.sqrt(precision[i, 0, 0])
        xy, xz = precision[i, 0, 1] / xx, precision[i, 0, 2] / xx
        yy = np.sqrt(max(precision[i, 1, 1] - xy * xy, 1e-30))
        yz = (precision[i, 1, 2] - xy * xz) / yy
        factor = (xx, xy, xz), (0.0, yy, yz), (0.0, 0.0, np.sqrt(max(precision[i, 2, 2] - xz * xz - yz * yz, 0.0)))
        for axis in range(3):
            values[3 * i + axis] = dot(factor[axis], minus(row_of(points, i), row_of(mean, i)))
            x, y, z = np.float32(factor[axis][0]), np.float32(factor[axis][1]), np.float32(factor[axis][2])
            for k in range(modes.shape[2]):
                slopes[3 * i + axis, k] = x * modes[i, 0, k] + y * modes[i, 1, k] + z * modes[i, 2, k]
    return slopes, values


@kernel
def residual_pulls(
    mean: Floats, modes: Floats, weights: Floats, points: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """(misses (L, 3): points less mean + modes @ weights; each miss times its precision)."""
    misses, pulls = np.empty((len(mean), 3)), np.empty((len(mean), 3))
    for i in range(len(mean)):
        for axis in range(3):
            modelled = mean[i, axis]
            for k in range(len(weights)):
                modelled += modes[i, axis, k] * weights[k]
            misses[i, axis] = points[i, axis] - modelled
        for axis in range(3):
            pulls[i, axis] = dot(row_of(precision[i], axis), row_of(misses, i))
    return misses, pulls
