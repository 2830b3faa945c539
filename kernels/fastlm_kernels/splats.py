"""A mesh or a cloud as weighted points in a grid, and the planes that they form near other points.

A cell's eighths each hold the mean of what fell into them. So one pass makes the grid, a cloud needs no triangles, and
a query costs the same however dense the scan is. An empty eighth lies at the grid's corner, and weighs nothing.
"""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, Lanes, every, least, load, most, store, total, where
from fastlm_kernels.vector import Vector, cross, dot, minus, row_of, unit

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
CELL = 4 * WIDTH  # numbers: the x, y, z and count of each eighth
PIECE = 1.1  # cells: a triangle with a longer edge is filled with points
SAMPLED, FEW = 500, 5  # triangles: where so few of these are that large, the vertices alone show the surface
OFF_CENTRE = 0.3  # cells: where the points' middle lies this far to one side, the scan ends
FLATTENING = 0.004  # cells squared, added to the points' spread, which keeps a plane through a line of them level
STEEPEST = 1.7  # the tangent of the angle between a plane and a query's own


@inline
def _add(point: Vector, slots: Ints, cells: Floats, used: int) -> int:
    """The point is in cells, and is left out if it lies outside the grid."""
    if _inside(point, slots, 0):
        x, y, z = point
        i, j, k = np.int64(x + x), np.int64(y + y), np.int64(z + z)
        cell = np.uint64(i >> 1), np.uint64(j >> 1), np.uint64(k >> 1)
        slot, eighth = np.uint64(slots[cell]), np.uint64((i & 1) * 4 + (j & 1) * 2 + (k & 1))
        if slot == 0 and used + 1 < len(cells):
            used += 1
            slot = slots[cell] = np.uint64(used)
            for axis in range(4):
                store(cells, used * CELL + axis * WIDTH, every(ZERO))
        cells[slot, 0, eighth] += x
        cells[slot, 1, eighth] += y
        cells[slot, 2, eighth] += z
        cells[slot, 3, eighth] += ONE
    return used


@inline
def _sides(moved: Floats, triangles: Ints, t: int) -> tuple[Vector, Vector, Vector, float]:
    """A triangle's first corner, the sides from it, and its longest side squared."""
    a = row_of(moved, np.uint32(triangles[t, 0]))
    ab, ac = minus(row_of(moved, np.uint32(triangles[t, 1])), a), minus(row_of(moved, np.uint32(triangles[t, 2])), a)
    return a, ab, ac, max(dot(ab, ab), dot(ac, ac), dot(minus(ab, ac), minus(ab, ac)))


@inline
def _inside(point: Vector, slots: Ints, border: int) -> bool:
    (x, y, z), (width, height, depth) = point, slots.shape
    low = (x >= border) & (y >= border) & (z >= border)
    return low & (x < width - border) & (y < height - border) & (z < depth - border)


