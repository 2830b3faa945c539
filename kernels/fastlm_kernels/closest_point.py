"""The closest point on a triangle mesh, through a uniform grid of cells."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.vector import Vector, dot, minus, row_of

ZERO, ONE = np.float32(0), np.float32(1)


@inline
def _span(low: Any, high: Any, origin: Any, per_cell: Any, cells: Any) -> tuple[int, int]:
    """The cells, first and one past the last, that an interval touches on one axis. The outer cells have no end."""
    last = np.float32(cells - 1)
    return int(min(max((low - origin) * per_cell, ZERO), last)), int(
        min(max((high - origin) * per_cell, ZERO), last)
    ) + 1


@kernel
def bin_triangles(
    vertices: Floats, triangles: Ints, origin: Floats, cell: float, shape: Ints
) -> tuple[Ints, Ints, Floats]:
    """List each triangle in every cell that its bounding box touches.

    vertices (N, 3) finite float32, origin (3,) float32, shape (3,) cells. Returns (starts, members, boxes): cell c, in
    row-major order, holds members[starts[c]:starts[c + 1]], and boxes (T, 6) has each triangle's low and high corner.
    """
    per_cell = np.float32(1 / cell)
    boxes = np.empty((len(triangles), 6), np.float32)
    for t in range(len(triangles)):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        for axis in range(3):
            boxes[t, axis] = min(vertices[a, axis], vertices[b, axis], vertices[c, axis])
            boxes[t, axis + 3] = max(vertices[a, axis], vertices[b, axis], vertices[c, axis])
    starts = np.zeros(shape[0] * shape[1] * shape[2] + 1, np.int32)
    members = np.empty(0, np.int32)
    for filling in range(2):
        for t in range(len(triangles)):
            x0, x1 = _span(boxes[t, 0], boxes[t, 3], origin[0], per_cell, shape[0])
            y0, y1 = _span(boxes[t, 1], boxes[t, 4], origin[1], per_cell, shape[1])
            z0, z1 = _span(boxes[t, 2], boxes[t, 5], origin[2], per_cell, shape[2])
            for x in range(x0, x1):
                for y in range(y0, y1):
                    for z in range(z0, z1):
                        slot = np.uint32((x * shape[1] + y) * shape[2] + z)
                        if filling:
                            starts[slot] -= 1
                            members[np.uint32(starts[slot])] = t
                        else:
                            starts[slot] += 1
        if not filling:
            for index in range(1, len(starts)):
                starts[index] += starts[index - 1]
            members = np.empty(starts[-1], np.int32)
    return starts, members, boxes


@inline
def _on_triangle(offset: Vector, ab: Vector, ac: Vector) -> tuple[Any, Any, Any]:
    """(squared distance, u, v) of the point a + u ab + v ac of a triangle that is closest to a + offset."""
    bb, bc, cc, pb, pc = dot(ab, ab), dot(ab, ac), dot(ac, ac), dot(offset, ab), dot(offset, ac)
    determinant = bb * cc - bc * bc
    u, v = cc * pb - bc * pc, bb * pc - bc * pb
    if u >= 0 and v >= 0 and u + v <= determinant and determinant > np.float32(1e-5) * bb * cc:
        u, v = u / determinant, v / determinant
    else:
        tiny = np.float32(1e-20)
        on_b, on_c = min(max(pb / (bb + tiny), ZERO), ONE), min(max(pc / (cc + tiny), ZERO), ONE)
        far, far_length = pc - pb - bc + bb, max(bb + cc - bc - bc, tiny)
        on_far = min(max(far / far_length, ZERO), ONE)
        # Each edge's squared distance, less the squared length of the offset.
        via_b, via_c = on_b * (on_b * bb - pb - pb), on_c * (on_c * cc - pc - pc)
        via_far = bb - pb - pb + on_far * (on_far * far_length - far - far)
        u, v = (on_b, ZERO) if via_b <= via_c else (ZERO, on_c)
        if via_far < min(via_b, via_c):
            u, v = ONE - on_far, on_far
    gap = offset[0] - u * ab[0] - v * ac[0], offset[1] - u * ab[1] - v * ac[1], offset[2] - u * ab[2] - v * ac[2]
    return dot(gap, gap), u, v


@inline
def _to_triangle(point: Vector, vertices: Floats, triangles: Ints, t: Any) -> tuple[Any, Any, Any]:
    a = row_of(vertices, np.uint32(triangles[t, 0]))
    b, c = row_of(vertices, np.uint32(triangles[t, 1])), row_of(vertices, np.uint32(triangles[t, 2]))
    return _on_triangle(minus(point, a), minus(b, a), minus(c, a))


@inline
def _likeliest(point: Vector, boxes: Floats, members: Ints) -> Any:
    """The triangle whose box has its middle nearest to the point."""
    least = np.int64(2**62)
    for member in members:
        t = np.uint32(member)
        x, y = boxes[t, 0] + boxes[t, 3] - point[0] - point[0], boxes[t, 1] + boxes[t, 4] - point[1] - point[1]
        z = boxes[t, 2] + boxes[t, 5] - point[2] - point[2]
        # Positive floats sort as their bits do, so one integer holds both the distance and the triangle.
        least = min(least, np.int64(np.float32(x * x + y * y + z * z).view(np.int32) & 0x7FFFFFFF) << 31 | np.int64(t))
    return np.uint32(least & 0x7FFFFFFF)


@inline
def _gap(value: Any, low: Any, high: Any) -> Any:
    gap = max(low - value, value - high, ZERO)
    return gap * gap


@inline
def _cell_gap(value: Any, origin: Any, cell: Any, index: int, cells: Any) -> Any:
    low = origin + np.float32(index) * cell
    return _gap(value, low if index > 0 else value, low + cell if index < cells - 1 else value)


@kernel
def closest_points(
    vertices: Floats,
    triangles: Ints,
    grid: tuple[Floats, float, Ints, Ints, Ints, Floats],
    queries: Floats,
    reach: float,
    found: Ints,
    weights: Floats,
    points: Floats,
) -> None:
    """For each of queries (n, 3), find the closest point of the mesh within `reach`.

    grid is (origin, cell, shape) and what `bin_triangles` made of them. found (n,) comes in as a guess of the triangle,
    or -1, and goes out as the answer, or -1. weights (n, 3) takes the barycentric coordinates and points (n, 3) the
    point; where nothing is in reach, the point is the query.
    """
    origin, size, shape, starts, members, boxes = grid
    cell, per_cell = np.float32(size), np.float32(1 / size)
    hopeful = np.empty(len(triangles) + 1, np.uint32)
    for i in range(len(queries)):
        p = row_of(queries, i)
        best, winner, best_u, best_v = np.float32(reach * reach), -1, ZERO, ZERO
        if found[i] >= 0:
            distance, u, v = _to_triangle(p, vertices, triangles, np.uint32(found[i]))
            if distance < best:
                best, winner, best_u, best_v = distance, found[i], u, v
        # The cells are searched in ever wider boxes, as what the first holds usually rules out all the others.
        radius, x0, x1, y0, y1, z0, z1 = np.float32(-1), 0, 0, 0, 0, 0, 0
        while radius * abs(radius) < best and np.isfinite(dot(p, p)):
            radius = ZERO if radius < 0 else min(np.sqrt(best) * np.float32(1.001), radius + radius + cell)
            done = x0, x1, y0, y1, z0, z1
            x0, x1 = _span(p[0] - radius, p[0] + radius, origin[0], per_cell, shape[0])
            y0, y1 = _span(p[1] - radius, p[1] + radius, origin[1], per_cell, shape[1])
            z0, z1 = _span(p[2] - radius, p[2] + radius, origin[2], per_cell, shape[2])
            if (x1 - x0) * (y1 - y0) * (z1 - z0) == (done[1] - done[0]) * (done[3] - done[2]) * (done[5] - done[4]):
                continue
            for x in range(x0, x1):
                gap_x = _cell_gap(p[0], origin[0], cell, x, shape[0])
                for y in range(y0, y1):
                    gap_xy = gap_x + _cell_gap(p[1], origin[1], cell, y, shape[1])
                    row, old = (
                        (x * shape[1] + y) * shape[2],
                        (done[0] <= x) & (x < done[1]) & (done[2] <= y) & (y < done[3]),
                    )
                    if (starts[np.uint32(row + z0)] == starts[np.uint32(row + z1)]) | (gap_xy >= best):
                        continue
                    for z in range(z0, z1):
                        first, last = np.uint32(starts[np.uint32(row + z)]), np.uint32(starts[np.uint32(row + z + 1)])
                        far = gap_xy + _cell_gap(p[2], origin[2], cell, z, shape[2]) >= best
                        if (first == last) | far | (old & (done[4] <= z) & (z < done[5])):
                            continue
                        if winner < 0:
                            t = _likeliest(p, boxes, members[first:last])
                            distance, u, v = _to_triangle(p, vertices, triangles, t)
                            if distance < best:
                                best, winner, best_u, best_v = distance, int(t), u, v
                        # Listed without a branch, which the processor could not foresee.
                        count = np.uint32(0)
                        for member in range(first, last):
                            t = hopeful[count] = np.uint32(members[member])
                            gap = _gap(p[0], boxes[t, 0], boxes[t, 3]) + _gap(p[1], boxes[t, 1], boxes[t, 4])
                            count += np.uint32((gap + _gap(p[2], boxes[t, 2], boxes[t, 5]) < best) & (t != winner))
                        for t in hopeful[:count]:
                            distance, u, v = _to_triangle(p, vertices, triangles, t)
                            if distance < best:
                                best, winner, best_u, best_v = distance, int(t), u, v
        found[i] = winner
        weights[i, 0], weights[i, 1], weights[i, 2] = ONE - best_u - best_v, best_u, best_v
        for axis in range(3):
            points[i, axis] = queries[i, axis] if winner < 0 else ZERO
            for corner in range(0 if winner < 0 else 3):
                points[i, axis] += weights[i, corner] * vertices[triangles[winner, corner], axis]
