"""Moving points onto a level set of a volume."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel

NEWTON_STEPS = 2


@inline
def _spline(place: np.float32, size: int) -> tuple[tuple, tuple, tuple]:
    """The three voxels around a place, their weights in a quadratic B-spline, and those weights' slopes."""
    half, nearest = np.float32(0.5), int(place + 0.5)
    low, high = half - (place - np.float32(nearest)), half + (place - np.float32(nearest))
    voxels = np.uint64(max(nearest - 1, 0)), np.uint64(nearest), np.uint64(min(nearest + 1, size - 1))
    return voxels, (half * low * low, half + low * high, half * high * high), (-low, low - high, high)


@inline
def _sample(voxels: np.ndarray, x: np.float32, y: np.float32, z: np.float32) -> tuple:
    """The spline's value and gradient."""
    rows, by_x, per_x = _spline(x, voxels.shape[0])
    columns, by_y, per_y = _spline(y, voxels.shape[1])
    (k0, k1, k2), by_z, per_z = _spline(z, voxels.shape[2])
    value = slope_x = slope_y = slope_z = np.float32(0)
    for a in range(3):
        for b in range(3):
            i, j = rows[a], columns[b]
            u, v, w = np.float32(voxels[i, j, k0]), np.float32(voxels[i, j, k1]), np.float32(voxels[i, j, k2])
            line = by_z[0] * u + by_z[1] * v + by_z[2] * w
            value += by_x[a] * by_y[b] * line
            slope_x += per_x[a] * by_y[b] * line
            slope_y += by_x[a] * per_y[b] * line
            slope_z += by_x[a] * by_y[b] * (per_z[0] * u + per_z[1] * v + per_z[2] * w)
    return value, slope_x, slope_y, slope_z


@kernel
def snap_to_level(voxels: np.ndarray, points: Floats, levels: Floats, reach: Floats) -> None:
    """Move each of points (n, 3), in voxels, to where the lightly smoothed volume has its level (n,).

    A point that finds none within about reach (3,) stays. All end within the volume.
    """
    last_x, last_y, last_z = (np.array(voxels.shape) - 1).astype(np.float32)
    zero, one = np.float32(0), np.float32(1)
    for _ in range(NEWTON_STEPS):  # outermost, so that the CPU overlaps the work on several points
        for row in range(len(points)):
            x = min(max(points[row, 0], zero), last_x)
            y = min(max(points[row, 1], zero), last_y)
            z = min(max(points[row, 2], zero), last_z)
            value, slope_x, slope_y, slope_z = _sample(voxels, x, y, z)
            along = (levels[row] - value) / (slope_x * slope_x + slope_y * slope_y + slope_z * slope_z)
            length = abs(along) * max(abs(slope_x) / reach[0], abs(slope_y) / reach[1], abs(slope_z) / reach[2])
            if length < 2:  # not so on a cap over a cavity, nor for NaN
                along /= max(one, np.float32(2) * length)
                x, y, z = x + along * slope_x, y + along * slope_y, z + along * slope_z
            points[row, 0] = min(max(x, zero), last_x)
            points[row, 1] = min(max(y, zero), last_y)
            points[row, 2] = min(max(z, zero), last_z)
