"""Grey-scale closing of a range map with a paraboloid: a ball that is rolled over the surface."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel


@kernel
def close_crevices(depth: Floats, bend: float, reach: int) -> Floats:
    """Fill what the paraboloid `bend` * pixels ** 2, cut at `reach` pixels, cannot enter. depth (H, W) is finite."""
    height, width = depth.shape
    source, target = depth.copy(), np.empty_like(depth)
    # A paraboloid separates into its two axes, and an erosion is the dilation of the negative.
    for sweep in range(4):
        sign = np.float32(-1 if sweep % 2 else 1)
        for y in range(height):
            row = target[y]
            for x in range(width):
                row[x] = source[y, x]
            for step in range(-reach, reach + 1):
                drop = np.float32(bend * step * step)
                if sweep % 2 == 0 and abs(step) < width:
                    part, other = row[max(-step, 0) :], source[y, max(step, 0) :]
                elif sweep % 2 == 1 and 0 <= y + step < height:
                    part, other = row[0:], source[y + step, 0:]
                else:
                    continue
                for x in range(min(len(part), len(other))):
                    value = other[x] - drop
                    part[x] = value if value > part[x] else part[x]
            for x in range(width):
                row[x] *= sign
        source, target = target, source
    return source
