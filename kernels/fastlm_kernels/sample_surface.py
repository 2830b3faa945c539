"""Points spread evenly over a mesh, however its vertices are spread."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, cross, dot, minus, row_of

# Multiples of these two fill a square evenly, whichever stretch of them falls on one triangle.
STRIDES = (0.7548776662466927, 0.5698402909980532)


@kernel
def triangle_areas(vertices: Floats, triangles: Ints, longest: float, areas: Floats) -> None:
    """Fill areas (T,) float64. It is 0 where a corner is not finite, or is further than `longest` from the first."""
    for t in range(len(triangles)):
        a = row_of(vertices, np.uint32(triangles[t, 0]))
        ab = minus(row_of(vertices, np.uint32(triangles[t, 1])), a)
        ac = minus(row_of(vertices, np.uint32(triangles[t, 2])), a)
        normal = cross(ab, ac)
        area = 0.5 * np.sqrt(dot(normal, normal))
        areas[t] = area if area < np.inf and max(dot(ab, ab), dot(ac, ac)) <= longest * longest else 0.0


@kernel
def sample_surface(
    vertices: Floats, triangles: Ints, running: Floats, origin: Floats, scale: float, points: Floats, normals: Floats
) -> None:
    """Fill points (n, 3) with (place - origin) * scale at equal steps of area, and normals (n, 3) with unit normals.

    running (T,) is the cumulative sum of the triangles' weights, which are 0 where their areas are, and not all 0.
    """
    step, t, last = running[-1] / len(points), 0, len(running) - 1
    for i in range(len(points)):
        target = (i + 0.5) * step
        while t + 16 < last and running[t + 16] <= target:
            t += 16
        while t < last and running[t] <= target:
            t += 1
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        u, v = i * STRIDES[0], i * STRIDES[1]
        u, v = u - np.floor(u), v - np.floor(v)
        if u + v > 1:
            u, v = 1 - u, 1 - v
        normal = area_normal(vertices, a, b, c)
        inverse = 1 / np.sqrt(dot(normal, normal))
        for axis in range(3):
            corner = vertices[a, axis]
            place = corner - origin[axis] + u * (vertices[b, axis] - corner) + v * (vertices[c, axis] - corner)
            points[i, axis], normals[i, axis] = place * scale, normal[axis] * inverse
