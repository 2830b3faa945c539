"""Least squares for the shape model's weights."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fastlm.detection.basis import ConstraintBasis
from fastlm_kernels.arrays import Floats


@dataclass(frozen=True, eq=False)
class Equations:
    """The weights' posterior: its precision matrix, and that times its mean."""

    matrix: Floats  # (K, K)
    vector: Floats  # (K,)

    def with_rows(self, slopes: Floats, values: Floats) -> "Equations":
        """After seeing slopes (n, K) @ weights = values (n,), each with unit variance."""
        return Equations(self.matrix + slopes.T @ slopes, self.vector + values @ slopes)

    def solve(self) -> Floats:
        return solve(self.matrix, self.vector)


def solve(matrix: Floats, vector: Floats) -> Floats:
    """For a symmetric, positive definite float32 matrix."""
    return lapack.sposv(matrix.T, vector, lower=True)[1]


def constraint_equations(constraints: ConstraintBasis, points: Floats, precision: Floats) -> Equations:
    """The prior, and measured target points (L, 3) with their precisions (L, 3, 3)."""
    count = constraints.modes.shape[2]
    weighted = (precision.astype(np.float32) @ constraints.modes).reshape(-1, count)
    matrix = constraints.modes.reshape(-1, count).T @ weighted
    matrix.flat[:: count + 1] += 1
    return Equations(matrix, (points - constraints.mean).astype(np.float32).ravel() @ weighted)
