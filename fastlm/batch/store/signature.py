"""A few numbers that tell a surface from any other, whatever file it is saved in."""

import math
from typing import Any

import numpy as np

from fastlm.core.scan import Scan

# Of the surface's radius. Rounding averages out over the vertices, so six digits, or two decimals in mm, stay below.
TOLERANCE = 3e-6


def surface_signature(scan: Scan) -> str:
    """The number of corners, and their radius, mean and second moments.

    Corners are counted for each triangle, so the order of the vertices does not matter, nor whether they are shared.
    """
    from fastlm_kernels.corner_moments import corner_moments  # here, so that a process that only stores loads no Numba

    points, triangles = scan.vertices, scan.triangles
    finite: Any = np.ones(len(points), bool)
    if not np.isfinite(points).all():
        finite = np.isfinite(points).all(axis=1)
        points = np.where(finite[:, None], points, 0)
        triangles = None if triangles is None else triangles[finite[triangles].all(axis=1)]
    counts = (finite & (triangles is None)).astype(np.int32)
    corners = np.require(np.empty((0, 3)) if triangles is None else triangles, np.int32, ("C", "W"))
    count, x, y, z, *moments = corner_moments(np.require(points, np.float64, ("C", "W")), corners, counts)
    radius = math.sqrt(moments[0] + moments[3] + moments[5]) or 1.0
    numbers = (count, radius, x, y, z, *(moment / radius for moment in moments))
    return " ".join(f"{number:.13g}" for number in numbers)


def same_surface(one: str, other: str) -> bool:
    """Whether two signatures agree. An empty one, of a file that could not be read, agrees with none."""
    if not one or not other or one == other:
        return bool(one and other)
    slack = min(TOLERANCE * radius_of(one), 0.5)  # the counts must be equal in any unit
    return all(abs(float(a) - float(b)) <= slack for a, b in zip(one.split(), other.split(), strict=True))


def radius_of(signature: str) -> float:
    return float(signature.split(" ", 2)[1])
