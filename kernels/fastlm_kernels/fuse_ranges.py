"""Several range maps merged into one signed distance volume, as a scanner merges its cameras."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.sample_grid import bilinear

STARTED, DONE = 1, 2


@inline
def _distance(depths: Floats, facing: Floats, views: Floats, x: int, y: int, z: int, band: float) -> float:
    total = weights = 0.0
    for k in range(len(depths)):
        view = views[k]
        column = np.float32(view[0, 0] * x + view[0, 1] * y + view[0, 2] * z + view[0, 3])
        row = np.float32(view[1, 0] * x + view[1, 1] * y + view[1, 2] * z + view[1, 3])
        height = view[2, 0] * x + view[2, 1] * y + view[2, 2] * z + view[2, 3] - bilinear(depths[k], column, row)
        if not abs(height) < 4 * band:
            continue
        cosine = bilinear(facing[k], column, row)
        if abs(height) * cosine < band:
            # Far from a camera's own surface, its distance says little about another camera's.
            weight = cosine**4 * (1.02 - abs(height) * cosine / band) ** 2
            total += weight * height * cosine
            weights += weight
    return total / weights if weights > 0 else np.nan


@kernel
def fuse_ranges(depths: Floats, facing: Floats, views: Floats, inverses: Floats, band: float, volume: Floats) -> None:
    """Write the distance in front of the surface into the voxels of volume (X, Y, Z) that lie near it.

    depths (K, H, W) is NaN where a camera saw nothing, and facing (K, H, W) is the cosine of its viewing angle.
    views (K, 3, 4) take a voxel to (column, row, depth), and inverses (K, 3, 4) back. A camera has no say about a
    voxel that is further than `band` from its surface.
    """
    state = np.zeros(volume.shape, np.uint8)
    size_x, size_y, size_z = volume.shape
    for k in range(len(depths)):
        back = inverses[k]
        for row in range(depths.shape[1]):
            for column in range(depths.shape[2]):
                depth = depths[k, row, column]
                if np.isnan(depth):
                    continue
                x0 = int(back[0, 0] * column + back[0, 1] * row + back[0, 2] * depth + back[0, 3])
                y0 = int(back[1, 0] * column + back[1, 1] * row + back[1, 2] * depth + back[1, 3])
                z0 = int(back[2, 0] * column + back[2, 1] * row + back[2, 2] * depth + back[2, 3])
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
                                volume[x, y, z] = _distance(depths, facing, views, x, y, z, band)
