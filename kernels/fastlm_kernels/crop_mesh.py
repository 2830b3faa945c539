"""The part of a mesh that lies in a box."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import row_of, transformed


@kernel
def crop_mesh(
    vertices: Floats, triangles: Ints, pose: Floats, box: Floats, longest: float
) -> tuple[Floats, Ints, Ints]:
    """Move vertices (N, 3) by pose (4, 4), and keep the triangles with a corner in box (2, 3), low then high.

    Triangles with a NaN corner, a repeated corner or an edge over `longest` are dropped. Returns the float32
    vertices that are still used, the triangles renumbered, and each one's number in the input.
    """
    moved = np.empty((len(vertices), 3), np.float32)
    inside = np.empty(len(vertices), np.bool_)
    poses, low, high = pose.reshape(1, 4, 4), row_of(box, 0), row_of(box, 1)
    for i in range(len(vertices)):
        x, y, z = moved[i, 0], moved[i, 1], moved[i, 2] = transformed(poses, 0, row_of(vertices, i))
        inside[i] = (x >= low[0]) & (x <= high[0]) & (y >= low[1]) & (y <= high[1]) & (z >= low[2]) & (z <= high[2])
    number = np.zeros(len(vertices), np.int32)
    kept, sources = np.empty((len(triangles), 3), np.int32), np.empty(len(triangles), np.int32)
    count, limit = 0, np.float32(longest * longest)
    for t in range(len(triangles)):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        if not (inside[a] or inside[b] or inside[c]):
            continue
        ab = bc = ca = np.float32(0)
        for axis in range(3):
            ab += (moved[a, axis] - moved[b, axis]) ** 2
            bc += (moved[b, axis] - moved[c, axis]) ** 2
            ca += (moved[c, axis] - moved[a, axis]) ** 2
        if 0 < ab <= limit and 0 < bc <= limit and 0 < ca <= limit:
            kept[count, 0], kept[count, 1], kept[count, 2], sources[count] = a, b, c, t
            number[a] = number[b] = number[c] = 1
            count += 1
    used = 0
    for i in range(len(vertices)):
        if number[i]:
            moved[used, 0], moved[used, 1], moved[used, 2], number[i] = moved[i, 0], moved[i, 1], moved[i, 2], used
            used += 1
    for t in range(count if used < len(vertices) else 0):
        for corner in range(3):
            kept[t, corner] = number[np.uint32(kept[t, corner])]
    return moved[:used], kept[:count], sources[:count]
