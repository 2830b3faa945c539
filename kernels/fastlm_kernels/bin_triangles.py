"""A mesh's triangles, in packets of near neighbours that are listed in a uniform grid of cells."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, least, load, most
from fastlm_kernels.packets import pack_triangle

PARTS = 4  # of a cell along each axis, whose order on a Z curve makes a packet compact


@inline
def cell_of(value: Any, origin: Any, per_cell: Any, cells: Any) -> int:
    """On one axis. The outer cells have no end, and NaN is in the first."""
    place, last = (value - origin) * per_cell, np.float32(cells - 1)
    place = place if place > np.float32(0) else np.float32(0)
    return int(place if place < last else last)


@kernel
def pack_neighbours(vertices: Floats, triangles: Ints, origin: Floats, cell: float, shape: Ints) -> tuple[Floats, Ints]:
    """(packets (Q, 9, 8), their triangles' numbers (Q, 8)). Those of a packet have their middles in one cell.

    vertices (N, 3) finite float32, origin (3,) float32, shape (3,) cells. Spare lanes repeat a triangle.
    """
    per_part, third, count = np.float32(PARTS / cell), np.float32(1 / 3), len(triangles)
    cells, parts = np.empty(count, np.uint32), np.empty(count, np.uint8)
    in_cell, in_part = np.zeros(shape[0] * shape[1] * shape[2], np.uint32), np.zeros(PARTS**3 + 1, np.uint32)
    for t in range(count):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        home = part = 0
        for axis in range(3):
            middle = (vertices[a, axis] + vertices[b, axis] + vertices[c, axis]) * third
            step = cell_of(middle, origin[axis], per_part, PARTS * shape[axis])
            home, part = home * shape[axis] + (step >> 2), 2 * part + (step & 1) + 4 * (step & 2)
        cells[t], parts[t] = home, part
        in_cell[np.uint32(home)] += 1
        in_part[np.uint32(part + 1)] += 1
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
    return packets, numbers.reshape(-1, WIDTH)


@kernel
def bin_packets(packets: Floats, origin: Floats, cell: float, shape: Ints) -> tuple[Ints, Ints, Floats]:
    """List each packet in every cell that its bounding box touches.

    Returns (starts, members, boxes): cell c, in row-major order, holds members[starts[c]:starts[c + 1]]. boxes (Q, 8)
    has each packet's low corner, its high corner negated, and two zeros.
    """
    per_cell, boxes = np.float32(1 / cell), np.zeros((len(packets), WIDTH), np.float32)
    spans, starts = np.empty((len(packets), 6), np.int32), np.zeros(shape[0] * shape[1] * shape[2] + 1, np.int32)
    listed = 0
    for q in range(len(packets)):
        touched = 1
        for axis in range(3):
            at = (9 * q + axis) * WIDTH
            a, b, c = load(packets, at), load(packets, at + 3 * WIDTH), load(packets, at + 6 * WIDTH)
            low, high = least(min(min(a, b), c)), most(max(max(a, b), c))
            boxes[q, axis], boxes[q, axis + 3] = low, -high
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
    return starts, members, boxes
