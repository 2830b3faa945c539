"""The volume that a mesh sweeps as its vertices move in straight lines."""

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import cross, dot, minus, row_of


@kernel
def swept_volumes(vertices: Floats, triangles: Ints, steps: Floats, volumes: Floats) -> None:
    """Add each vertex's share to volumes (N,). It is positive on the side from which triangles wind anticlockwise."""
    for t in range(len(triangles)):
        a, b, c = row_of(triangles, t)
        ab, ac = minus(row_of(vertices, b), row_of(vertices, a)), minus(row_of(vertices, c), row_of(vertices, a))
        uv, uw = minus(row_of(steps, b), row_of(steps, a)), minus(row_of(steps, c), row_of(steps, a))
        # The triangle's area vector is quadratic along the way, and these are the terms of twice its mean.
        still, left, right, moving = cross(ab, ac), cross(uv, ac), cross(ab, uw), cross(uv, uw)
        for corner in (a, b, c):
            step = row_of(steps, corner)
            volumes[corner] += (dot(still, step) + (dot(left, step) + dot(right, step)) / 2 + dot(moving, step) / 3) / 6
