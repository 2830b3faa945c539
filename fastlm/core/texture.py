"""The images that colour a scan."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import ScanError
from fastlm_kernels.arrays import Bytes, Floats, Ints

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

MAX_PIXELS = 16384**2  # the largest atlas that photogrammetry programs offer
KEPT_SIDE = 4096  # px: a larger image is reduced as it is decoded, and still has several pixels to a mm
# What Pillow raises for a damaged image.
IMAGE_FAULTS = (OSError, SyntaxError, ValueError, EOFError)

# An image file, the bytes of one, or (H, W, 3) RGB.
Image = Path | bytes | Bytes


@dataclass(frozen=True, eq=False)
class UvMap:
    """Where each triangle of a scan lies in its images. (0, 0) is an image's lower left corner, and images repeat."""

    uv: Floats  # (U, 2)
    corners: Ints  # (T, 3): rows of uv, in the order of Scan.triangles; -1 for none
    image_of: Ints  # (T,): -1 for none


class Texture:
    """UV-mapped images. The map may be a function that gives it. Nothing is decoded before it is sampled."""

    def __init__(self, images: Sequence[Image], uv_map: UvMap | Callable[[], UvMap]) -> None:
        self.images = tuple(images)
        self.notes: tuple[str, ...] = ()  # damage that came to light while sampling
        self._uv_map = uv_map
        self._decoded: dict[int, Bytes | None] = {}

    @cached_property
    def uv_map(self) -> UvMap | None:
        """None if the texture coordinates cannot be read."""
        try:
            if callable(self._uv_map):
                self._uv_map = self._uv_map()
        except ScanError as error:
            self.notes += (f"the texture is not used: {error}",)
            return None
        return self._uv_map

    @property
    def files_read(self) -> tuple[Path, ...]:
        """The image files that have been decoded so far."""
        return tuple(image for index in self._decoded if isinstance(image := self.images[index], Path))

    def pixels(self, index: int) -> Bytes | None:
        """One image as (H, W, 3) RGB, or None if it is damaged."""
        if index not in self._decoded:
            image = self.images[index]
            try:
                self._decoded[index] = image if isinstance(image, np.ndarray) else decode_image(image)
            except IMAGE_FAULTS as error:
                self.notes += (unusable(image.name if isinstance(image, Path) else f"number {index + 1}", error),)
                self._decoded[index] = None
        return self._decoded[index]

    def sample(self, triangles: ArrayLike, weights: ArrayLike) -> Floats:
        """(n, 3) RGB from 0 to 255 at (n,) rows of Scan.triangles and (n, 3) barycentric weights; NaN for none."""
        triangles, weights = np.asarray(triangles), np.asarray(weights)
        colors = np.full((len(triangles), 3), np.nan, np.float32)
        uv_map = self.uv_map
        if uv_map is None or len(uv_map.uv) == 0:
            return colors
        corners = uv_map.corners[triangles]
        uv = np.einsum("nc,ncd->nd", weights, uv_map.uv.take(corners, axis=0, mode="clip"))
        mapped = ((corners >= 0) & (corners < len(uv_map.uv))).all(axis=1) & np.isfinite(uv).all(axis=1)
        image_of = np.where(mapped & (triangles >= 0), uv_map.image_of[triangles], -1)
        for index in np.unique(image_of[image_of >= 0]):
            if (pixels := self.pixels(int(index))) is not None:
                rows = np.flatnonzero(image_of == index)
                colors[rows] = _bilinear(pixels, uv[rows])
        return colors


def _bilinear(pixels: Bytes, uv: Floats) -> Floats:
    height, width = pixels.shape[:2]
    uv = np.where((uv < 0) | (uv > 1), uv % 1, uv)
    x = np.clip(uv[:, 0] * width - 0.5, 0, width - 1)
    y = np.clip((1 - uv[:, 1]) * height - 0.5, 0, height - 1)
    left, top = x.astype(np.intp), y.astype(np.intp)
    right, bottom = np.minimum(left + 1, width - 1), np.minimum(top + 1, height - 1)
    across, down = (x - left)[:, None], (y - top)[:, None]
    upper = pixels[top, left] * (1 - across) + pixels[top, right] * across
    lower = pixels[bottom, left] * (1 - across) + pixels[bottom, right] * across
    return upper * (1 - down) + lower * down


@contextmanager
def open_image(image: Path | bytes) -> Iterator["ImageFile"]:
    """Read an image's header, or raise one of IMAGE_FAULTS."""
    # Image.open would try formats that run other programs, and its size limit is a global below MAX_PIXELS.
    with image.open("rb") if isinstance(image, Path) else io.BytesIO(image) as file:
        for decoder in _decoders():
            file.seek(0)
            with suppress(*IMAGE_FAULTS):
                opened = decoder(file)
                break
        else:
            raise ValueError("it is no JPEG, PNG, BMP, PPM, TIFF, WebP or TGA image")
        if opened.width * opened.height > MAX_PIXELS:
            raise ValueError(f"it has {opened.width} by {opened.height} pixels, and the limit is {MAX_PIXELS:,}")
        yield opened


def _decoders() -> Iterator[type["ImageFile"]]:
    for name in ("Jpeg", "Png", "Bmp", "Ppm", "Tiff", "WebP", "Tga"):
        yield getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")


def decode_image(image: Path | bytes) -> Bytes:
    """(H, W, 3) RGB, or one of IMAGE_FAULTS."""
    with open_image(image) as opened:
        if (factor := max(opened.size) // KEPT_SIDE) > 1:
            opened.draft("RGB", (max(opened.width // factor, 1), max(opened.height // factor, 1)))
        rgb = opened if opened.mode == "RGB" else opened.convert("RGB")
        factor = max(rgb.size) // KEPT_SIDE
        return np.asarray(rgb.reduce(factor) if factor > 1 else rgb)


def unusable(name: str, cause: object) -> str:
    """The note for a texture that fastlm does without."""
    return f"the texture {name} is not used: {cause}"
