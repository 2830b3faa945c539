"""A volume at a lower resolution."""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel


@kernel
def block_means(voxels: np.ndarray, factors: Ints) -> Floats:
    """The float32 mean of each block of factors (3,) voxels. The last block along an axis may be short."""
    size_x, size_y, size_z = voxels.shape
    step_x, step_y, step_z = factors
    means = np.empty((-(-size_x // step_x), -(-size_y // step_y), -(-size_z // step_z)), np.float32)
    sums = np.zeros(means.shape[2] * step_z)  # in double precision, so that a constant block keeps its value exactly
    for i in range(means.shape[0]):
        for j in range(means.shape[1]):
            sums[:] = 0
            rows = 0
            for x in range(i * step_x, min((i + 1) * step_x, size_x)):
                for y in range(j * step_y, min((j + 1) * step_y, size_y)):
                    row = voxels[x, y]
                    rows += 1
                    for z in range(size_z):
                        sums[z] += row[z]
            out, share = means[i, j], 1 / (rows * step_z)
            for k in range(len(out)):
                total = 0.0
                for z in range(step_z):
                    total += sums[np.uint64(k * step_z + z)]
                out[k] = total * share
            out[-1] = sums[-step_z:].sum() / (rows * (size_z - (len(out) - 1) * step_z))
    return means
