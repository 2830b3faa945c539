"""What a stage believes about some points of a face, for the dense fit to follow."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastlm.geometry.transforms import IDENTITY, move
from fastlm.model import BarycentricPoints
from fastlm_kernels.arrays import Floats
from fastlm_kernels.invert_symmetric import invert_symmetric

LEAST_PRECISION = 1e-6  # per mm squared: a constraint that says nothing is a metre uncertain


def inverted(matrices: Floats, ridge: float = 0.0) -> Floats:
    """The inverses of symmetric, positive definite matrices (..., 3, 3), with `ridge` added to their diagonals."""
    return invert_symmetric(np.ascontiguousarray(matrices, np.float64).reshape(-1, 3, 3), ridge).reshape(matrices.shape)


@dataclass(frozen=True, eq=False)
class Constraints:
    """Measured places of points of the template, in the working frame."""

    barycentric: BarycentricPoints
    points: Floats  # (L, 3)
    precision: Floats  # (L, 3, 3): each point's inverse covariance, per mm squared
    covered: Floats  # (L,): the probability that something lies over the point
    invented: Floats  # (L,): the probability that the surface there was made up, as a cap or a filled hole is

    @staticmethod
    def at(
        barycentric: BarycentricPoints, points: Floats, deviation: Floats | float, covered: Floats | float = 0.0
    ) -> "Constraints":
        """Constraints that are `deviation` mm uncertain along every axis."""
        ones = np.ones(len(points))
        return Constraints(
            barycentric, points, (ones / np.square(deviation))[:, None, None] * IDENTITY, ones * covered, 0 * ones
        )

    @cached_property
    def covariance(self) -> Floats:
        return inverted(self.precision, LEAST_PRECISION)

    def loosened(self, deviation: float) -> Floats:
        """The precisions after independent noise of `deviation` mm is added."""
        return inverted(self.covariance, deviation**2)

    def moved(self, pose: Floats) -> "Constraints":
        back = np.linalg.inv(pose[:3, :3])
        return replace(self, points=move(pose, self.points), precision=back.T @ self.precision @ back)
