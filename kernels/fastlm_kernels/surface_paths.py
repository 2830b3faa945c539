"""Shortest paths between points on a mesh, by fast marching's updates in an order that is known beforehand."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.fast_march import _across
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, least
from fastlm_kernels.nearest_in_packet import nearest_in, on_triangles, rank_of
from fastlm_kernels.packets import pack_triangle
from fastlm_kernels.vector import dot, minus, row_of


@kernel
def place_ends(vertices: Floats, triangles: Ints, ends: Floats, reach: float, guesses: Ints, found: Ints) -> None:
    """Move each of ends (E, 3) to the closest point of its triangles in guesses (E, G), where G is a multiple of WIDTH.

    Fills found (E,) with that triangle, or -1 if none is within reach.
    """
    packet = np.empty((1, 9, WIDTH), np.float32)
    for e in range(len(ends)):
        rank, found[e] = rank_of(reach * reach), -1
        for first in range(0, guesses.shape[1], WIDTH):
            for lane in range(WIDTH):
                pack_triangle(vertices, triangles, guesses[e, first + lane], packet, lane)
            rank = min(rank, nearest_in(row_of(ends, e), packet, 0, first))
        if rank < rank_of(reach * reach):
            found[e] = guesses[e, rank & 0xFFFFFFFF]
            for lane in range(WIDTH):
                pack_triangle(vertices, triangles, found[e], packet, lane)
            _, along_b, along_c = on_triangles(row_of(ends, e), packet, 0)
            u, w = least(along_b), least(along_c)
            a, b, c = row_of(triangles, found[e])
            for k in range(3):
                ends[e, k] = (1 - u - w) * vertices[a, k] + u * vertices[b, k] + w * vertices[c, k]


@inline
def _arrival(vertices: Floats, times: Floats, point: Any, a: Any, b: Any) -> float:
    """When the front reaches a point through the edge from a to b, or from either end."""
    corner = row_of(vertices, a)
    edge, from_a, from_b = minus(row_of(vertices, b), corner), minus(point, corner), minus(point, row_of(vertices, b))
    side = dot(from_a, from_a)
    direct = min(times[a] + np.sqrt(side), times[b] + np.sqrt(dot(from_b, from_b)))
    return min(direct, _across(times[a], times[b], dot(edge, edge), side, dot(edge, from_a)))


@kernel
def sweep(vertices: Floats, source: Floats, corners: Ints, updates: Ints, times: Floats) -> None:
    """Fill times (N,) with distances from a source (3,) in the triangle of these corners.

    Each row of updates (U, 3), in turn, lets the front reach its first vertex through the other two. Others stay inf.
    """
    times[:] = np.inf
    for v in corners:
        gap = minus(row_of(vertices, v), (source[0], source[1], source[2]))
        times[v] = np.sqrt(dot(gap, gap))
    for row in range(len(updates)):
        v, a, b = np.uint32(updates[row, 0]), np.uint32(updates[row, 1]), np.uint32(updates[row, 2])
        times[v] = min(times[v], _arrival(vertices, times, row_of(vertices, v), a, b))


@kernel
def trace_back(
    vertices: Floats, starts: Ints, fans: Ints, observed: Bools, times: Floats, target: Floats, corners: Ints
) -> tuple[float, float, float]:
    """Follow the path back from a target (3,) in the triangle of these corners, always to the earliest neighbour.

    Returns its length, the share of its vertices that is not observed, and how much shorter any updates along it
    would still make it. That is inf if it runs beside a vertex that the front did not reach.
    """
    length, step = np.inf, corners[0]
    for k in range(3):
        length = min(length, _arrival(vertices, times, (target[0], target[1], target[2]), corners[k], corners[k - 1]))
        step = corners[k] if times[corners[k]] < times[step] else step
    here, steps, unseen, gain = -1, 0, 0, 0.0
    while step != here:
        here, steps, unseen, best = step, steps + 1, unseen + (not observed[step]), times[step]
        for row in range(starts[here], starts[here + 1]):
            a, b = fans[row, 0], fans[row, 1]
            if max(times[a], times[b]) == np.inf:
                return length, 0.0, np.inf
            best = min(best, _arrival(vertices, times, row_of(vertices, here), a, b))
            step = a if times[a] < times[step] else step
            step = b if times[b] < times[step] else step
        gain += times[here] - best
    return length, unseen / steps, gain
