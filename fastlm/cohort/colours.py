"""Signed distances as colours."""

import numpy as np
from PIL import Image

from fastlm.core.scan import Scan
from fastlm.picture.faces import BACKGROUND, CAPTION, picture_of, write
from fastlm_kernels.arrays import Bytes, Floats

SUNKEN, LEVEL, RAISED, UNSEEN = (30, 80, 200), (245, 245, 245), (200, 30, 30), (110, 110, 110)
STEPS = 127  # colours on each side of level
RAMP = np.vstack([np.linspace(SUNKEN, LEVEL, STEPS + 1)[:-1], np.linspace(LEVEL, RAISED, STEPS + 1), UNSEEN]).astype(
    "B"
)
KEY = (300, 10)  # pixels


def colours(gaps: Floats, limit: float) -> Bytes:
    """(n, 3) RGB: blue at -limit, white at 0, red at +limit, and grey for NaN."""
    steps = np.rint(np.clip(gaps / limit, -1, 1) * STEPS) + STEPS
    return RAMP.take(np.where(np.isnan(steps), -1, steps).astype(np.intp), axis=0)


def map_picture(face: Scan, limit: float) -> Image.Image:
    """A face that `colours` has painted, over its key."""
    views = picture_of(face)
    image = Image.new("RGB", (views.width, views.height + CAPTION), BACKGROUND)
    image.paste(views)
    left, middle = (image.width - KEY[0]) // 2, views.height + CAPTION // 2
    image.paste(Image.fromarray(RAMP[None, :-1]).resize(KEY), (left, middle - KEY[1] // 2))
    write(image, (left - 8, middle), f"{limit:g} mm behind the other side", "rm")
    write(image, (left + KEY[0] + 8, middle), f"{limit:g} mm beyond it")
    return image
