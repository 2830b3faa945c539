"""Points spread evenly over a mesh, however its vertices are spread."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, cross, dot, minus, row_of

# Multiples of these two fill a square evenly, whichever stretch of them falls on one triangle.
STRIDES = (0.7548776662466927, 0.5698402909980532)
STRETCH = 15  # triangles


@kernel
def longer_edges(vertices: Floats, triangles: Ints, stride: int) -> Floats:
    """Of every so many triangles, the longer edge at the first corner, where that is finite and not 0."""
    edges, count = np.empty(len(triangles) // stride + 1), 0
    for t in range(0, len(triangles), stride):
        a = row_of(vertices, triangles[t, 0])
        ab, ac = minus(row_of(vertices, triangles[t, 1]), a), minus(row_of(vertices, triangles[t, 2]), a)
        edges[count] = np.sqrt(max(dot(ab, ab), dot(ac, ac)))
        count += 0 < dot(ab, ab) + dot(ac, ac) < np.inf
    return edges[:count]


@kernel
def running_areas(vertices: Floats, triangles: Ints, longest: float) -> Floats:
    """The cumulative area (T,). A triangle has none if a corner is not finite, or over `longest` from the first."""
    running, total = np.empty(len(triangles)), 0.0
    for t in range(len(triangles)):
        a = row_of(vertices, np.uint32(triangles[t, 0]))
        ab = minus(row_of(vertices, np.uint32(triangles[t, 1])), a)
        ac = minus(row_of(vertices, np.uint32(triangles[t, 2])), a)
        normal = cross(ab, ac)
        area = 0.5 * np.sqrt(dot(normal, normal))
        running[t] = total = total + (area if area < np.inf and max(dot(ab, ab), dot(ac, ac)) <= longest**2 else 0.0)
    return running


@kernel
def sample_surface(
    vertices: Floats, triangles: Ints, running: Floats, origin: Floats, scale: float, points: Floats, normals: Floats
) -> None:
    """Fill points (n, 3) with (place - origin) * scale at equal steps of area, and normals (n, 3) with unit normals.

    running (T,) is the cumulative sum of the triangles' weights, which are 0 where their areas are, and not all 0.
    """
    # A coarse table from area to triangle, and then counting, take no branch that the processor could not foresee.
    step, owners = running[-1] / len(points), np.zeros(len(points) + 1, np.uint32)
    for first in range(0, len(running), STRETCH):
        owners[np.uint32(min(running[first] / step + 0.5, len(points)))] = first
    t, last = np.uint32(0), np.uint32(len(running) - 1)
    for i in range(len(points)):
        t = max(t, owners[i])
        found, target = t, (i + 0.5) * step
        for ahead in range(t, min(t + np.uint32(STRETCH + 1), last)):
            found += np.uint32(running[ahead] <= target)
        owners[i] = found
    for i in range(len(points)):
        a, b, c = (
            np.uint32(triangles[owners[i], 0]),
            np.uint32(triangles[owners[i], 1]),
            np.uint32(triangles[owners[i], 2]),
        )
        u, v = i * STRIDES[0], i * STRIDES[1]
        u, v = u - np.floor(u), v - np.floor(v)
        beyond = np.floor(u + v)
        u, v = abs(beyond - u), abs(beyond - v)
        normal = area_normal(vertices, a, b, c)
        inverse = 1 / np.sqrt(dot(normal, normal))
        for axis in range(3):
            corner = vertices[a, axis]
            place = corner - origin[axis] + u * (vertices[b, axis] - corner) + v * (vertices[c, axis] - corner)
            points[i, axis], normals[i, axis] = place * scale, normal[axis] * inverse
