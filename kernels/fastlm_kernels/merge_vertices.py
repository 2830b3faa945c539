"""Simplifying a mesh by vertex clustering."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel

BITS = 21  # of a cube's number along each axis; cubes that many apart are taken for one
SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio, for multiplicative hashing


@kernel
def merge_vertices(vertices: Floats, triangles: Ints, side: float) -> tuple[Floats, Ints, Ints]:
    """Replace the finite vertices (N, 3) in each cube of a grid by their mean.

    Returns the means, the triangles that still have three corners, and each one's number in the input.
    """
    size = 2
    while size < 2 * len(vertices):
        size *= 2
    slots, keys = np.full(size, -1, np.int32), np.empty(len(vertices), np.int64)
    sums, cluster = np.zeros((len(vertices), 4)), np.empty(len(vertices), np.int32)
    used = 0
    for i in range(len(vertices)):
        key = 0
        for axis in range(3):
            key = key << BITS | (np.int64(np.floor(vertices[i, axis] / side)) & (1 << BITS) - 1)  # type: ignore[assignment]
        slot = np.int64(np.uint64(key) * SCATTER >> np.uint64(32)) & size - 1
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = slot + 1 & size - 1
        if slots[slot] < 0:
            slots[slot], keys[used] = used, key
            used += 1
        cluster[i] = slots[slot]
        for axis in range(3):
            sums[cluster[i], axis] += vertices[i, axis]
        sums[cluster[i], 3] += 1
    means = np.empty((used, 3), np.float32)
    for i in range(used):
        for axis in range(3):
            means[i, axis] = sums[i, axis] / sums[i, 3]
    kept, sources = np.empty((len(triangles), 3), np.int32), np.empty(len(triangles), np.int32)
    count = 0
    for t in range(len(triangles)):
        a, b, c = cluster[triangles[t, 0]], cluster[triangles[t, 1]], cluster[triangles[t, 2]]
        if a != b and b != c and c != a:
            kept[count, 0], kept[count, 1], kept[count, 2], sources[count] = a, b, c, t
            count += 1
    return means, kept[:count], sources[:count]
