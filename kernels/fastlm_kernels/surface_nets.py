"""The zero level of a volume as a mesh, with one vertex in each cell that it crosses."""

import numpy as np

from fastlm_kernels.arrays import Bytes, Floats, Ints
from fastlm_kernels.jit import inline, kernel

INSIDE, OUTSIDE, UNKNOWN = 1, 2, 4  # bits, so that those of a cell's corners can be joined


@inline
def _join_sides(plane: Floats, sides: Bytes) -> None:
    """For each square of four voxels in a flattened plane with rows of len(plane) - len(sides): its corners' bits."""
    bits = np.empty(len(plane) + 1, np.uint8)
    for i in range(len(plane)):
        bits[i] = INSIDE if plane[i] < 0 else OUTSIDE if plane[i] >= 0 else UNKNOWN
    bits[-1] = UNKNOWN
    right, below = bits[1:], bits[len(plane) - len(sides) :]
    across = below[1:]
    for i in range(len(sides)):
        sides[i] = bits[i] | right[i] | below[i] | across[i]


@kernel
def surface_nets(volume: Floats, cells: int) -> tuple[Floats, Ints]:
    """Mesh volume (X, Y, Z), which is positive outside and NaN where unknown. `cells` is at least its known voxels.

    Returns vertices in voxels, and triangles that wind anticlockwise as seen from outside.
    """
    size_x, size_y, size_z = volume.shape
    vertices, triangles = np.empty((cells, 3), np.float32), np.empty((6 * cells, 3), np.int32)
    number = np.empty((2, size_y, size_z), np.int32)  # the vertices of this slice of cells and of the one before
    corners = np.empty(8, np.float32)
    sides = np.empty((2, max(size_y - 1, 0) * size_z), np.uint8)
    count = faces = 0
    for x in range(size_x - 1):
        here, before = number[x % 2], number[1 - x % 2]
        here[:] = -1
        for plane in range(x + (x > 0), x + 2):
            _join_sides(volume[plane].ravel(), sides[plane % 2])
        joined = sides[0] | sides[1]
        for y in range(size_y - 1):
            row = joined[y * size_z :]
            for z in range(size_z - 1):
                if row[np.uint64(z)] != INSIDE | OUTSIDE:
                    continue
                for corner in range(8):
                    corners[corner] = volume[x + (corner & 1), y + (corner >> 1 & 1), z + (corner >> 2)]
                crossings = 0
                vertices[count] = 0
                for corner in range(8):
                    for axis in range(3):
                        start, end = corners[corner], corners[corner | 1 << axis]
                        if (start < 0) != (end < 0):
                            crossings += 1
                            for other in range(3):
                                vertices[count, other] += corner >> other & 1
                            vertices[count, axis] += start / (start - end)
                for axis in range(3):
                    vertices[count, axis] = vertices[count, axis] / crossings + (x, y, z)[axis]
                here[y, z] = count
                # Each crossed edge from the cell's first corner joins the four cells around it.
                for axis in range(3 if min(x, y, z) > 0 else 0):
                    if (corners[0] < 0) == (corners[1 << axis] < 0):
                        continue
                    if axis == 0:
                        b, c, d = here[y - 1, z], here[y - 1, z - 1], here[y, z - 1]
                    elif axis == 1:
                        b, c, d = here[y, z - 1], before[y, z - 1], before[y, z]
                    else:
                        b, c, d = before[y, z], before[y - 1, z], here[y - 1, z]
                    if min(b, c, d) >= 0:
                        if corners[0] >= 0:
                            b, d = d, b
                        triangles[faces, 0], triangles[faces, 1], triangles[faces, 2] = count, b, c
                        triangles[faces + 1, 0], triangles[faces + 1, 1], triangles[faces + 1, 2] = count, c, d
                        faces += 2
                count += 1
    return vertices[:count], triangles[:faces]
