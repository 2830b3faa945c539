"""A surface as a range map."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel

# Barycentric slack, so that rounding opens no crack along an edge that two triangles share.
SLACK = np.float32(1e-4)
ZERO, ONE = np.float32(0), np.float32(1)
EMPTY, CLIFF = np.float32(-1e15), np.float32(1e30)


@inline
def _bounds(seen: Floats, triangles: Ints, t: Any, depth: Floats) -> tuple[Any, Any, Any, Any]:
    """The first and last column, then row, of the pixels in a triangle's bounding box."""
    a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
    ax, ay, bx, by, cx, cy = seen[a, 0], seen[a, 1], seen[b, 0], seen[b, 1], seen[c, 0], seen[c, 1]
    left, right = max(min(ax, bx, cx), ZERO), min(max(ax, bx, cx), np.float32(depth.shape[1] - 1))
    low, high = max(min(ay, by, cy), ZERO), min(max(ay, by, cy), np.float32(depth.shape[0] - 1))
    return np.ceil(left), np.floor(right), np.ceil(low), np.floor(high)


@kernel
def rasterise(vertices: Floats, triangles: Ints, view: Floats, depth: Floats, owner: Ints) -> None:
    """Raise each pixel of depth to the highest triangle over it, whatever the winding.

    vertices (N, 3) finite float32, triangles (T, 3), view (3, 4) float32 from a point to (column, row, depth).
    depth (H, W) float32 is NaN where nothing is drawn yet. owner (H, W) takes the triangle's number, unless empty.
    """
    height, width = depth.shape
    for r in range(height):
        for k in range(width):
            depth[r, k] = max(EMPTY, depth[r, k])
    seen = np.empty((len(vertices), 3), np.float32)
    for i in range(len(vertices)):
        for axis in range(3):
            line = view[axis]
            seen[i, axis] = line[0] * vertices[i, 0] + line[1] * vertices[i, 1] + line[2] * vertices[i, 2] + line[3]
    # Most triangles cover a pixel or none, so what costs is a branch that the processor cannot foresee. Those that
    # cover none are weeded out without one, and the others are drawn in tiles of 2 by 2, which are seldom two.
    drawn, count = np.empty(len(triangles) + 1, np.uint32), np.uint32(0)
    for t in range(len(triangles)):
        left, right, low, high = _bounds(seen, triangles, t, depth)
        drawn[count] = t
        count += np.uint32((left <= right) & (low <= high))
    for t in drawn[:count]:
        left, right, low, high = _bounds(seen, triangles, t, depth)
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        ax, ay, bx, by, cx, cy = seen[a, 0], seen[a, 1], seen[b, 0], seen[b, 1], seen[c, 0], seen[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if not 1e-9 < abs(area) < np.inf:
            continue
        inverse = ONE / area
        b_x, b_y, c_x, c_y = (cy - ay) * inverse, (ax - cx) * inverse, (ay - by) * inverse, (bx - ax) * inverse
        az, b_z, c_z = seen[a, 2], seen[b, 2] - seen[a, 2], seen[c, 2] - seen[a, 2]
        first, last, top = int(left), int(right), int(high)
        tile_x, tile_y = first, int(low)
        while tile_y <= top:
            for corner in range(4):
                column, row = np.uint32(min(tile_x + (corner & 1), last)), np.uint32(min(tile_y + (corner >> 1), top))
                x, y = np.float32(column) - ax, np.float32(row) - ay
                u, v = b_x * x + b_y * y, c_x * x + c_y * y
                # Outside the triangle, the second term is far below EMPTY.
                z = min(az + u * b_z + v * c_z, (min(u, v, ONE - u - v) + SLACK) * CLIFF)
                if owner.size and z > depth[row, column]:
                    owner[row, column] = t
                depth[row, column] = max(depth[row, column], z)
            ends = int(tile_x + 2 > last)
            tile_x, tile_y = tile_x + 2 - ends * (tile_x + 2 - first), tile_y + 2 * ends
    for r in range(height):
        for k in range(width):
            depth[r, k] = depth[r, k] if depth[r, k] > EMPTY else np.float32(np.nan)
