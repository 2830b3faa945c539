"""The median cut of Zhao et al., section II-A."""

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import kernel


@kernel
def cut_spikes(depth: Floats, jump: float, cleaned: Floats) -> None:
    """Copy depth (H, W) to cleaned, with each spike replaced by the median of the 5 by 5 pixels around it.

    A spike stands more than `jump` above, or below, the pixels two steps away on both sides, across and along.
    """
    height, width = depth.shape
    window = np.empty(25, np.float32)
    for y in range(height):
        for x in range(width):
            cleaned[y, x] = depth[y, x]
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            z = depth[y, x]
            left, right = z - depth[y, x - 2], z - depth[y, x + 2]
            if not abs(left) > jump:
                continue
            below, above = z - depth[y - 2, x], z - depth[y + 2, x]
            peak = left > jump and right > jump and below > jump and above > jump
            pit = left < -jump and right < -jump and below < -jump and above < -jump
            if not (peak or pit):
                continue
            count = 0
            for row in range(y - 2, y + 3):
                for column in range(x - 2, x + 3):
                    value = depth[row, column]
                    if not np.isnan(value):
                        slot = count
                        while slot > 0 and window[slot - 1] > value:
                            window[slot] = window[slot - 1]
                            slot -= 1
                        window[slot] = value
                        count += 1
            cleaned[y, x] = window[count // 2]
