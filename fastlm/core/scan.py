"""A surface as a scanner gave it."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import ScanError
from fastlm.core.reasons import Reason
from fastlm.core.units import parse_units
from fastlm_kernels.arrays import Bytes, Floats, Ints

if TYPE_CHECKING:
    from fastlm.core.texture import Texture

FAR = 16  # extents from the origin; a float32 there still resolves a millionth of the extent


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Scan:
    """A triangle mesh or a point cloud, in any frame and unit. Vertices may be NaN or unreferenced."""

    vertices: Floats  #: (N, 3) float64
    triangles: Ints | None  #: (T, 3) int32; None for a point cloud
    colors: Bytes | None  #: (N, 3) RGB
    texture: "Texture | None"
    name: str  #: what messages call it: the path, for a scan that was read from a file
    notes: tuple[str, ...]  #: what its reader had to do without, such as a missing texture
    doubts: tuple[Reason, ...]  #: why its reader thinks that the result needs a look
    mm_per_unit: float | None  #: the scale that its file states, as a volume does
    space: str  #: "RAS" or "LPS" if it lies in a volume's patient coordinates, or else ""

    def __init__(
        self,
        vertices: ArrayLike,
        triangles: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        *,
        texture: "Texture | None" = None,
        name: str = "scan",
        notes: tuple[str, ...] = (),
        doubts: tuple[Reason, ...] = (),
        mm_per_unit: float | None = None,
        space: str = "",
    ) -> None:
        with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
            points = np.require(_rows(vertices, "vertices", name), np.float64, ["C", "A", "W", "E"])
        self.__dict__.update(
            vertices=points,
            triangles=None if triangles is None else _triangles(triangles, len(points), name),
            colors=None if colors is None else _colors(colors, len(points), name),
            texture=texture,
            name=name,
            notes=notes,
            doubts=doubts,
            mm_per_unit=parse_units(mm_per_unit),
            space=space,
        )

    def with_texture(self, texture: "Texture | None", notes: tuple[str, ...] = ()) -> "Scan":
        """The same surface, whose arrays are shared and not checked again."""
        scan = copy(self)
        scan.__dict__.update(texture=texture, notes=notes)
        return scan

    def rounded(self) -> "Scan":
        """The scan as a file in single precision holds it, unless it lies too far out for that.

        Detection makes discrete choices, which the last digits can tip. After this, they agree between formats.
        """
        if is_far_out(self.vertices):
            return self
        scan = copy(self)
        with np.errstate(all="ignore"):
            scan.__dict__.update(vertices=self.vertices.astype(np.float32).astype(np.float64))
        return scan

    def color_at(self, triangles: ArrayLike, weights: ArrayLike) -> Floats:
        """(n, 3) RGB from 0 to 255 at (n,) rows of `triangles` and (n, 3) barycentric weights.

        The texture comes first, then the vertex colours. NaN where there is neither, and for a row of -1.
        """
        triangles, weights = np.asarray(triangles), np.asarray(weights)
        if self.texture is None:
            colors = np.full((len(triangles), 3), np.nan, np.float32)
        else:
            colors = self.texture.sample(triangles, weights)
        if self.colors is not None and self.triangles is not None:
            rows = np.flatnonzero(np.isnan(colors[:, 0]) & (triangles >= 0))
            colors[rows] = np.einsum("nc,ncd->nd", weights[rows], self.colors[self.triangles[triangles[rows]]])
        return colors

    def __repr__(self) -> str:
        kind = "point cloud" if self.triangles is None else f"{len(self.triangles)} triangles"
        return f"<Scan {self.name!r}: {len(self.vertices)} vertices, {kind}>"


def is_far_out(points: Floats) -> bool:
    """Whether single precision would blur these points, as it does a face in map coordinates."""
    sample = points[:: len(points) // 200 + 1]
    sample = sample[np.isfinite(sample).all(axis=1)]
    return len(sample) > 0 and bool(np.abs(sample).max() / FAR > np.ptp(sample, axis=0).max())


def as_numbers(values: ArrayLike, what: str, error: Callable[[str], Exception]) -> np.ndarray:
    """An array of integers or floats. `error` makes the exception from its cause."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise error(f"the rows of {what} differ in length") from None
    if array.dtype.kind not in "iuf":
        raise error(f"{what} must be numbers, not {array.dtype}")
    return array


def _rows(values: ArrayLike, what: str, name: str, widths: tuple[int, ...] = (3,)) -> np.ndarray:
    array = as_numbers(values, what, lambda cause: ScanError(f"{name}: {cause}"))
    if array.size == 0:
        return array.reshape(0, 3)
    if array.ndim != 2 or array.shape[1] not in widths:
        raise ScanError(f"{name}: {what} must have shape (n, 3), not {array.shape}")
    return array


def _triangles(values: ArrayLike, count: int, name: str) -> Ints | None:
    array = _rows(values, "triangles", name)
    if len(array) == 0:
        return None
    if array.dtype.kind == "f" and not np.array_equal(array, np.round(array)):
        raise ScanError(f"{name}: triangles must hold whole vertex numbers")
    if array.dtype in (np.int32, np.uint32) and array.view(np.uint32).max() < count:  # one pass checks both ends
        return np.require(array.view(np.int32), None, ["C", "A", "W", "E"])
    for index in (array.min(), array.max()):
        if not 0 <= index < count:
            raise ScanError(f"{name}: a triangle uses vertex {index}, but there are {count} vertices, numbered from 0")
    return np.require(array, np.int32, ["C", "A", "W", "E"])


def _colors(values: ArrayLike, count: int, name: str) -> Bytes:
    array = _rows(values, "colors", name, widths=(3, 4))[:, :3]
    if len(array) != count:
        raise ScanError(f"{name}: there are {len(array)} colors for {count} vertices")
    if array.dtype.kind == "f":
        array = np.clip(np.nan_to_num(array), 0, 255)
        # Rounding in a writer can leave a fraction a little above 1.
        array = np.round(array * 255 if array.max(initial=0) < 2 else array)
    elif array.dtype != np.uint8:
        array = array.astype(np.int64)
        array = np.clip(array >> 8 if array.max(initial=0) > 511 else array, 0, 255)  # 16 bits a channel
    return np.require(array, np.uint8, ["C", "W", "E"])
