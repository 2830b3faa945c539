"""Pixels on a Matplotlib figure. `imshow` needs axes and resamples in floats, which takes ten times as long."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.transforms import Bbox
from PIL import Image

from fastlm_kernels.arrays import Bytes


class Photograph(Artist):
    def __init__(self, pixels: Bytes, place: tuple[float, float, float, float]) -> None:
        """`pixels` is (rows, columns, 3). `place` is its left, bottom, width and height, as shares of the figure."""
        super().__init__()
        self._image, self._place = Image.fromarray(pixels), Bbox.from_bounds(*place)

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        return self._place.transformed(self.get_transform())

    def draw(self, renderer: Any) -> None:
        box, zoom = self.get_window_extent(), renderer.get_image_magnification()
        size = max(round(box.width * zoom), 1), max(round(box.height * zoom), 1)
        pixels = np.asarray(self._image.resize(size, Image.Resampling.BILINEAR).convert("RGBA"))
        context = renderer.new_gc()
        renderer.draw_image(context, box.x0, box.y0, pixels[::-1].copy())  # from the bottom row up
        context.restore()
