"""What the regressors see, and what their outputs mean."""

from dataclasses import dataclass

import numpy as np

from fastlm.model.layouts import RegressionLayout
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.probe_ranges import FEATURES, probe_ranges

SIDES = np.array([[1, 1, 1], [-1, 1, 1]], np.float32)  # a regressor sees the face, and then its mirror image
COARSE, FINE = LEVELS = range(2)
# The offset; a lower triangle whose square is the precision that the regressor adds; the odds that the point is
# covered; and, unless the model is older, the odds that the surface there was made up.
OFFSET, TRIANGLE, NO_SKIN, OUTPUTS = slice(0, 3), slice(3, 9), slice(9, None), 11
LOWER = np.tril_indices(3)
NO_WARPS = np.empty((0, 7), np.float32)


@dataclass(frozen=True, eq=False)
class Patches:
    """Where the regressors of one level look."""

    matrices: Floats  # (views, 3, 4)
    pixel: float
    views: Ints  # (regressors * 2, patches): each patch's range map
    steps: Floats  # the same shape: its cell in mm, negative in the mirror

    @staticmethod
    def of(layout: RegressionLayout, views: Ints, level: int) -> "Patches":
        """Given each regressor's two views (regressors, 2)."""
        both = np.stack([views, np.array(layout.mirrored_views, np.int32)[views]], axis=1)
        return Patches(
            np.array([view.matrix[:3] for view in layout.views], np.float32),
            float(layout.views[0].pixel),
            np.ascontiguousarray(both[..., layout.patch_views].reshape(-1, len(layout.patch_views))),
            np.tile(np.outer([1, -1], layout.steps[level]), (len(views), 1)).astype(np.float32),
        )

    def look(self, maps: Floats, points: Floats, zoom: Floats | None = None, warps: Floats = NO_WARPS) -> Floats:
        """The inputs (regressors, 2, inputs) of regressors that stand at points (regressors, 2, 3)."""
        features = np.empty((len(self.views), self.views.shape[1] * FEATURES), np.float32)
        places, steps = points.reshape(-1, 3).astype(np.float32), self.steps if zoom is None else self.steps * zoom
        probe_ranges(maps, self.matrices, places, self.views, steps, self.pixel, warps, features)
        return features.reshape(-1, 2, features.shape[1])


def triangles_of(outputs: Floats) -> Floats:
    """The lower triangular matrices (..., 3, 3) in outputs (..., outputs)."""
    matrices = np.zeros((*outputs.shape[:-1], 3, 3), outputs.dtype)
    matrices[..., LOWER[0], LOWER[1]] = outputs[..., TRIANGLE]
    return matrices
