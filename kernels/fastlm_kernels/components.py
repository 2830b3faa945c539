"""Connected components of voxels and of triangles, by union-find."""

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.jit import inline, kernel


@inline
def _root(parents: Ints, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@inline
def _unite(parents: Ints, one: int, other: int) -> None:
    one, other = _root(parents, one), _root(parents, other)
    parents[max(one, other)] = min(one, other)


@inline
def _number(parents: Ints) -> Ints:
    """Turn parents into labels from 0, in the order of each component's first item. No parent follows its child."""
    count = 0
    for item in range(len(parents)):
        if parents[item] == item:
            parents[item] = count
            count += 1
        else:
            parents[item] = parents[parents[item]]
    return parents


@kernel
def label_vertices(triangles: Ints, count: int) -> Ints:
    """(count,): the number of each vertex's piece of the mesh."""
    parents = np.arange(count).astype(np.int32)
    for t in range(len(triangles)):
        _unite(parents, triangles[t, 0], triangles[t, 1])
        _unite(parents, triangles[t, 0], triangles[t, 2])
    return _number(parents)


@kernel
def label_runs(mask: Bools) -> tuple[Ints, Ints]:
    """The runs (R, 4) of true voxels as x, y, first z and end z, and the label (R,) of each. Faces connect."""
    size_x, size_y, size_z = mask.shape
    runs = np.empty((size_x * size_y * (size_z // 2 + 1), 4), np.int32)
    parents, starts = np.empty(len(runs), np.int32), np.zeros(size_x * size_y + 1, np.int64)
    count = 0
    for x in range(size_x):
        for y in range(size_y):
            row, line, z = mask[x, y], x * size_y + y, 0
            while z < size_z:
                while z < size_z and not row[np.uint64(z)]:
                    z += 1
                first = z
                while z < size_z and row[np.uint64(z)]:
                    z += 1
                if z > first:
                    runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = x, y, first, z
                    parents[count] = count
                    count += 1
            starts[line + 1] = count
            for before in (line - 1 if y else -1, line - size_y):
                here, there = starts[line], starts[max(before, 0)]
                while here < count and there < starts[max(before + 1, 0)]:
                    if runs[here, 2] < runs[there, 3] and runs[there, 2] < runs[here, 3]:
                        _unite(parents, here, there)
                    if runs[here, 3] < runs[there, 3]:
                        here += 1
                    else:
                        there += 1
    return runs[:count].copy(), _number(parents[:count].copy())


@kernel
def paint_runs(runs: Ints, mask: Bools) -> Bools:
    """Set the voxels of these runs."""
    for r in range(len(runs)):
        mask[runs[r, 0], runs[r, 1], runs[r, 2] : runs[r, 3]] = True
    return mask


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
