"""A surface's height on several small grids, without visiting every triangle for each."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.rasterise import rasterise

BINS, AT_ONCE = 1024, 62  # strips along each axis, and windows: one for each bit of a mask


@kernel
def rasterise_windows(vertices: Floats, triangles: Ints, corners: Floats, spacing: float, heights: Floats) -> None:
    """Fill heights (L, H, W) with the highest z at each node, or NaN. corners (L, 2) are the first nodes' x and y.

    vertices (N, 3) are float64, and finite where a triangle uses them.
    """
    height, width = heights.shape[1:]
    sizes = ((width - 1) * spacing, (height - 1) * spacing)
    strips, masks = np.empty((len(vertices), 2), np.int16), np.empty(len(triangles), np.int64)
    hits, depth = np.empty(len(triangles), np.int32), np.empty((1, height, width), np.float32)
    view, no_owner = np.zeros((1, 4, 4), np.float32), np.empty((1, 0, 0), np.int32)
    view[0, 0, 0] = view[0, 1, 1] = view[0, 2, 2] = 1
    for first in range(0, len(corners), AT_ONCE):
        some = corners[first : first + AT_ONCE]
        # For each strip, the windows that have begun by it, and those that have not yet ended.
        begun, open_ = np.zeros((2, BINS), np.int64), np.zeros((2, BINS), np.int64)
        for axis in range(2):
            low = high = some[0, axis]
            for n in range(len(some)):
                low, high = min(low, some[n, axis]), max(high, some[n, axis])
            low -= 2 * spacing
            scale = (BINS - 3) / (high + sizes[axis] + 2 * spacing - low)
            for n in range(len(some)):
                start = np.floor((some[n, axis] - low) * scale)
                for strip in range(BINS):
                    begun[axis, strip] |= np.int64(strip >= start) << n
                    open_[axis, strip] |= np.int64(strip <= start + sizes[axis] * scale + 2) << n
            for i in range(len(vertices)):
                place = (vertices[i, axis] - low) * scale
                strips[i, axis] = min(place, BINS - 1) if place > 0 else 0
        count = 0
        for t in range(len(triangles)):
            a, b, c, mask = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2]), -1
            for axis in range(2):
                p, q, r = strips[a, axis], strips[b, axis], strips[c, axis]
                mask &= begun[axis, np.uint32(max(p, q, r))] & open_[axis, np.uint32(min(p, q, r))]
            hits[count], masks[count] = t, mask
            count += mask != 0
        points, faces = np.empty((3 * count, 3), np.float32), np.empty((count, 3), np.int32)
        for n in range(len(some)):
            used, level = 0, 0.0
            for k in range(count):
                if masks[k] >> n & 1:
                    # Single precision holds a surface far from the origin only once it is moved there.
                    level, total = level if used else vertices[triangles[hits[k], 0], 2], 0.0
                    for corner in range(3):
                        i, row = triangles[hits[k], corner], 3 * used + corner
                        x, y, z = vertices[i, 0] - some[n, 0], vertices[i, 1] - some[n, 1], vertices[i, 2] - level
                        points[row, 0], points[row, 1], points[row, 2] = x / spacing, y / spacing, z
                        faces[used, corner] = row
                        total += abs(x) + abs(y) + abs(z)
                    used += total < np.inf
            depth[:] = np.nan
            rasterise(points[: 3 * used], faces[:used], view, depth, no_owner)
            for y in range(height):
                for x in range(width):
                    heights[first + n, y, x] = depth[0, y, x] + level
