"""Values painted on a face, with their key."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import ArgumentError
from fastlm.core.result import Result
from fastlm.core.scan import Scan, as_numbers
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import draw
from fastlm.geometry.transforms import move
from fastlm.geometry.view import View
from fastlm.picture.faces import CLAY, LIGHT
from fastlm.picture.plots import DPI, MM_PER_INCH, PAGE, new_figure
from fastlm_kernels.arrays import Bools, Bytes, Floats, Ints
from fastlm_kernels.normals import vertex_normals
from fastlm_kernels.pixel_weights import pixel_weights

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VIEWS = (-55.0, 0.0, 55.0)  # degrees to the subject's left: both cheeks show whole, and the profile still reads
SIGNED, UNSIGNED = "RdBu_r", "viridis"
UNSEEN, OUTLINE = (110, 110, 110), (0, 0, 0)
AMBIENT, CLAY_AMBIENT = 0.55, 0.25  # the light in the shade. Paint gets more, so that its colours match the key.
PANEL, MARGIN = 60.0, 1.06  # mm on paper for a view's height, and its extent beside the face's
KEY, TITLE = 16.0, 6.0  # mm on paper


@dataclass(frozen=True)
class Key:
    """From values to colours."""

    low: float
    high: float
    colormap: str  # one of Matplotlib's

    @staticmethod
    def of(values: Floats, limit: float | tuple[float, float] | None = None, colormap: str | None = None) -> "Key":
        """One number is a limit on both sides of 0. With none, the key spans the values, and 0."""
        from matplotlib import colormaps

        if limit is None:
            known = values[np.isfinite(values)]
            top = round_up(float(np.abs(known).max(initial=0)))
            limit = top if (known < 0).any() else (0.0, top)
        low, high = limit if isinstance(limit, tuple | list) else (-limit, limit)
        if not -math.inf < low < high < math.inf:
            raise ArgumentError(f"limit must be a positive number or (low, high), not {limit}")
        if colormap is not None and colormap not in colormaps:
            raise ArgumentError(f"Matplotlib has no colormap {colormap!r}")
        return Key(low, high, colormap or (SIGNED if low == -high else UNSIGNED))

    def colors(self, values: Floats) -> Bytes:
        """(n, 3) RGB, grey for NaN."""
        from matplotlib import colormaps

        colors = colormaps[self.colormap]((values - self.low) / (self.high - self.low), bytes=True)[:, :3]
        colors[np.isnan(values)] = UNSEEN
        return colors


def round_up(value: float) -> float:
    """The next round number, for the end of a key."""
    power = 10.0 ** math.floor(math.log10(value)) if value > 0 else 1.0
    return next(step * power for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * power >= value * (1 - 1e-9))


class Relief:
    """A surface in the face frame, seen from one side, prepared for any number of paintings."""

    def __init__(
        self, vertices: Floats, triangles: Ints, yaw: float = 0.0, frame: Floats | None = None, height: float = PANEL
    ) -> None:
        """`frame` has the points that fill the picture, so that several faces can be drawn to one scale.

        `height` is in mm on paper.
        """
        frame = vertices if frame is None else frame
        rotation = View(yaw, 0, (0, 0, 0), (1, 1)).rotation
        seen = frame[np.isfinite(frame).all(axis=1)] @ rotation.T
        low, high = seen.min(axis=0), seen.max(axis=0)
        rows = round(height / MM_PER_INCH * DPI)
        pixel = MARGIN * max(high[1] - low[1], (high[0] - low[0]) / 2, 1e-9) / rows  # at most twice as wide as tall
        columns = math.ceil(MARGIN * (high[0] - low[0]) / pixel) + 1
        view = View(yaw, 0, tuple((low + high) / 2 @ rotation), (rows, columns), pixel)
        mesh = Mesh.of(np.nan_to_num(vertices), triangles[np.isfinite(vertices[triangles]).all(axis=(1, 2))])
        owner = np.full(view.shape, -1, np.int32)
        self._covered = np.isfinite(draw(mesh, view, owner=owner))
        self._holes = _between(self._covered, 0) & _between(self._covered, 1) & ~self._covered
        self._corners = mesh.triangles.take(owner[self._covered], axis=0)
        self._weights = pixel_weights(move(view.matrix, mesh.vertices), mesh.triangles, owner)
        # Normals are interpolated, or the template's triangles would show at this size.
        lit = vertex_normals(mesh.vertices, mesh.triangles) @ rotation.T
        lit *= np.where(lit[:, 2:] < 0, -1, 1)
        self._light = self._spread(lit @ LIGHT).clip(0, 1)

    def image(self, values: Floats | None = None, key: Key | None = None, outline: Bools | None = None) -> Bytes:
        """(rows, columns, 3) on white. With no values, the bare shape."""
        if values is None or key is None:
            colors, ambient = np.array([CLAY], np.uint8), CLAY_AMBIENT
        else:
            colors, ambient = key.colors(self._spread(values)), AMBIENT
        light, planes = ambient + (1 - ambient) * self._light, np.full((3, *self._covered.shape), 255, np.uint8)
        # Channel by channel, which NumPy works through several times as fast.
        for plane, channel, grey in zip(planes, colors.T, UNSEEN, strict=True):
            plane[self._covered] = channel * light
            plane[self._holes] = grey  # the paper's white between the lips would pass for a value
        image = np.stack(list(planes), axis=2)
        if outline is not None and outline.any():
            from scipy.ndimage import binary_erosion

            inside = np.zeros_like(self._covered)
            inside[self._covered] = self._spread(outline) > 0.5
            image[inside & ~binary_erosion(inside, iterations=2)] = OUTLINE
        return image[::-1]

    def _spread(self, values: Floats | Bools) -> Floats:
        return np.einsum("nc,nc->n", self._weights, values.astype(np.float32).take(self._corners))


def _between(covered: Bools, axis: int) -> Bools:
    """The pixels with a covered one on each side."""
    before, after = (np.logical_or.accumulate(one, axis) for one in (covered, np.flip(covered, axis)))
    return before & np.flip(after, axis)


def paint(
    face: Scan | Result,
    values: ArrayLike | None = None,
    *,
    label: str = "",
    title: str = "",
    limit: float | tuple[float, float] | None = None,
    colormap: str | None = None,
    outline: ArrayLike | None = None,
    views: Sequence[float] = VIEWS,
) -> "Figure":
    """A Matplotlib figure, 180 mm wide at 300 dpi, of one value for each vertex. Save it with `savefig`.

    face      a surface in the face frame, such as a cohort's mean face, or a result, for its dense points.
    values    (P,). NaN is grey. With none, the bare face is drawn.
    label     stands under the key.
    limit     where the colours are full: a number for blue to red about 0, or (low, high).
    outline   (P,) truth values: the region to draw a line round.
    views     degrees to the subject's left.
    """
    if isinstance(face, Result):
        face = Scan(move(face.pose, face.dense), face.triangles)
    if not isinstance(face, Scan) or face.triangles is None or not np.isfinite(face.vertices).all(axis=1).any():
        raise ArgumentError("face must be a Scan with triangles, or a Result")
    if not len(views) or not np.isfinite(views).all():
        raise ArgumentError(f"views must be one or more angles in degrees, not {views}")
    numbers = None if values is None else _for_vertices(values, "values", face)
    region = None if outline is None else _for_vertices(outline, "outline", face) > 0
    key = None if numbers is None else Key.of(numbers, limit, colormap)
    images = [Relief(face.vertices, face.triangles, yaw).image(numbers, key, region) for yaw in views]
    return plate(images, key=key, label=label, title=title)


def plate(
    images: Sequence[Bytes], captions: Sequence[str] = (), *, key: Key | None = None, label: str = "", title: str = ""
) -> "Figure":
    """Images of `Relief` in a row across a page, each under its caption, over the key."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize
    from matplotlib.ticker import MaxNLocator

    from fastlm.picture.photograph import Photograph

    widths = np.array([image.shape[1] / image.shape[0] for image in images])
    tall = min(PANEL, PAGE / widths.sum())
    below, gap = KEY * (key is not None), (PAGE - tall * widths.sum()) / (len(images) + 1)
    height = below + tall + TITLE * (bool(title) + any(captions))
    with new_figure(PAGE, height, "none") as figure:
        left = gap
        for number, (image, width) in enumerate(zip(images, widths * tall, strict=True)):
            figure.add_artist(Photograph(image, (left / PAGE, below / height, width / PAGE, tall / height)))
            if captions:
                figure.text((left + width / 2) / PAGE, (below + tall + 1) / height, captions[number], ha="center")
            left += width + gap
        if title:
            figure.text(0.5, 1 - 1 / height, title, ha="center", va="top", size=9, weight="bold")
        if key is not None:
            bar = figure.add_axes((0.3, (KEY - 4.5) / height, 0.4, 2.5 / height))
            colors = ScalarMappable(Normalize(key.low, key.high), key.colormap)
            figure.colorbar(colors, bar, orientation="horizontal", label=label, ticks=MaxNLocator(6, steps=[1, 2, 5]))
    return figure


def _for_vertices(values: ArrayLike, name: str, face: Scan) -> Floats:
    numbers = as_numbers(np.asarray(values, float) if np.asarray(values).dtype == bool else values, name, ArgumentError)
    if numbers.shape != (len(face.vertices),):
        raise ArgumentError(f"{name} must have shape ({len(face.vertices)},), one for each vertex, not {numbers.shape}")
    return numbers
