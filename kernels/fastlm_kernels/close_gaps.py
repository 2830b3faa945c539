"""Laying fitted points on a scan, wherever it shows skin."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.vector import dot, minus, row_of

REACH = 8.0  # mm: the furthest that bare skin lies from the constrained fit, on the most unusual face
COVERED = 0.35  # the probability from which a point is never laid on the scan


@inline
def _is_skin(gap: Any, no_skin: Any) -> bool:
    """The likelier an occlusion, the less a surface in front of the fit is taken for skin."""
    bare = max(1 - no_skin / COVERED, 0.0)
    return bool((gap < REACH * bare * bare) & (gap > -REACH * bare))


@kernel
def weighed_gaps(rows: Ints, gaps: Floats, weights: Floats, normals: Floats, no_skin: Floats) -> Floats:
    """(P, 4): at each of the rows that meets skin, its gap along its normal times its weight, and that weight."""
    sums = np.zeros((len(normals), 4), np.float32)
    for k, i in enumerate(rows):
        if _is_skin(gaps[k], no_skin[i]):
            for axis in range(3):
                sums[i, axis] = normals[i, axis] * gaps[k] * weights[k]
            sums[i, 3] = weights[k]
    return sums


@kernel
def step_by(points: Floats, sums: Floats, fading: float) -> Floats:
    """Points (P, 3) moved by the weighted means in sums (P, 4), which fade where the weight is below `fading`."""
    moved = np.empty(points.shape, np.float32)
    for i in range(len(points)):
        for axis in range(3):
            moved[i, axis] = points[i, axis] + sums[i, axis] / (sums[i, 3] + np.float32(fading))
    return moved


@kernel
def lay_on_skin(
    fitted: Floats, points: Floats, normals: Floats, closest: Floats, gaps: Floats, no_skin: Floats
) -> Bools:
    """Move each of points (P, 3) to its closest, if that is skin by its whole gap from `fitted`. Gives which were."""
    seen = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        seen[i] = _is_skin(gaps[i] + dot(minus(row_of(points, i), row_of(fitted, i)), row_of(normals, i)), no_skin[i])
        if seen[i]:
            points[i, 0], points[i, 1], points[i, 2] = row_of(closest, i)
    return seen
