"""The median cut of Zhao et al., section II-A."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline, kernel


@inline
def _is_spike(depth: Floats, y: Any, x: Any, jump: np.float32) -> bool:
    z, two = depth[y, x], np.uint64(2)
    left, right, below, above = (
        z - depth[y, x - two],
        z - depth[y, x + two],
        z - depth[y - two, x],
        z - depth[y + two, x],
    )
    peak = (left > jump) & (right > jump) & (below > jump) & (above > jump)
    return peak | ((left < -jump) & (right < -jump) & (below < -jump) & (above < -jump))


@kernel
def cut_spikes(depth: Floats, jump: float) -> None:
    """Replace each spike of depth (H, W) by the median of the 5 by 5 pixels around it, as they were.

    A spike stands more than `jump` above, or below, the pixels two steps away on both sides, across and along.
    """
    height, width = depth.shape
    window, limit = np.empty(25, np.float32), np.float32(jump)
    places, medians, spikes = np.empty(depth.size, np.int32), np.empty(depth.size, np.float32), 0
    for y in range(2, height - 2):
        spiked = False
        for x in range(width - 4):  # few rows have one, and this much is vectorised
            spiked |= _is_spike(depth, np.uint64(y), np.uint64(x + 2), limit)
        for x in range(2, width - 2 if spiked else 0):
            if not _is_spike(depth, np.uint64(y), np.uint64(x), limit):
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
            places[spikes], medians[spikes], spikes = y * width + x, window[count // 2], spikes + 1
    for k in range(spikes):
        depth[places[k] // width, places[k] % width] = medians[k]
