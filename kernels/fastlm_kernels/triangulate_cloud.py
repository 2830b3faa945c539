"""Triangles for a point cloud, from each point's Delaunay neighbours in its own tangent plane."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.kd_tree import NEIGHBOURS
from fastlm_kernels.lanes import WIDTH, bits, every, gather, load, lowest_bit, sqrt, store, where
from fastlm_kernels.least_spread import least_spread, unit_lanes
from fastlm_kernels.vector import Vector, cross, dot, minus

IN_LINE = 1e-20  # in place of 0, so that a nearer neighbour in the same line still hides a further one
# A stray's neighbours lie so many times further than the median point's do, or than its nearest neighbours' own do.
LONELY, APART, NEAREST = 7.0, 2.0, 5
FAN = WIDTH  # the most triangles that a point offers. Its neighbours offer any others.


@inline
def _at(columns: Floats, rows: Any) -> Vector:
    return gather(columns, rows), gather(columns, rows + columns.shape[1]), gather(columns, rows + 2 * columns.shape[1])


@inline
def _offset(offsets: Floats, k: int) -> Vector:
    return load(offsets, 3 * k * WIDTH), load(offsets, (3 * k + 1) * WIDTH), load(offsets, (3 * k + 2) * WIDTH)


@inline
def _tangents(offsets: Floats) -> tuple[Vector, Vector]:
    """Two axes of the plane that fits offsets (k, 3, 8). NaN for a line."""
    mx = my = mz = xx = xy = xz = yy = yz = zz = every(0.0)
    for k in range(len(offsets)):
        x, y, z = _offset(offsets, k)
        mx, my, mz = mx + x, my + y, mz + z
        xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
    normal = least_spread(every(float(len(offsets))), (mx, my, mz), (xx, xy, xz, yy, yz, zz))
    not_x = abs(normal[0]) < 0.7
    across = unit_lanes(cross(normal, (where(not_x, 1, 0), where(not_x, 0, 1), every(0.0))))
    return across, cross(normal, across)


@kernel
def delaunay_fans(columns: Floats, neighbours: Ints, fans: Ints, counts: Ints, reaches: Floats) -> None:
    """List the triangles round each point's Voronoi cell in fans (n + 8, 2, FAN), by their other two corners.

    columns (3, n + 8) and neighbours are as `nearest_neighbours` left them, with valid spare columns. counts
    (n + 8,) comes in as 0. reaches (n + 8,) takes the distance of the furthest neighbour. A cell's corner beyond that
    lies in a hole or past the border, and gives no triangle.
    """
    size, near = columns.shape[1], NEIGHBOURS
    offsets, found = np.empty((near, 3, WIDTH), np.float32), np.empty(WIDTH, np.int32)
    for first in range(0, size - WIDTH, WIDTH):
        centre = load(columns, first), load(columns, size + first), load(columns, 2 * size + first)
        furthest = minus(_at(columns, load(neighbours, (near - 1) * size + first)), centre)
        reach = sqrt(dot(furthest, furthest))
        store(reaches, first, reach)
        for k in range(near):
            offset = minus(_at(columns, load(neighbours, k * size + first)), centre)
            for axis in range(3):
                store(offsets, (3 * k + axis) * WIDTH, offset[axis] / reach)
        across, along = _tangents(offsets)
        for k in range(1, near):  # from here on a row holds x, y and their square
            offset = _offset(offsets, k)
            x, y = dot(offset, across), dot(offset, along)
            on_sheet = x * x + y * y > 0.2 * dot(offset, offset)  # and not on another one above it
            for axis, lanes in enumerate((where(on_sheet, x, np.nan), y, x * x + y * y)):
                store(offsets, (3 * k + axis) * WIDTH, lanes)
        for j in range(1, near):
            # The side that neighbour j gives the cell lies along (x, y) / 2 + t (-y, x) / 2, from `start` to `end`.
            (x, y, square), start, end, follower = _offset(offsets, j), every(-np.inf), every(np.inf), every(0)
            for k in range(1, near):
                if k != j:
                    other = _offset(offsets, k)
                    turn = x * other[1] - y * other[0]
                    turn = where(turn == 0, IN_LINE, turn)
                    t = (other[2] - x * other[0] - y * other[1]) / turn
                    sooner = (turn > 0) & (t < end)
                    start, end = where((turn < 0) & (t > start), t, start), where(sooner, t, end)
                    follower = where(sooner, load(neighbours, k * size + first), follower)
            store(found, 0, follower)
            sides = bits((start < end) & (square * (1 + end * end) < 4))
            while sides:
                lane = lowest_bit(sides)
                i, sides = np.uint32(first + lane), np.uint8(sides & (sides - 1))
                slot = np.uint32(min(counts[i], FAN - 1))
                fans[i, 0, slot], fans[i, 1, slot], counts[i] = neighbours[j, i], found[lane], slot + 1


@kernel
def strays(neighbours: Ints, reaches: Floats, usual: float) -> Bools:
    """Which points lie off the surface, by their reaches (n,) and the median one."""
    stray = np.empty(len(reaches), np.bool_)
    for i in range(len(reaches)):
        around = 0.0
        for k in range(1, 1 + NEAREST):
            around += reaches[np.uint32(neighbours[k, i])] / NEAREST
        stray[i] = reaches[i] > min(LONELY * usual, APART * around)
    return stray


@inline
def _offers(fans: Ints, i: Any, b: Any, c: Any) -> bool:
    """Whether point i has the triangle with b and c."""
    second, third = load(fans, 2 * FAN * i), load(fans, 2 * FAN * i + FAN)
    return bool(bits((second == b) & (third == c) | (second == c) & (third == b)))


@kernel
def join_fans(fans: Ints, counts: Ints, stray: Bools, rows: Ints) -> Ints:
    """Triangles (T, 3) of rows (n,): each one in the fans once, unless a corner is stray. Spare slots hold -1."""
    triangles, count = np.empty((counts.sum() + 1, 3), np.int32), 0
    for i in range(len(rows)):
        for slot in range(counts[i]):
            b, c = fans[i, 0, slot], fans[i, 1, slot]
            known = (b < i) & _offers(fans, b, i, c) | (c < i) & _offers(fans, c, i, b)
            triangles[count, 0], triangles[count, 1], triangles[count, 2] = rows[i], rows[b], rows[c]
            count += not (known | stray[i] | stray[b] | stray[c])
    return triangles[:count]
