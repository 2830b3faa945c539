"""How the points of a fitted surface meet a scan."""

import numpy as np

from fastlm.geometry.closest import Closest, SurfaceIndex
from fastlm_kernels.arrays import Floats
from fastlm_kernels.correspondence import correspondence_gaps


def correspondences(
    index: SurfaceIndex, points: Floats, normals: Floats, reach: float, agreement: float
) -> tuple[Closest, Floats]:
    """(the closest points, the mm to each along the normal). Points and normals are float32.

    A gap is NaN past `reach`, past the scan's edge, and where the cosine between the surfaces is below `agreement`.
    """
    closest = index.closest(points, reach)
    return closest, correspondence_gaps(
        points, normals, (closest.points, closest.triangles, closest.weights, closest.normals), float(agreement)
    )


def robust_weights(gaps: Floats, tolerance: Floats | float) -> Floats:
    """From 1 for a perfect correspondence, through a quarter at `tolerance`, to 0 for none."""
    return np.fmax(1 / (1 + np.square(gaps / tolerance)) ** 2, 0)
