"""The closest point on a triangle mesh, through a uniform grid of cells."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.bin_triangles import Grid, cell_of
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, Lanes, counting, every, least, load, total, where
from fastlm_kernels.nearest_in_packet import nearer, nearest_of, none_within
from fastlm_kernels.vector import Vector, cross, dot, minus, row_of

BLOCKS = 16  # along each axis of the grid
MARGIN = 0.08  # cells: the first radius, within which a point that is nearly on the mesh finds it


@inline
def _span(value: Any, radius: Any, origin: Any, per_cell: Any, cells: Any) -> tuple[int, int]:
    wide = radius * np.float32(1.01)  # against rounding
    return cell_of(value - wide, origin, per_cell, cells), cell_of(value + wide, origin, per_cell, cells) + 1


@inline
def _corner(packets: Floats, packet: Any, lane: Any, row: Any) -> Vector:
    q, k = np.uint32(packet), np.uint32(lane)
    return packets[q, row, k], packets[q, row + 1, k], packets[q, row + 2, k]


@inline
def _as_box(point: Vector) -> Lanes:
    """As `bin_packets` lays out a box."""
    lanes = every(0.0)
    for axis in range(3):
        lanes = where(counting() == axis, point[axis], where(counting() == axis + 3, -point[axis], lanes))
    return lanes


@inline
def _block_by_block(queries: Floats, grid: Grid) -> Ints:
    """The queries' numbers, in an order in which each finds the packets of the last still in the cache."""
    origin, per_cell, shape = grid
    blocks, starts = np.empty(len(queries), np.uint32), np.zeros(BLOCKS**3 + 1, np.uint32)
    for i in range(len(queries)):
        block = 0
        for axis in range(3):
            per_block = per_cell * np.float32(BLOCKS) / np.float32(shape[axis])
            block = block * BLOCKS + cell_of(queries[i, axis], origin[axis], per_block, BLOCKS)
        blocks[i] = block
        starts[np.uint32(block + 1)] += 1
    for block in range(BLOCKS**3):
        starts[block + 1] += starts[block]
    order = np.empty(len(queries), np.uint32)
    for i in range(len(queries)):
        order[starts[blocks[i]]] = i
        starts[blocks[i]] += 1
    return order


@kernel
def closest_points(
    grid: Grid,
    packed: tuple[Floats, Ints, Ints, Ints, Floats],
    queries: Floats,
    reach: float,
) -> tuple[Floats, Ints, Floats, Floats]:
    """For each of queries (n, 3), find the closest point of the mesh within `reach`.

    `packed` is what `pack_neighbours` and `bin_packets` made. Returns the points (n, 3), or else the queries; their
    triangles (n,), or -1; their barycentric coordinates (n, 3); and the triangles' normals (n, 3), of any length.
    """
    (origin, per_cell, shape), (packets, numbers, starts, members, boxes) = grid, packed
    points, weights = np.empty((len(queries), 3), np.float32), np.empty((len(queries), 3), np.float32)
    found, normals, cell = (
        np.empty(len(queries), np.int32),
        np.empty((len(queries), 3), np.float32),
        np.float32(1) / per_cell,
    )
    hopeful, margin = np.empty(len(packets) + 1, np.uint32), np.float32(MARGIN * cell)
    met, turn = np.zeros(len(packets), np.int64), 0  # the last turn that looked at each
    for i in _block_by_block(queries, grid):
        p = row_of(queries, i)
        box, best = _as_box(p), np.float32(reach * reach)
        nearest = none_within(reach)
        # Packets are tried within ever wider radii. `tried` is the last one's square.
        radius, tried = margin, np.float32(-1)
        while tried < best and np.isfinite(dot(p, p)):
            x0, x1 = _span(p[0], radius, origin[0], per_cell, shape[0])
            y0, y1 = _span(p[1], radius, origin[1], per_cell, shape[1])
            z0, z1 = _span(p[2], radius, origin[2], per_cell, shape[2])
            count, limit, untried, turn = np.uint32(0), min(radius * radius, best), np.float32(np.inf), turn + 1
            # They are listed without a branch, which the processor could not foresee.
            for x in range(x0, x1):
                for y in range(y0, y1):
                    row = (x * shape[1] + y) * shape[2]
                    for member in range(starts[np.uint32(row + z0)], starts[np.uint32(row + z1)]):
                        packet = hopeful[count] = members[np.uint32(member)]
                        apart = max(load(boxes, packet * WIDTH) - box, 0)
                        gap = total(apart * apart)
                        count += np.uint32((gap > tried) & (gap <= limit) & (met[packet] != turn))
                        met[packet], untried = turn, min(untried, gap)
            for k in range(count):
                nearest = nearer(p, packets, hopeful[k], hopeful[k], nearest)
            best, tried = least(nearest[0]), limit
            # With no packet in these cells, a wider search could meet very many.
            radius = min(
                np.sqrt(best) * np.float32(1.001),
                max(np.sqrt(untried) + margin, radius + radius),
                radius + radius + cell,
            )
        winner, lane, u, v = nearest_of(nearest)
        weights[i, 0], weights[i, 1], weights[i, 2] = np.float32(1) - u - v, u, v
        found[i], place, normal = -1, p, (u, u, u)
        if winner >= 0:
            a, b, c = (
                _corner(packets, winner, lane, 0),
                _corner(packets, winner, lane, 3),
                _corner(packets, winner, lane, 6),
            )
            found[i], ab, ac = numbers[winner, lane], minus(b, a), minus(c, a)
            place, normal = (
                (a[0] + u * ab[0] + v * ac[0], a[1] + u * ab[1] + v * ac[1], a[2] + u * ab[2] + v * ac[2]),
                cross(ab, ac),
            )
        points[i, 0], points[i, 1], points[i, 2] = place
        normals[i, 0], normals[i, 1], normals[i, 2] = normal
    return points, found, weights, normals
