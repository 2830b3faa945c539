"""Whether a closest point is the same skin as the point that sought it."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, dot, minus, row_of

SIDEWAYS = 0.35  # mm that a closest point may lie to one side before it counts as the rim of a hole


@kernel
def contact_gaps(
    points: Floats,
    normals: Floats,
    closest: Floats,
    found: Ints,
    vertices: Floats,
    triangles: Ints,
    agreement: float,
    gaps: Floats,
) -> None:
    """Fill gaps (n,) with the distance from each point to its closest point along its unit normal.

    The gap is NaN where no triangle was found, where the point lies past an edge of the mesh, and where the cosine
    between the two surfaces, of either sign, is below `agreement`.
    """
    for i in range(len(points)):
        gaps[i] = np.nan
        if found[i] < 0:
            continue
        t = np.uint32(found[i])
        facing = area_normal(
            vertices, np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        )
        offset, normal, size = minus(row_of(closest, i), row_of(points, i)), row_of(normals, i), dot(facing, facing)
        # Over a convex edge the offset leans a little from the triangle's normal, and past a border it leans far.
        over = (dot(offset, offset) - SIDEWAYS**2) * size <= 2 * dot(offset, facing) ** 2
        if over and dot(facing, normal) ** 2 >= agreement**2 * size:
            gaps[i] = dot(offset, normal)
