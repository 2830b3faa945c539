"""A range map as a lit relief."""

import numpy as np

from fastlm_kernels.arrays import Bytes, Floats
from fastlm_kernels.jit import inline, kernel

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


@inline
def _slope(before: np.float32, here: np.float32, after: np.float32) -> np.float32:
    """The central difference; one-sided beside a gap, and 0 between two."""
    rise, fall = after - here, here - before
    rise = rise if rise == rise else fall
    fall = fall if fall == fall else rise
    return HALF * (rise + fall) if rise == rise else ZERO


@kernel
def shade(depth: Floats, light: Floats, tones: Bytes) -> None:
    """Fill tones with 1 + 254 times the cosine, or 0, between the surface's normal and the light; 0 where depth is NaN.

    depth (H + 2, W + 2) float32 is in pixels, with rows upward. tones (H, W) has rows downward, as an image has.
    light (3,) float32 is a unit vector: right, up, towards the viewer.
    """
    height, width = tones.shape
    right, up, towards = light[0], light[1], light[2]
    for y in range(height):
        below, level, above, row = depth[y], depth[y + 1], depth[y + 2], tones[height - 1 - y]
        for x in range(width):
            here = level[x + 1]
            across, along = _slope(level[x], here, level[x + 2]), _slope(below[x + 1], here, above[x + 1])
            cosine = (towards - right * across - up * along) / np.sqrt(ONE + across * across + along * along)
            row[x] = np.int32(np.float32(1.5) + np.float32(254) * max(cosine, ZERO) if here == here else ZERO)
