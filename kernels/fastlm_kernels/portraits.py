"""What the pose refiner sees, and what its answer does to a pose."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import cross, dot, minus

WILDEST = 6.0  # units of a correction


@kernel
def portraits(splats: Floats, mean: Floats) -> Floats:
    """The refiner's inputs (k, 3 H W), from what `splat_maps` made (k, 2, H, W) and the mean face's depth (H, W).

    The offsets from the mean face come twice: bounded, and falling to nothing where a hand or hair makes them large.
    """
    sums, depths = splats.reshape(len(splats), 2, mean.size), mean.reshape(-1)
    inputs, one, three = np.empty((len(splats), 3, mean.size), np.float32), np.float32(1), np.float32(3)
    for k in range(len(splats)):
        for i in range(len(depths)):
            known = min(three * sums[k, 1, i], one)
            offset = (sums[k, 0, i] / (sums[k, 1, i] + np.float32(1e-6)) - depths[i]) / np.float32(8)
            falling = one + offset * offset / np.float32(2)
            inputs[k, 0, i], inputs[k, 1, i] = known, known * offset / np.sqrt(np.float32(9) + offset * offset)
            inputs[k, 2, i] = three * known * offset / (falling * falling)
    return inputs.reshape(len(splats), 3 * mean.size)


@kernel
def correct_poses(poses: Floats, corrections: Floats, units: Floats, pivot: tuple[float, float, float]) -> Floats:
    """Poses (k, 4, 4) after corrections (k, 7) in units (7,): a turn about the pivot, a shift, and a log scale."""
    corrected, amounts = np.zeros(poses.shape), np.empty(7)
    for k in range(len(poses)):
        for j in range(7):
            amounts[j] = min(max(corrections[k, j], -WILDEST), WILDEST) * units[j]
        angle = np.sqrt(amounts[0] ** 2 + amounts[1] ** 2 + amounts[2] ** 2) + 1e-12
        axis, scale = (amounts[0] / angle, amounts[1] / angle, amounts[2] / angle), np.exp(amounts[6])
        cosine, sine, corrected[k, 3, 3] = np.cos(angle), np.sin(angle), 1
        for column in range(4):
            old = poses[k, 0, column], poses[k, 1, column], poses[k, 2, column]
            old = minus(old, pivot) if column == 3 else old
            across, along = cross(axis, old), dot(axis, old) * (1 - cosine)  # Rodrigues
            for row in range(3):
                turned = scale * (old[row] * cosine + across[row] * sine + axis[row] * along)
                corrected[k, row, column] = turned + (pivot[row] + amounts[3 + row]) * (column == 3)
    return corrected
