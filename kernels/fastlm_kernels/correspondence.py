"""Whether a closest point is the same skin as the point that sought it."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, dot, minus, row_of

SIDEWAYS = 0.35  # mm that a closest point may lie to one side before it counts as the rim of a hole
ON_EDGE = 1e-5  # a barycentric weight


@kernel
def correspondence_gaps(
    points: Floats,
    normals: Floats,
    closest: Floats,
    weights: Floats,
    found: Ints,
    vertices: Floats,
    triangles: Ints,
    agreement: float,
    gaps: Floats,
) -> None:
    """Fill gaps (n,) with the distance from each point to its closest point along its unit normal.

    closest, weights and found are as `closest_points` leaves them. The gap is NaN where no triangle was found, where
    the point lies past an edge of the mesh, and where the cosine between the surfaces is below `agreement` in size.
    """
    for i in range(len(points)):
        gaps[i] = np.nan
        if found[i] < 0:
            continue
        offset, normal = minus(row_of(closest, i), row_of(points, i)), row_of(normals, i)
        gap = dot(offset, normal)
        a, b, c = row_of(triangles, np.uint32(found[i]))
        facing = area_normal(vertices, np.uint32(a), np.uint32(b), np.uint32(c))
        if min(weights[i, 0], weights[i, 1], weights[i, 2]) > ON_EDGE:
            alike = dot(facing, normal) ** 2 >= agreement**2 * dot(facing, facing)
        else:
            # Over a ridge the offset leans a little from either surface's normal, and past a border it leans far.
            upright = max(gap * gap, dot(offset, facing) ** 2 / dot(facing, facing))
            alike = dot(offset, offset) <= SIDEWAYS**2 + 2 * upright
        if alike:
            gaps[i] = gap
