"""A mesh's triangles, in packets of near neighbours that are listed in a uniform grid of cells."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, least, load, most
from fastlm_kernels.packets import pack_triangle
from fastlm_kernels.vector import Vector, dot, minus, row_of

PARTS = 4  # of a cell along each axis, whose order on a Z curve makes a packet compact
# The low corner in float32, the cells in a unit of length, and the cells along each axis.
Grid = tuple[Vector, Any, tuple[int, int, int]]
SAMPLED = 500  # triangles, which are enough to lay out the grid: its outer cells take all that lies beyond them


@inline
def cell_of(value: Any, origin: Any, per_cell: Any, cells: Any) -> int:
    """On one axis. The outer cells have no end, and NaN is in the first."""
    place, last = (value - origin) * per_cell, np.float32(cells - 1)
    place = place if place > np.float32(0) else np.float32(0)
    return int(place if place < last else last)


@kernel
def extent_of(vertices: Floats, triangles: Ints) -> tuple[Vector, Vector, float]:
    """Roughly, a mesh's low and high corner, and the mean length of its edges."""
    low = high = row_of(vertices, np.uint32(triangles[0, 0]))
    length = count = 0.0
    for t in range(0, len(triangles), len(triangles) // SAMPLED + 1):
        a = row_of(vertices, np.uint32(triangles[t, 0]))
        edge = minus(row_of(vertices, np.uint32(triangles[t, 1])), a)
        low, high = (
            (min(low[0], a[0]), min(low[1], a[1]), min(low[2], a[2])),
            (max(high[0], a[0]), max(high[1], a[1]), max(high[2], a[2])),
        )
        length, count = length + np.sqrt(dot(edge, edge)), count + 1
    return low, high, length / count


@kernel
def pack_neighbours(vertices: Floats, triangles: Ints, grid: Grid) -> tuple[Floats, Ints]:
    """(packets (Q, 9, 8), their triangles' numbers (8 Q,)). Those of a packet have their middles in one cell.

    vertices (N, 3) are finite float32. Spare lanes repeat a triangle.
    """
    (origin, per_cell, shape), count, third = grid, len(triangles), np.float32(1 / 3)
    per_part, cells, parts = np.float32(PARTS) * per_cell, np.empty(count, np.uint32), np.empty(count, np.uint32)
    in_cell, in_part = np.zeros(shape[0] * shape[1] * shape[2], np.uint32), np.zeros(PARTS**3 + 1, np.uint32)
    for t in range(count):
        a, b = row_of(vertices, np.uint32(triangles[t, 0])), row_of(vertices, np.uint32(triangles[t, 1]))
        c = row_of(vertices, np.uint32(triangles[t, 2]))
        x = cell_of((a[0] + b[0] + c[0]) * third, origin[0], per_part, PARTS * shape[0])
        y = cell_of((a[1] + b[1] + c[1]) * third, origin[1], per_part, PARTS * shape[1])
        z = cell_of((a[2] + b[2] + c[2]) * third, origin[2], per_part, PARTS * shape[2])
        cells[t] = ((x >> 2) * shape[1] + (y >> 2)) * shape[2] + (z >> 2)
        parts[t] = (x & 2) << 4 | (y & 2) << 3 | (z & 2) << 2 | (x & 1) << 2 | (y & 1) << 1 | z & 1
    for t in range(count):
        in_cell[cells[t]] += 1
        in_part[parts[t] + np.uint32(1)] += 1
    for part in range(PARTS**3):
        in_part[part + 1] += in_part[part]
    order, slots = np.empty(count, np.uint32), 0
    for t in range(count):
        order[in_part[parts[t]]] = t
        in_part[parts[t]] += 1
    for home in range(len(in_cell)):  # from a count to the first slot
        in_cell[home], slots = slots, slots + (in_cell[home] + WIDTH - 1) // WIDTH * WIDTH
    numbers = np.full(slots, -1, np.int32)
    for row in order:
        numbers[in_cell[cells[row]]] = row
        in_cell[cells[row]] += 1
    packets, last = np.empty((slots // WIDTH, 9, WIDTH), np.float32), np.int32(0)
    for slot in range(slots):
        last = numbers[slot] = numbers[slot] if numbers[slot] >= 0 else last
        pack_triangle(vertices, triangles, last, packets, slot)
    return packets, numbers


@kernel
def bin_packets(packets: Floats, grid: Grid) -> tuple[Ints, Ints, Floats]:
    """List each packet in every cell that its bounding box touches.

    Returns (starts, members, boxes): cell c, in row-major order, holds members[starts[c]:starts[c + 1]]. boxes
    (6, members + 8) has each member's low and high corner.
    """
    (origin, per_cell, shape), corners = grid, np.empty((len(packets), 6), np.float32)
    spans, starts = np.empty((len(packets), 6), np.int32), np.zeros(shape[0] * shape[1] * shape[2] + 1, np.int32)
    listed = 0
    for q in range(len(packets)):
        touched = 1
        for axis in range(3):
            at = (9 * q + axis) * WIDTH
            a, b, c = load(packets, at), load(packets, at + 3 * WIDTH), load(packets, at + 6 * WIDTH)
            low, high = least(min(min(a, b), c)), most(max(max(a, b), c))
            corners[q, axis], corners[q, axis + 3] = low, high
            spans[q, axis] = cell_of(low, origin[axis], per_cell, shape[axis])
            spans[q, axis + 3] = cell_of(high, origin[axis], per_cell, shape[axis]) + 1
            touched *= spans[q, axis + 3] - spans[q, axis]
        listed += touched
    homes, owners, entry = np.empty(listed, np.uint32), np.empty(listed, np.uint32), 0
    for q in range(len(packets)):
        x, y, z = spans[q, 0], spans[q, 1], spans[q, 2]
        while x < spans[q, 3]:  # as one loop, whose end the processor mistakes once
            homes[entry], owners[entry], entry = (x * shape[1] + y) * shape[2] + z, q, entry + 1
            z = z + 1 if z + 1 < spans[q, 5] else spans[q, 2]
            y += z == spans[q, 2]
            x, y = x + (y == spans[q, 4]), y if y < spans[q, 4] else spans[q, 1]
    for home in homes:
        starts[home] += 1
    running = 0
    for index in range(len(starts)):
        starts[index] = running = running + starts[index]
    members = np.empty(listed, np.uint32)
    for entry in range(listed):
        starts[homes[entry]] -= 1
        members[np.uint32(starts[homes[entry]])] = owners[entry]
    boxes = np.zeros((6, listed + WIDTH), np.float32)
    for entry in range(listed):
        for axis in range(6):
            boxes[axis, entry] = corners[members[entry], axis]
    return starts, members, boxes
