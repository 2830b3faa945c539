"""A range map as a lit relief."""

import numpy as np

from fastlm_kernels.arrays import Bytes, Floats
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.lanes import WIDTH, Lanes, ints, load, sqrt, store, where


@inline
def _slope(before: Lanes, here: Lanes, after: Lanes) -> Lanes:
    """The central difference; one-sided beside a gap, and 0 between two."""
    rise, fall = after - here, here - before
    rise = where(rise == rise, rise, fall)
    fall = where(fall == fall, fall, rise)
    return where(rise == rise, 0.5 * (rise + fall), 0)


@kernel
def shade(depth: Floats, light: Floats, tones: Bytes) -> None:
    """Fill tones with 1 + 254 times the cosine, or 0, between the surface's normal and the light; 0 where depth is NaN.

    depth (H + 2, W + 2 or more) float32 is in pixels, with rows upward. tones (H, W) has rows downward, as an image
    has, and W is at least WIDTH. light (3,) float32 is a unit vector: right, up, towards the viewer.
    """
    (height, width), stride = tones.shape, depth.shape[1]
    right, up, towards, row = light[0], light[1], light[2], np.empty(width, np.int32)
    for y in range(height):
        for start in range(0, width, WIDTH):
            x = min(start, width - WIDTH)
            at = (y + 1) * stride + x + 1
            here = load(depth, at)
            across = _slope(load(depth, at - 1), here, load(depth, at + 1))
            along = _slope(load(depth, at - stride), here, load(depth, at + stride))
            cosine = (towards - right * across - up * along) / sqrt(1 + across * across + along * along)
            store(row, x, ints(where(here == here, 1.5 + 254 * max(cosine, 0), 0)))
        line = tones[height - 1 - y]
        for x in range(width):
            line[x] = row[x]
