"""Each point's nearest neighbours in its own cloud."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, as_ints, bits, counting, every, least, load, most, store, where

NEIGHBOURS = 18  # enough to surround a point whose neighbours lie mostly along one scan line
BUCKET = 16  # points that are quicker to try than to tell apart by their boxes
SLOTS = 4096  # the candidates that one leaf may have. Their numbers take the place of a distance's last bits.
UNKNOWN = 0x7F000000  # the bits of a squared distance beyond any


@kernel
def build_tree(columns: Floats, rows: Ints) -> tuple[Ints, Floats]:
    """Reorder n distinct points, columns (3, n + 8) finite float32, and their rows (n,) into leaves of up to 8.

    Returns nodes (m, 3), each its first point, its end, and its first child or 0; and their boxes (m, 2, 3). A node is
    halved across its longest side, and its second child follows its first.
    """
    nodes, boxes = np.zeros((2 * len(rows), 3), np.int32), np.empty((2 * len(rows), 2, 3), np.float32)
    node, count, nodes[0, 1] = 0, 1, len(rows)
    while node < count:
        first, end, longest = nodes[node, 0], nodes[node, 1], 0
        for axis in range(3):
            low = high = every(columns[axis, first])
            for i in range(first, end, WIDTH):
                values = where(counting() < end - i, load(columns, axis * columns.shape[1] + i), low)
                low, high = min(low, values), max(high, values)
            boxes[node, 0, axis], boxes[node, 1, axis] = least(low), most(high)
            if most(high) - least(low) > boxes[node, 1, longest] - boxes[node, 0, longest]:
                longest = axis
        if end - first > WIDTH:
            middle, below = (boxes[node, 0, longest] + boxes[node, 1, longest]) * np.float32(0.5), np.uint32(first)
            for j in range(np.uint32(first), np.uint32(end)):  # every point is swapped, which spares a branch
                is_below = columns[np.uint32(longest), j] <= middle
                for axis in range(3):
                    columns[axis, j], columns[axis, below] = columns[axis, below], columns[axis, j]
                rows[j], rows[below] = rows[below], rows[j]
                below += np.uint32(is_below)
            split = np.int32(below) if below < end else (first + end) // 2  # points that differ in the last bit
            nodes[node, 2], nodes[count, 0], nodes[count, 1] = count, first, split
            nodes[count + 1, 0], nodes[count + 1, 1], count = split, end, count + 2
        node += 1
    return nodes[:count], boxes[:count]


@inline
def _squared_gap(boxes: Floats, node: Any, point: Any) -> Any:
    x = max(max(boxes[node, 0, 0] - point[0], point[0] - boxes[node, 1, 0]), 0)
    y = max(max(boxes[node, 0, 1] - point[1], point[1] - boxes[node, 1, 1]), 0)
    z = max(max(boxes[node, 0, 2] - point[2], point[2] - boxes[node, 1, 2]), 0)
    return x * x + y * y + z * z


@kernel
def nearest_neighbours(columns: Floats, nodes: Ints, boxes: Floats, neighbours: Ints) -> None:
    """Fill neighbours (NEIGHBOURS, n + 8) with each point's nearest, itself first, as `build_tree` left them.

    The points of a leaf search together, one to a lane. Distances that agree to 1 in 4,000 may be in either order.
    """
    size, fresh = columns.shape[1], np.empty((BUCKET, WIDTH), np.int32)
    keys, candidates = np.empty((NEIGHBOURS, WIDTH), np.int32), np.zeros(SLOTS, np.int32)
    waiting = np.empty(len(nodes) + 1, np.uint32)
    for leaf in range(len(nodes)):
        first, end = nodes[leaf, 0], nodes[leaf, 1]
        if nodes[leaf, 2]:
            continue
        own = counting() < end - first
        xs, ys = (
            where(own, load(columns, first), columns[0, first]),
            where(own, load(columns, size + first), columns[1, first]),
        )
        point, worst = (xs, ys, where(own, load(columns, 2 * size + first), columns[2, first])), every(UNKNOWN)
        for k in range(NEIGHBOURS):
            store(keys, k * WIDTH, worst)
        waiting[0], depth, count = 0, 1, 0
        while depth and count + BUCKET <= SLOTS:
            depth -= 1
            node = np.int64(waiting[depth])
            if not bits(as_ints(_squared_gap(boxes, node, point)) < worst):
                continue
            child = nodes[node, 2]
            if nodes[node, 1] - nodes[node, 0] > BUCKET:
                second_first = first >= nodes[child, 1]  # the side on which the leaf is listed
                waiting[depth], waiting[depth + 1], depth = child + 1 - second_first, child + second_first, depth + 2
                continue
            before = count
            for j in range(np.uint32(nodes[node, 0]), np.uint32(nodes[node, 1])):
                x, y, z = point[0] - columns[0, j], point[1] - columns[1, j], point[2] - columns[2, j]
                key = as_ints(x * x + y * y + z * z) & -SLOTS | count
                store(fresh, (count - before) * WIDTH, key)
                candidates[np.uint32(count)] = j
                count += bits(key < worst) != 0
            for at in range(0, (count - before) * WIDTH, WIDTH):
                key = load(fresh, at)
                for k in range(NEIGHBOURS):
                    held = load(keys, k * WIDTH)
                    worst, key = min(held, key), max(held, key)
                    store(keys, k * WIDTH, worst)
        for k in range(NEIGHBOURS):
            for lane in range(end - first):
                neighbours[k, np.uint32(first + lane)] = candidates[np.uint32(keys[k, lane] & (SLOTS - 1))]
