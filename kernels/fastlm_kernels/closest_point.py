"""The closest point on a triangle mesh, through a uniform grid of cells."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.bin_triangles import Grid, cell_of
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import (
    WIDTH,
    Lanes,
    bits,
    counting,
    every,
    gather,
    ints,
    least,
    load,
    lowest_bit,
    prefetch,
    store,
    where,
)
from fastlm_kernels.nearest_in_packet import nearest_in, on_triangles, rank_of, square_of
from fastlm_kernels.packets import corner_of
from fastlm_kernels.vector import Vector, cross, dot, minus, row_of

PAIRS = 256  # of a query and a packet, that are listed at a time
MARKS = 64  # packets that one word marks
BLOCKS = 16  # along each axis of the grid
MARGIN = 0.08  # cells: the first radius, within which a point that is nearly on the mesh finds it


@inline
def _cells_within(point: Vector, radius: Any, grid: Grid) -> tuple[tuple[int, int], ...]:
    """On each axis, the first cell and the one past the last."""
    (origin, per_cell, shape), wide = grid, radius * np.float32(1.01)  # against rounding

    def span(axis: int) -> tuple[int, int]:
        low, high = point[axis] - wide, point[axis] + wide
        return cell_of(low, origin[axis], per_cell, shape[axis]), cell_of(high, origin[axis], per_cell, shape[axis]) + 1

    return span(0), span(1), span(2)


@inline
def _mark_boxes(point: Vector, boxes: Floats, first: int, end: int, above: Any, limit: Any) -> tuple[Any, Lanes]:
    """A bit for each of these boxes (6, m) whose squared distance is `above` and within `limit`; and the least ones."""
    size, marks, nearest = boxes.shape[1], np.uint64(0), every(np.inf)
    for at in range(first, end, WIDTH):
        x = max(max(load(boxes, at) - point[0], point[0] - load(boxes, 3 * size + at)), 0)
        y = max(max(load(boxes, size + at) - point[1], point[1] - load(boxes, 4 * size + at)), 0)
        z = max(max(load(boxes, 2 * size + at) - point[2], point[2] - load(boxes, 5 * size + at)), 0)
        gaps, listed = x * x + y * y + z * z, counting() < end - at
        marks |= np.uint64(bits(listed & (gaps > above) & (gaps <= limit))) << np.uint64(at - first)
        nearest = min(where(listed, gaps, np.inf), nearest)
    return marks, nearest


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
def closest_slots(
    grid: Grid, packets: Floats, binned: tuple[Ints, Ints, Floats], queries: Floats, reach: float
) -> Ints:
    """For each of queries (n, 3), the slot in the packets of the closest triangle within `reach`, or -1.

    `binned` is what `bin_packets` made. Each query tries the packets within a radius, which grows until it holds the
    answer. Packets are listed for many queries and then tried, so that no step has to wait for the one before.
    """
    (_, per_cell, shape), (starts, members, boxes), none = grid, binned, rank_of(reach * reach)
    margin, cell = np.float32(MARGIN) / per_cell, np.float32(1) / per_cell
    ranks, radii = np.empty(len(queries), np.int64), np.empty((len(queries), 3), np.float32)
    for i in range(len(queries)):  # its radius, the square of the last one, and that of the nearest packet's distance
        ranks[i], radii[i, 0], radii[i, 1] = none, margin, -1
    pairs, met = np.empty((PAIRS + len(packets) + 1, 2), np.uint32), np.zeros(len(packets), np.int64)
    waiting, turn = _block_by_block(queries, grid), 0
    left = len(waiting)
    while left:
        count = np.uint32(0)
        for k in range(left):
            row, turn = waiting[k], turn + 1
            p, radius, tried = row_of(queries, row), radii[row, 0], radii[row, 1]
            limit, nearest = min(radius * radius, square_of(ranks[row])), every(np.inf)
            (x, x_end), (y_first, y_end), (z, z_end) = _cells_within(p, radius, grid)
            y = y_first
            while x < x_end:
                line = (x * shape[1] + y) * shape[2]
                start, end = int(starts[np.uint32(line + z)]), int(starts[np.uint32(line + z_end)])
                for first in range(start, end, MARKS):
                    marks, gaps = _mark_boxes(p, boxes, first, min(first + MARKS, end), tried, limit)
                    nearest = min(gaps, nearest)
                    while marks:
                        packet, marks = members[np.uint64(first) + lowest_bit(marks)], marks & marks - np.uint64(1)
                        pairs[count, 0], pairs[count, 1] = row, packet
                        count, met[packet] = count + np.uint32(met[packet] != turn), turn
                        for at in range(0, 9 * WIDTH, 2 * WIDTH):
                            prefetch(packets, 9 * WIDTH * packet + at)
                x, y = x + (y + 1 == y_end), y + 1 - (y + 1 == y_end) * (y_end - y_first)
            radii[row, 1], radii[row, 2] = limit if np.isfinite(dot(p, p)) else np.inf, least(nearest)
            if count >= PAIRS or k == left - 1:
                for pair in range(count):
                    query, packet = pairs[pair, 0], pairs[pair, 1]
                    rank = nearest_in(row_of(queries, query), packets, packet, packet * WIDTH)
                    ranks[query] = min(ranks[query], rank)
                count = np.uint32(0)
        before, left = left, 0
        for k in range(before):
            row = waiting[left] = waiting[k]
            best, twice = square_of(ranks[row]), radii[row, 0] + radii[row, 0]
            # With no packet in these cells, a much wider search could meet very many.
            radii[row, 0] = min(
                np.sqrt(best) * np.float32(1.001), max(np.sqrt(radii[row, 2]) + margin, twice), twice + cell
            )
            left += radii[row, 1] < best
    for i in range(len(queries)):
        ranks[i] = ranks[i] & 0xFFFFFFFF if ranks[i] < none else -1
    return ranks


@kernel
def closest_in_slots(
    packets: Floats, numbers: Ints, queries: Floats, slots: Ints
) -> tuple[Floats, Ints, Floats, Floats]:
    """The closest points to queries (n, 3) on the triangles in their slots (n,), or for a slot of -1 the query.

    Returns the points (n, 3); their triangles (n,), from the packets' numbers, or -1; their barycentric coordinates
    (n, 3); and the triangles' normals (n, 3), of any length.
    """
    points, weights = np.empty((len(queries), 3), np.float32), np.empty((len(queries), 3), np.float32)
    found, normals = np.empty(len(queries), np.int32), np.empty((len(queries), 3), np.float32)
    own, answers = np.empty((1, 9, WIDTH), np.float32), np.empty((8, WIDTH), np.float32)
    for first in range(0, len(queries), WIDTH):
        for lane in range(WIDTH):
            slot = np.uint32(max(slots[np.uint32(min(first + lane, len(queries) - 1))], 0))
            for k in range(9):
                own[0, k, lane] = packets[slot >> np.uint32(3), k, slot & np.uint32(7)]
        rows = 3 * min(ints(counting()) + first, len(queries) - 1)
        _, u, v = on_triangles((gather(queries, rows), gather(queries, rows + 1), gather(queries, rows + 2)), own, 0)
        a = corner_of(own, 0, 0)
        ab, ac = minus(corner_of(own, 0, 1), a), minus(corner_of(own, 0, 2), a)
        place = a[0] + u * ab[0] + v * ac[0], a[1] + u * ab[1] + v * ac[1], a[2] + u * ab[2] + v * ac[2]
        for k, lanes in enumerate(place + cross(ab, ac) + (u, v)):
            store(answers, k * WIDTH, lanes)
        for lane in range(min(WIDTH, len(queries) - first)):
            i = np.uint32(first + lane)
            found[i] = numbers[np.uint32(slots[i])] if slots[i] >= 0 else -1
            for axis in range(3):
                points[i, axis] = answers[axis, lane] if slots[i] >= 0 else queries[i, axis]
                normals[i, axis] = answers[3 + axis, lane]
            weights[i, 0] = np.float32(1) - answers[6, lane] - answers[7, lane]
            weights[i, 1], weights[i, 2] = answers[6, lane], answers[7, lane]
    return points, found, weights, normals