@kernel
def splat(vertices: Floats, triangles: Ints, pose: Floats, longest: float, slots: Ints, cells: Floats) -> int:
    """Gather the vertices, and points within the large triangles. pose (4, 4) takes them into cells.

    slots (X, Y, Z) comes in as 0, and takes each cell's row of cells (C, 4, 8), from 1 to the number returned. NaN is
    left out, as are triangles over `longest` cells, and whatever no row is left for.
    """
    moved, used, large = np.empty((len(vertices), 3), np.float32), 0, 0
    x, y, z, shift = row_of(pose, 0), row_of(pose, 1), row_of(pose, 2), (pose[0, 3], pose[1, 3], pose[2, 3])
    for v in range(len(vertices)):
        vertex = row_of(vertices, v)
        moved[v, 0], moved[v, 1], moved[v, 2] = (
            dot(x, vertex) + shift[0],
            dot(y, vertex) + shift[1],
            dot(z, vertex) + shift[2],
        )
        used = _add(row_of(moved, v), slots, cells, used)
    for t in range(0, len(triangles), len(triangles) // SAMPLED + 1):
        a, _, _, edge = _sides(moved, triangles, t)
        large += (edge > PIECE * PIECE) & _inside(a, slots, 0)
    for t in range(len(triangles) if large > FEW else 0):
        a, ab, ac, edge = _sides(moved, triangles, t)
        if not (edge > PIECE * PIECE and edge < longest * longest):
            continue
        parts = int(np.sqrt(edge) / PIECE) + 1
        step = ONE / np.float32(parts)
        for row in range(parts):
            for piece in range(2 * (parts - row) - 1):  # upright and upside down in turn
                lean = np.float32(1 / 3) * np.float32(1 + (piece & 1))
                u, w = (np.float32(row) + lean) * step, (np.float32(piece >> 1) + lean) * step
                middle = a[0] + u * ab[0] + w * ac[0], a[1] + u * ab[1] + w * ac[1], a[2] + u * ab[2] + w * ac[2]
                used = _add(middle, slots, cells, used)
    for at in range(CELL, (used + 1) * CELL, CELL):
        share = ONE / max(load(cells, at + 3 * WIDTH), ONE)
        for axis in range(3):
            store(cells, at + axis * WIDTH, load(cells, at + axis * WIDTH) * share)
    return used


@inline
def _round(centre: Vector, slots: Ints, near: Ints) -> int:
    """Put where the filled ones of the 27 cells round centre start into near (28,), and count them."""
    filled = np.uint64(0)
    if _inside(centre, slots, 1):
        x, y, z = np.int64(centre[0]) - 1, np.int64(centre[1]) - 1, np.int64(centre[2]) - 1
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    slot = slots[np.uint64(x + i), np.uint64(y + j), np.uint64(z + k)]
                    near[filled] = slot * CELL
                    filled += np.uint64(slot > 0)
    return int(np.int64(filled))


@inline
def _offsets(cells: Floats, at: int, centre: Vector) -> tuple[Lanes, Lanes, Lanes]:
    return minus((load(cells, at), load(cells, at + WIDTH), load(cells, at + 2 * WIDTH)), centre)


@inline
def _along(point: Vector, distance: Any, direction: Vector) -> Vector:
    return point[0] + distance * direction[0], point[1] + distance * direction[1], point[2] + distance * direction[2]


@kernel
def local_planes(
    slots: Ints, cells: Floats, points: Floats, normals: Floats, looks: int, gaps: Floats, facing: Floats
) -> None:
    """For each of points (n, 3), in cells, fit a plane to the means within a cell of where its normal meets them.

    gaps (n,) takes the distance to that plane, or NaN, and facing (n, 3) the plane's normal. The search is made at
    up to `looks` places along the normal: at the point, and then ever further out and in.
    """
    near = np.empty(28, np.int64)
    for p in range(len(points)):
        point, n = row_of(points, p), row_of(normals, p)
        gaps[p], facing[p, 0], facing[p, 1], facing[p, 2] = np.nan, n[0], n[1], n[2]
        count, level, found = 0, ZERO, False
        for look in range(looks):
            level = np.float32(1.5 * ((look + 1) // 2) * (1 if look & 1 else -1))
            centre, best, heights = _along(point, level, n), every(ONE), every(ZERO)
            count = _round(centre, slots, near)
            for cell in range(count):
                offset = _offsets(cells, near[cell], centre)
                up = dot(offset, n)
                apart = dot(offset, offset) - np.float32(0.6) * up * up  # the layer that lies straight ahead
                best, heights = min(apart, best), where(apart < best, up, heights)
            found = least(best) < HALF
            if found:
                height = most(where(best == least(best), heights, np.float32(-9)))
                level += height
                if abs(height) > np.float32(0.25):
                    count = _round(_along(point, level, n), slots, near)
                break
        if not found:
            continue
        across = unit(cross(n, (ONE, ZERO, ZERO) if abs(n[0]) < HALF else (ZERO, ONE, ZERO)))
        centre, down = _along(point, level, n), cross(n, across)
        sw = su = sv = sh = suu = suv = svv = suh = svh = every(ZERO)
        for cell in range(count):
            offset = _offsets(cells, near[cell], centre)
            us, vs, hs = dot(offset, across), dot(offset, down), dot(offset, n)
            root = max(ONE - dot(offset, offset), ZERO)
            weights = root * root * load(cells, near[cell] + 3 * WIDTH)
            wu, wv = weights * us, weights * vs
            sw, su, sv, sh = sw + weights, su + wu, sv + wv, sh + weights * hs
            suu, suv, svv, suh, svh = suu + wu * us, suv + wu * vs, svv + wv * vs, suh + wu * hs, svh + wv * hs
        share = ONE / total(sw)
        u, v, h = total(su) * share, total(sv) * share, total(sh) * share
        uu, vv = total(suu) * share - u * u + FLATTENING, total(svv) * share - v * v + FLATTENING
        uv, uh, vh = total(suv) * share - u * v, total(suh) * share - u * h, total(svh) * share - v * h
        a, b = (vv * uh - uv * vh) / (uu * vv - uv * uv), (uu * vh - uv * uh) / (uu * vv - uv * uv)
        if u * u + v * v < OFF_CENTRE**2 and a * a + b * b < STEEPEST**2:
            cosine = 1 / np.sqrt(1 + a * a + b * b)
            gaps[p] = (level + h - a * u - b * v) * cosine
            x, y, z = _along(_along(n, -a, across), -b, down)
            facing[p, 0], facing[p, 1], facing[p, 2] = x * cosine, y * cosine, z * cosine
