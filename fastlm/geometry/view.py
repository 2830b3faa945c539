"""An orthographic camera."""

from dataclasses import dataclass, replace
from functools import cached_property

from fastlm.geometry.transforms import compose, turned
from fastlm_kernels.arrays import Floats


@dataclass(frozen=True)
class View:
    """A camera. Columns run to its right, rows upward, and depth in mm towards it."""

    yaw: float  # degrees to the subject's left
    pitch: float  # degrees above
    centre: tuple[float, float, float]  # the point at the middle of the map, which has depth 0
    shape: tuple[int, int]  # rows, columns
    pixel: float = 1.0  # mm

    @cached_property
    def rotation(self) -> Floats:
        return turned(self.yaw, self.pitch)

    @cached_property
    def matrix(self) -> Floats:
        """(4, 4): from a point to (column, row, depth)."""
        linear = self.rotation * [[1 / self.pixel], [1 / self.pixel], [1]]
        return compose(linear, [(self.shape[1] - 1) / 2, (self.shape[0] - 1) / 2, 0] - linear @ self.centre)

    def coarsened(self, factor: int) -> "View":
        """The same camera, with pixels so many times as large."""
        rows, columns = (max(-(-side // factor), 2) for side in self.shape)
        return replace(self, shape=(rows, columns), pixel=factor * self.pixel)
