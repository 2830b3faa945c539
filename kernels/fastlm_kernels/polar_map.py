"""The surroundings of a possible nose tip, in a form that turns with the face."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, Lanes, counting, every, least, load, total, where
from fastlm_kernels.least_spread import least_spread
from fastlm_kernels.point_cells import runs_around
from fastlm_kernels.vector import cross, dot, minus, row_of, unit

PLANE_RADIUS = np.float32(62.0)  # mm: the part of a face that is nearest to flat
REACH = np.float32(92.0)  # mm: to the brows and the chin
DEPTH_SCALE = np.float32(1 / 40)


@inline
def _pooled(lanes: Lanes) -> Lanes:
    return every(total(lanes))


@kernel
def polar_maps(
    points: Floats, starts: Ints, tips: Floats, outward: Floats, bins: Ints, frames: Floats, maps: Floats
) -> None:
    """For each of tips (k, 3), fill frames (k, 3, 3) with the axes of the surface there, and maps (k, m, 2).

    The third axis is normal to the points around, on the side of outward (k, 3). bins (w, w) names the bin of each
    square mm around the tip, or m for none. A bin takes its highest point's scaled depth, and 1; or 0 and 0.
    """
    near, runs = np.empty((3, len(points) + WIDTH), np.float32), np.empty((7**3 + 1, 2), np.uint32)
    highest, zero, one = np.empty(maps.shape[1] + 1, np.float32), np.float32(0), np.float32(1)
    xs, ys, zs, middle = near[0], near[1], near[2], np.float32(len(bins) / 2)
    for k in range(len(tips)):
        count, tip = np.uint32(0), row_of(tips, k)
        for run in range(runs_around(tips[k], starts, 3, runs)):
            for i in range(runs[run, 0], runs[run, 1]):
                offset = xs[count], ys[count], zs[count] = minus(row_of(points, i), tip)
                count += np.uint32(dot(offset, offset) < REACH * REACH)
        n = mx = my = mz = xx = xy = xz = yy = yz = zz = every(0.0)
        for j in range(0, count, WIDTH):
            x, y, z = load(xs, j), load(ys, j), load(zs, j)
            within = (x * x + y * y + z * z < PLANE_RADIUS * PLANE_RADIUS) & (counting() < count - j)
            x, y, z = where(within, x, 0), where(within, y, 0), where(within, z, 0)
            n, mx, my, mz = n + where(within, 1, 0), mx + x, my + y, mz + z
            xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
        products = _pooled(xx), _pooled(xy), _pooled(xz), _pooled(yy), _pooled(yz), _pooled(zz)
        x, y, z = least_spread(_pooled(n), (_pooled(mx), _pooled(my), _pooled(mz)), products)
        normal = 1.0 * least(x), 1.0 * least(y), 1.0 * least(z)
        if np.isnan(normal[0]):
            normal = 0.0, 0.0, 1.0
        if normal[0] * outward[k, 0] + normal[1] * outward[k, 1] + normal[2] * outward[k, 2] < 0:
            normal = -normal[0], -normal[1], -normal[2]
        across = unit(cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0)))
        along, axes = cross(normal, across), frames[k]
        for axis in range(3):
            axes[0, axis], axes[1, axis], axes[2, axis] = across[axis], along[axis], normal[axis]
        highest[:], first, second, third = -np.inf, row_of(axes, 0), row_of(axes, 1), row_of(axes, 2)
        for j in range(count):
            offset = xs[j], ys[j], zs[j]
            slot = bins[np.uint32(dot(second, offset) + middle), np.uint32(dot(first, offset) + middle)]
            highest[slot] = max(highest[slot], dot(third, offset))
        for slot in range(maps.shape[1]):
            seen = highest[slot] > -np.inf
            maps[k, slot, 0], maps[k, slot, 1] = highest[slot] * DEPTH_SCALE if seen else zero, one if seen else zero
