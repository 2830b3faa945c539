"""Robust point-to-plane fitting, for any surface that moves linearly with some parameters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastlm.detection.registration.correspondences import correspondences, robust_weights
from fastlm.geometry.closest import SurfaceIndex
from fastlm_kernels.arrays import Floats


@dataclass(frozen=True)
class Schedule:
    tolerances: tuple[float, ...]  # mm: the gap that each step takes as ordinary. As it falls, hair and hands drop out.
    agreement: float  # the least cosine between the fitted surface and one that it follows
    margin: float = 0.0  # mm beyond twice the tolerance, within which the scan is looked for
    first_stride: int = 1  # of so many points, one takes part in the first step, which need only come near


def point_to_plane(
    index: SurfaceIndex,
    schedule: Schedule,
    parameters: Floats,
    surface: Callable[[Floats], tuple[Floats, Floats]],
    step: Callable[[Floats, Floats, Floats, Floats, float], Floats],
) -> Floats:
    """The parameters that lay a surface on the scan.

    `surface` gives the points and normals that parameters make. `step` gives better parameters from the present ones,
    the normals, the gaps along them, the roots of the gaps' robust weights, and the step's tolerance.
    """
    stride = schedule.first_stride
    for tolerance in schedule.tolerances:
        points, normals = surface(parameters)
        gaps, reach = np.full(len(points), np.nan, np.float32), 2 * tolerance + schedule.margin
        gaps[::stride] = correspondences(
            index, points[::stride].copy(), normals[::stride].copy(), reach, schedule.agreement
        )[1]
        roots, stride = np.sqrt(stride * robust_weights(gaps, tolerance)), 1
        parameters = step(parameters, normals, np.where(roots > 0, gaps, 0), roots, tolerance)
    return parameters
