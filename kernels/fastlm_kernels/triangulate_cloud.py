"""Triangles for a point cloud, from each point's Delaunay neighbours in its own tangent plane."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.vector import Vector, cross, dot, least_spread, minus, row_of, unit


@inline
def _plane_normal(points: Floats, near: Ints) -> Vector:
    mx = my = mz = xx = xy = xz = yy = yz = zz = 0.0
    for j in near:
        x, y, z = minus(row_of(points, j), row_of(points, near[0]))
        mx, my, mz = mx + x, my + y, mz + z
        xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
    return least_spread(float(len(near)), (mx, my, mz), (xx, xy, xz, yy, yz, zz))


@kernel
def triangulate_cloud(points: Floats, neighbours: Ints) -> Ints:
    """Triangles (T, 3) over points (N, 3) float64, given neighbours (N, K), nearest first, with the point itself.

    Each point offers the fan around its Voronoi cell, so most triangles come three times, corners in rising order.
    A cell's corner further off than its furthest neighbour lies in a hole or past the border, and gives no triangle.
    """
    count, most = 0, neighbours.shape[1]
    triangles = np.empty((8 * len(points) + most + 4, 3), np.int32)
    # A convex polygon: each corner's x and y, and the neighbour that made the side after it.
    cell, clipped = np.empty((most + 5, 3)), np.empty((most + 5, 3))
    for i in range(len(points)):
        normal = _plane_normal(points, neighbours[i])
        if np.isnan(normal[0]) or count + most + 4 > len(triangles):
            continue
        across = unit(cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0)))
        along = cross(normal, across)
        furthest = minus(row_of(points, neighbours[i, most - 1]), row_of(points, i))
        reach, sides = np.sqrt(dot(furthest, furthest)), 4
        for k in range(4):
            cell[k, 0], cell[k, 1], cell[k, 2] = reach * (1 - (k + 1 & 2)), reach * (1 - (k & 2)), -1
        for j in neighbours[i]:
            offset = minus(row_of(points, j), row_of(points, i))
            x, y = dot(offset, across), dot(offset, along)
            limit, kept = (x * x + y * y) / 2, 0
            if limit < 0.1 * dot(offset, offset) or limit == 0:
                continue  # the point itself, or another sheet of the surface above it
            for k in range(sides):
                after = k + 1 if k + 1 < sides else 0
                start, end = cell[k, 0] * x + cell[k, 1] * y - limit, cell[after, 0] * x + cell[after, 1] * y - limit
                if start <= 0 and kept < len(cell):
                    clipped[kept, 0], clipped[kept, 1], clipped[kept, 2] = cell[k, 0], cell[k, 1], cell[k, 2]
                    kept += 1
                if (start <= 0) != (end <= 0) and kept < len(cell):
                    for axis in range(2):
                        clipped[kept, axis] = cell[k, axis] + start / (start - end) * (
                            cell[after, axis] - cell[k, axis]
                        )
                    clipped[kept, 2] = j if start <= 0 else cell[k, 2]
                    kept += 1
            cell, clipped, sides = clipped, cell, kept
        for k in range(sides):
            b, c = int(cell[k - 1 if k else sides - 1, 2]), int(cell[k, 2])
            if min(b, c) >= 0 and b != c and cell[k, 0] ** 2 + cell[k, 1] ** 2 < reach * reach:
                low, high = min(i, b, c), max(i, b, c)
                triangles[count, 0], triangles[count, 1], triangles[count, 2] = low, i + b + c - low - high, high
                count += 1
    return triangles[:count]
