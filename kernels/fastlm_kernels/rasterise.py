"""A surface as a range map."""

import math

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel

# Barycentric slack, so that rounding opens no crack along an edge that two triangles share.
SLACK = np.float32(1e-4)


@kernel
def rasterise(vertices: Floats, triangles: Ints, view: Floats, depth: Floats, owner: Ints) -> None:
    """Raise each pixel of depth to the highest triangle over it, whatever the winding.

    vertices (N, 3) finite float32, triangles (T, 3), view (3, 4) float32 from a point to (column, row, depth).
    depth (H, W) float32 is NaN where nothing is drawn yet. owner (H, W) takes the triangle's number, unless empty.
    """
    height, width = depth.shape
    seen = np.empty((len(vertices), 3), np.float32)
    for i in range(len(vertices)):
        for axis in range(3):
            row = view[axis]
            seen[i, axis] = row[0] * vertices[i, 0] + row[1] * vertices[i, 1] + row[2] * vertices[i, 2] + row[3]
    zero, last_column, last_row = np.float32(0), np.float32(width - 1), np.float32(height - 1)
    for t in range(len(triangles)):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        ax, ay, bx, by, cx, cy = seen[a, 0], seen[a, 1], seen[b, 0], seen[b, 1], seen[c, 0], seen[c, 1]
        left, right = np.ceil(max(min(ax, bx, cx), zero)), np.floor(min(max(ax, bx, cx), last_column))
        low, high = np.ceil(max(min(ay, by, cy), zero)), np.floor(min(max(ay, by, cy), last_row))
        if left > right or low > high:
            continue
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-9 or not math.isfinite(area):
            continue
        inverse = np.float32(1) / area
        b_x, b_y, c_x, c_y = (cy - ay) * inverse, (ax - cx) * inverse, (ay - by) * inverse, (bx - ax) * inverse
        az, b_z, c_z = seen[a, 2], seen[b, 2] - seen[a, 2], seen[c, 2] - seen[a, 2]
        for y in range(np.uint32(low), np.uint32(high) + np.uint32(1)):
            dy = np.float32(y) - ay
            for x in range(np.uint32(left), np.uint32(right) + np.uint32(1)):
                dx = np.float32(x) - ax
                u, v = b_x * dx + b_y * dy, c_x * dx + c_y * dy
                if min(u, v, np.float32(1) - u - v) >= -SLACK:
                    z = az + u * b_z + v * c_z
                    if not z <= depth[y, x]:
                        depth[y, x] = z
                        if owner.size:
                            owner[y, x] = t
