"""Whether a closest point is the same skin as the point that sought it."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import dot, minus, row_of

SIDEWAYS = 0.35  # mm that a closest point may lie to one side before it counts as the rim of a hole
ON_EDGE = 1e-5  # a barycentric weight


@kernel
def correspondence_gaps(
    points: Floats, normals: Floats, closest: tuple[Floats, Ints, Floats, Floats], agreement: float
) -> Floats:
    """(n,): the distance from each point to its closest point along its unit normal.

    `closest` is what `closest_in_slots` gives. The gap is NaN where no triangle was found, where the point lies past an
    edge of the mesh, and where the cosine between the surfaces is below `agreement` in size.
    """
    (places, found, weights, facings), gaps = closest, np.empty(len(points), np.float32)
    for i in range(len(points)):
        offset, normal, facing = minus(row_of(places, i), row_of(points, i)), row_of(normals, i), row_of(facings, i)
        gap, size = dot(offset, normal), dot(facing, facing)
        alike = dot(facing, normal) ** 2 >= agreement**2 * size
        # Over a ridge the offset leans a little from either surface's normal, and past a border it leans far.
        over = dot(offset, offset) <= SIDEWAYS**2 + 2 * max(gap * gap, dot(offset, facing) ** 2 / size)
        inside = min(weights[i, 0], weights[i, 1], weights[i, 2]) > ON_EDGE
        gaps[i] = gap if (found[i] >= 0) & (alike if inside else over) else np.nan
    return gaps
