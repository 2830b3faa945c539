"""Several range maps merged into one signed distance volume, as a scanner merges its cameras."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.sample_grid import bilinear

STARTED, DONE = 1, 2
CARVING = 2e-3  # of a camera's trust: enough to remove a guessed surface that it sees through, and to move no other


@inline
def _distance(maps: Floats, views: Floats, x: int, y: int, z: int, band: float) -> float:
    total = weights = 0.0
    near = False
    for k in range(len(maps)):
        view = views[k]
        column = np.float32(view[0, 0] * x + view[0, 1] * y + view[0, 2] * z + view[0, 3])
        row = np.float32(view[1, 0] * x + view[1, 1] * y + view[1, 2] * z + view[1, 3])
        height = view[2, 0] * x + view[2, 1] * y + view[2, 2] * z + view[2, 3] - bilinear(maps[k, 0], column, row)
        if not height > -8 * band:
            continue
        distance, robust_weights = height * bilinear(maps[k, 1], column, row), bilinear(maps[k, 2], column, row) ** 4
        if abs(distance) < band:
            # Far from a camera's own surface, its distance says little about another camera's.
            weight, near = robust_weights * (1 + CARVING - (distance / band) ** 4), True
            total, weights = total + float(weight * distance), weights + float(weight)
        elif distance > 0:
            total, weights = total + CARVING * float(robust_weights) * band, weights + CARVING * float(robust_weights)
    return total / weights if near else np.nan


@kernel
def fuse_ranges(maps: Floats, views: Floats, inverses: Floats, band: float, volume: Floats) -> None:
    """Write the distance in front of the surface into the voxels of volume (X, Y, Z) that lie near it.

    maps (K, 3, H, W) has each camera's depth, NaN where it saw nothing; the cosine of its viewing angle; and the fourth
    root of its weight. views (K, 3, 4) take a voxel to (column, row, depth), and inverses (K, 3, 4) back. A camera has
    no say about a voxel that is further than `band` behind its surface.
    """
    state = np.zeros(volume.shape, np.uint8)
    size_x, size_y, size_z = volume.shape
    for k in range(len(maps)):
        back, depths = inverses[k], maps[k, 0]
        step = 1.5 * np.sqrt(views[k, 2, 0] ** 2 + views[k, 2, 1] ** 2 + views[k, 2, 2] ** 2)
        for row in range(1, depths.shape[0] - 1):
            for column in range(1, depths.shape[1] - 1):
                # A steep wall spans many voxels between one pixel and the next.
                depth = lowest = depths[row, column]
                for other in (
                    depths[row - 1, column],
                    depths[row + 1, column],
                    depths[row, column - 1],
                    depths[row, column + 1],
                ):
                    lowest = other if other < lowest else lowest
                while depth >= lowest:
                    x0 = int(back[0, 0] * column + back[0, 1] * row + back[0, 2] * depth + back[0, 3])
                    y0 = int(back[1, 0] * column + back[1, 1] * row + back[1, 2] * depth + back[1, 3])
                    z0 = int(back[2, 0] * column + back[2, 1] * row + back[2, 2] * depth + back[2, 3])
                    depth -= step
                    if not (0 < x0 < size_x - 2 and 0 < y0 < size_y - 2 and 0 < z0 < size_z - 2):
                        continue
                    if state[x0, y0, z0] & STARTED:
                        continue
                    state[x0, y0, z0] |= STARTED
                    for x in range(x0 - 1, x0 + 3):
                        for y in range(y0 - 1, y0 + 3):
                            for z in range(z0 - 1, z0 + 3):
                                if not state[x, y, z] & DONE:
                                    state[x, y, z] |= DONE
                                    volume[x, y, z] = _distance(maps, views, x, y, z, band)
