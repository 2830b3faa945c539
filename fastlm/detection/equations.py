"""Least squares for the shape model's weights."""

from dataclasses import dataclass

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.constraint_rows import constraint_rows
from fastlm_kernels.least_squares import add_rows, solve_positive


@dataclass(frozen=True, eq=False)
class Equations:
    """The weights' posterior: its precision matrix, and that times its mean."""

    matrix: Floats  # (K, K), of which only the upper triangle counts
    vector: Floats  # (K,)

    @staticmethod
    def standard(count: int) -> "Equations":
        """Of weights that are standard normal."""
        return Equations(np.eye(count, dtype=np.float32), np.zeros(count, np.float32))

    def with_rows(
        self, slopes: Floats, values: Floats, roots: Floats | None = None, start: Floats | None = None
    ) -> "Equations":
        """After seeing slopes (n, K) @ (weights - start) = values (n,), each with a precision of its root squared."""
        roots = np.ones(len(slopes), np.float32) if roots is None else roots
        start = np.zeros(len(self.vector), np.float32) if start is None else start
        return Equations(*add_rows(*map(_single, (self.matrix, self.vector, slopes, values, roots, start))))

    def with_points(self, mean: Floats, modes: Floats, points: Floats, precision: Floats) -> "Equations":
        """After measuring mean (L, 3) + modes (L, 3, K) @ weights as points (L, 3) with precisions (L, 3, 3)."""
        return self.with_rows(*constraint_rows(mean, modes, points, precision))

    def solve(self) -> Floats:
        return solve_positive(_single(self.matrix), _single(self.vector))


def _single(values: Floats) -> Floats:
    return np.ascontiguousarray(values, np.float32)
