"""Drawing on a picture whose pixels are four bytes each."""

import numpy as np

from fastlm_kernels.arrays import Bytes, Ints
from fastlm_kernels.jit import kernel


@kernel
def look_up(tones: Bytes, palette: Ints, pixels: Ints, left: int) -> None:
    """Fill pixels, from its top and from the column `left`, with palette (256,) at tones (H, W). Both are uint32."""
    for y in range(tones.shape[0]):
        row, out = tones[y], pixels[y, left:]
        for x in range(len(row)):
            out[x] = palette[row[x]]


@kernel
def stamp(pixels: Bytes, stamps: Bytes, places: Ints) -> None:
    """Lay RGBA stamps (K, S, S, 4) over pixels (H, W, 4), in the order of places (n, 3): left, top and which stamp."""
    for p in range(len(places)):
        for row in range(stamps.shape[1]):
            for column in range(stamps.shape[2]):
                x, y, k = places[p, 0] + column, places[p, 1] + row, np.uint64(places[p, 2])
                alpha = np.int64(stamps[k, row, column, 3])
                if alpha and 0 <= x < pixels.shape[1] and 0 <= y < pixels.shape[0]:
                    for channel in range(3):
                        mixed = pixels[y, x, channel] * (255 - alpha) + stamps[k, row, column, channel] * alpha
                        pixels[y, x, channel] = (mixed + 127) // 255
