"""The connected parts of a mesh."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel


@inline
def _root(parents: Ints, i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@kernel
def connected_parts(triangles: Ints, areas: Floats, count: int) -> Ints:
    """Each triangle's part, named by its lowest of `count` vertices. A triangle whose area is 0 joins nothing."""
    parents, parts = np.arange(count).astype(np.int32), np.empty(len(triangles), np.int32)
    for t in range(len(triangles)):
        if areas[t] > 0:
            a, b, c = _root(parents, triangles[t, 0]), _root(parents, triangles[t, 1]), _root(parents, triangles[t, 2])
            parents[a] = parents[b] = parents[c] = min(a, b, c)
    for t in range(len(triangles)):
        parts[t] = _root(parents, triangles[t, 0])
    return parts
