"""A step of the Adam optimiser, with decoupled weight decay."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel

MOMENTUM, MEMORY = 0.9, 0.99


@kernel
def adam_step(
    values: Floats, gradient: Floats, mean: Floats, square: Floats, step: int, rate: float, decay: float
) -> None:
    """Update flat float32 arrays in place. `mean` and `square` start at 0, and `step` at 1."""
    pace = np.float32(rate * np.sqrt(1 - MEMORY**step) / (1 - MOMENTUM**step))
    keep, tiny = np.float32(1 - rate * decay), np.float32(1e-12)
    for i in range(len(values)):
        # Adding `tiny` keeps a dead unit's averages from decaying into slow subnormal numbers.
        slope = gradient[i] + tiny
        mean[i] += np.float32(1 - MOMENTUM) * (slope - mean[i])
        square[i] += np.float32(1 - MEMORY) * (slope * slope - square[i])
        values[i] = keep * values[i] - pace * mean[i] / (np.sqrt(square[i]) + np.float32(1e-7))
