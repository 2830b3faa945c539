"""What a stage believes about some points of a face, for the dense fit to follow."""

from dataclasses import dataclass

import numpy as np

from fastlm.model import Anchors
from fastlm.surface.pose import move
from fastlm_kernels.arrays import Floats


@dataclass(frozen=True, eq=False)
class Guides:
    """Measured places of points of the template, in the working frame."""

    anchors: Anchors
    points: Floats  # (L, 3)
    precision: Floats  # (L, 3, 3): each point's inverse covariance, per mm squared
    covered: Floats  # (L,): the probability that something lies over the point

    @staticmethod
    def at(anchors: Anchors, points: Floats, deviation: Floats | float, covered: Floats | float = 0.0) -> "Guides":
        """Guides that are `deviation` mm uncertain along every axis."""
        ones = np.ones(len(points))
        return Guides(anchors, points, (ones / np.square(deviation))[:, None, None] * np.eye(3), ones * covered)

    def moved(self, pose: Floats) -> "Guides":
        back = np.linalg.inv(pose[:3, :3])
        return Guides(self.anchors, move(pose, self.points), back.T @ self.precision @ back, self.covered)
