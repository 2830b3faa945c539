"""Where a line of sight first meets a mesh."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.vector import Vector, dot, minus, row_of

SLACK = 1e-9  # of a triangle's size, so that rounding lets no ray slip between two neighbours


@kernel
def cast_ray(vertices: Floats, triangles: Ints, origin: Floats, axes: Floats) -> float:
    """The least t, of either sign, at which origin + t * axes[2] lies on a triangle of any winding. Infinity for none.

    axes (3, 3) are orthonormal rows. One ray needs no index: a triangle wholly to one side of it costs three bytes.
    """
    start = origin[0], origin[1], origin[2]
    frame = row_of(axes, 0), row_of(axes, 1), row_of(axes, 2)
    sides = np.empty(len(vertices), np.uint8)
    for row in range(len(vertices)):
        x, y, _ = _seen(row_of(vertices, row), start, frame)
        sides[row] = (x > 0) + 2 * (x < 0) + 4 * (y > 0) + 8 * (y < 0)
    nearest = np.inf
    for t in range(len(triangles)):
        i, j, k = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        if sides[i] & sides[j] & sides[k]:
            continue
        a = _seen(row_of(vertices, i), start, frame)
        b = _seen(row_of(vertices, j), start, frame)
        c = _seen(row_of(vertices, k), start, frame)
        u, v, w = b[0] * c[1] - b[1] * c[0], c[0] * a[1] - c[1] * a[0], a[0] * b[1] - a[1] * b[0]
        area = u + v + w
        if area != 0 and min(u / area, v / area, w / area) >= -SLACK:
            nearest = min(nearest, (u * a[2] + v * b[2] + w * c[2]) / area)
    return nearest


@inline
def _seen(point: Vector, start: Vector, frame: tuple[Vector, Vector, Vector]) -> Vector:
    offset = minus(point, start)
    return dot(offset, frame[0]), dot(offset, frame[1]), dot(offset, frame[2])
