"""A surface as range maps."""

import numpy as np

from fastlm_kernels.arrays import Bytes, Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.lanes import WIDTH, bits, ceil, every, floor, ints, lowest_bit, most, store, where
from fastlm_kernels.packets import corner_of, pack_triangle
from fastlm_kernels.vector import transformed

# Barycentric slack, so that rounding opens no crack along an edge that two triangles share.
SLACK = 1e-4
PACKETS, ROOM = 32, 256  # the packets, and the lanes of pixels, that are held at a time: both fit the nearest cache


@kernel
def _raise(hits: Bytes, count: int, places: Ints, heights: Floats, firsts: Ints, depth: Floats, owner: Ints) -> None:
    """Draw the pixels whose bits are set in the first `count` bytes of hits. depth and owner are flat."""
    for spare in range(8):
        hits[count + spare] = 0
    words = hits.view(np.uint64)
    for w in range((count + 7) // 8):
        word = words[w]
        while word:
            k = np.uint64(64 * w) + lowest_bit(word)
            word &= word - np.uint64(1)
            place, z = np.uint32(places[k]), heights[k]
            if len(owner) and not z <= depth[place]:
                owner[place] = firsts[k >> np.uint64(3)] + np.int32(k & np.uint64(7))
            depth[place] = depth[place] if depth[place] > z else z


@kernel
def rasterise(vertices: Floats, triangles: Ints, views: Floats, depth: Floats, owner: Ints) -> None:
    """Raise each pixel of depth to the highest triangle over it, whatever the winding.

    vertices (N, 3) finite float32, triangles (T, 3), views (V, 3 or 4, 4) float32 from a point to (column, row, depth).
    depth (V, H, W) float32 is NaN where nothing is drawn yet. owner (V, H, W) takes the triangle's row, unless empty.

    Most triangles cover a pixel or none, so what costs is a branch that the processor cannot foresee. Eight triangles
    walk their bounding boxes together, and only note which pixels they hit.
    """
    height, width = depth.shape[1:]
    pixels, owners = depth.reshape(-1), owner.reshape(-1)
    packets = np.empty((PACKETS, 9, WIDTH), np.float32)
    places, heights = np.empty(ROOM * WIDTH, np.int32), np.empty(ROOM * WIDTH, np.float32)
    hits, firsts, count = np.empty(ROOM + 8, np.uint8), np.empty(ROOM, np.int32), 0
    for start in range(0, len(triangles), PACKETS * WIDTH):
        packed = min(PACKETS, (len(triangles) - start + WIDTH - 1) // WIDTH)
        for slot in range(packed * WIDTH):  # spare lanes repeat the last triangle, which draws no higher again
            pack_triangle(vertices, triangles, min(start + slot, len(triangles) - 1), packets, slot)
        for v in range(len(views)):
            for packet in range(packed):
                ax, ay, az = transformed(views, v, corner_of(packets, packet, 0))
                bx, by, bz = transformed(views, v, corner_of(packets, packet, 1))
                cx, cy, cz = transformed(views, v, corner_of(packets, packet, 2))
                left, right = ceil(max(min(min(ax, bx), cx), 0)), floor(min(max(max(ax, bx), cx), width - 1))
                low, high = ceil(max(min(min(ay, by), cy), 0)), floor(min(max(max(ay, by), cy), height - 1))
                area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
                drawn = (left <= right) & (low <= high) & (abs(area) > 1e-9) & (abs(area) < np.inf)
                columns = int(most(where(drawn, right - left, -1))) + 1
                rows = int(most(where(drawn, high - low, -1))) + 1
                if not columns:
                    continue
                inverse = 1 / area
                b_x, b_y, c_x, c_y = (cy - ay) * inverse, (ax - cx) * inverse, (ay - by) * inverse, (bx - ax) * inverse
                origin = ints(where(drawn, low, 0)) * width + ints(where(drawn, left, 0)) + v * height * width
                column, row, place, i = left, low, origin, 0
                right, rise_b, rise_c = where(drawn, right, -1), bz - az, cz - az
                for _ in range(columns * rows):
                    u, w = b_x * (column - ax) + b_y * (row - ay), c_x * (column - ax) + c_y * (row - ay)
                    inside = (column <= right) & (row <= high) & (min(min(u, w), 1 - u - w) >= -SLACK)
                    store(places, count * WIDTH, place)
                    store(heights, count * WIDTH, az + u * rise_b + w * rise_c)
                    hits[np.uint32(count)], firsts[np.uint32(count)] = bits(inside), start + packet * WIDTH
                    count += bits(inside) != 0
                    if count == ROOM:
                        _raise(hits, count, places, heights, firsts, pixels, owners)
                        count = 0
                    i = (i + 1) * (i + 1 < columns)
                    ended = every(i) == 0
                    column, row = where(ended, left, column + 1), row + where(ended, 1, 0)
                    place += where(ended, every(width + 1 - columns), 1)
    _raise(hits, count, places, heights, firsts, pixels, owners)
