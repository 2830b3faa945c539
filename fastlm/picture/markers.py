"""How a landmark is marked on a picture."""

from functools import cache

import numpy as np
from PIL import Image

from fastlm.core.result import Result
from fastlm_kernels.arrays import Bytes, Ints
from fastlm_kernels.pixels import stamp

# Each kind has its own shape too, for those who cannot tell the colours apart.
MARKERS = {"seen": (0, 200, 90), "covered": (255, 140, 0), "outside": (235, 70, 235), "manual": (40, 150, 255)}
MARKER_RADIUS = 5  # pixels from the middle of a marker's image to its edge
SMOOTHING = 8  # markers are drawn this many times too large, and then reduced


def marker_kinds(result: Result) -> list[str]:
    """Each landmark's key in MARKERS."""
    return ["manual" if name in result.manual else result.visibility[name] for name in result.landmarks]


def marker_codes(result: Result) -> list[int]:
    """Each landmark's place in MARKERS."""
    return list(map(list(MARKERS).index, marker_kinds(result)))


def put_markers(pixels: Bytes, x: Ints, y: Ints, codes: Ints) -> None:
    """Draw on pixels (H, W, 4), in order."""
    stamp(pixels, _markers(), np.column_stack([x - MARKER_RADIUS, y - MARKER_RADIUS, codes]).astype(np.int64))


@cache
def _markers() -> Bytes:
    """(K, S, S, 4): each marker's colours and its mask. A dark rim sets it off from light skin."""
    side = (2 * MARKER_RADIUS + 1) * SMOOTHING
    x, y = np.abs(np.mgrid[:side, :side] + 0.5 - side / 2) / SMOOTHING
    beyond = {  # pixels from the coloured shape
        "seen": np.hypot(x, y) - 2.1,
        "covered": np.abs(np.hypot(x, y) - 3.2) - 0.9,
        "outside": np.maximum(np.abs(x - y) - 1.2, x + y - 7) / np.sqrt(2),
        "manual": np.maximum(x, y) - 2.6,
    }
    pixels = np.zeros((len(MARKERS), side, side, 4), np.uint8)
    for one, (kind, color) in zip(pixels, MARKERS.items(), strict=True):
        one[beyond[kind] < 0.8] = 0, 0, 0, 200
        one[beyond[kind] < 0] = *color, 255
    return np.array([Image.fromarray(one).reduce(SMOOTHING) for one in pixels])
