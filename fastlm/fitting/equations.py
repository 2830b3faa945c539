"""Least squares for the shape model's weights."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fastlm.fitting.basis import GuideBasis
from fastlm_kernels.arrays import Floats

IDENTITY = np.eye(3)


@dataclass(frozen=True, eq=False)
class Equations:
    """The weights' posterior: its precision matrix, and that times its mean."""

    matrix: Floats  # (K, K)
    vector: Floats  # (K,)

    def with_rows(self, slopes: Floats, values: Floats) -> "Equations":
        """After seeing slopes (n, K) @ weights = values (n,), each with unit variance."""
        return Equations(self.matrix + slopes.T @ slopes, self.vector + values @ slopes)

    def solve(self) -> Floats:
        return lapack.dposv(self.matrix.T, self.vector, lower=True)[1].astype(np.float32)


def loosened(precision: Floats, deviation: float) -> Floats:
    """Precisions (L, 3, 3) after independent noise of `deviation` mm is added."""
    return np.linalg.solve(IDENTITY + deviation**2 * precision, precision)


def guide_equations(guides: GuideBasis, points: Floats, precision: Floats) -> Equations:
    """The prior, and measured guide points (L, 3) with their precisions (L, 3, 3)."""
    count = guides.modes.shape[2]
    weighted = (precision.astype(np.float32) @ guides.modes).reshape(-1, count)
    matrix = guides.modes.reshape(-1, count).T @ weighted + np.eye(count)
    return Equations(matrix, (points - guides.mean).ravel() @ weighted)
