"""A frame's surface round the face, in the form that is quickest to make and to measure against."""

import numpy as np

from fastlm.core.scan import Scan
from fastlm.detection.pose.face import LONGEST_EDGE
from fastlm.geometry.transforms import compose
from fastlm_kernels.arrays import Floats
from fastlm_kernels.splats import local_planes, splat

LEAST_RADIUS = 3.0  # mm over which the surface is averaged. An eyelid is hardly wider.
LEAST_POINTS = 3.0  # of a cloud, to a cell of that size: too few for a plane, and the cells are made larger
RADII = LEAST_RADIUS * 1.25 ** np.arange(6)
MARGIN = 12.0  # mm round the face of the last frame
MOST_LAYERS = 8  # of cells that hold surface, over the box's front. A face with hair fills about three.
NO_TRIANGLES = np.empty((0, 3), np.int32)


class Frame:
    """The scan after `pose`, near points (n, 3), as planes over discs of `radius` mm."""

    def __init__(self, scan: Scan, pose: Floats, points: Floats, radius: float) -> None:
        columns = np.ascontiguousarray(points.T)
        self._low, self._radius = columns.min(axis=1) - np.float32(MARGIN), np.float32(radius)
        shape = ((columns.max(axis=1) + MARGIN - self._low) / radius).astype(int) + 1
        self._slots = np.zeros(shape, np.int32)
        cells = np.empty((MOST_LAYERS * shape[0] * shape[1], 4, 8), np.float32)
        triangles = NO_TRIANGLES if scan.triangles is None else scan.triangles
        to_cells = compose(np.eye(3) / radius, -self._low / radius) @ pose
        self._cells = cells[: splat(scan.vertices, triangles, to_cells, LONGEST_EDGE / radius, self._slots, cells) + 1]

    @property
    def density(self) -> float:
        """The mean number of points in a cell that has any."""
        return float(self._cells[1:, 3].sum()) / max(len(self._cells) - 1, 1)

    def gaps(self, points: Floats, normals: Floats, *, far: bool = False) -> tuple[Floats, Floats]:
        """(the mm from each point to the surface, or NaN; the surface's normals there). Both are given as float32.

        The search reaches about a radius or, if `far`, four.
        """
        gaps, facing = np.empty(len(points), np.float32), np.empty_like(normals)
        places = (points - self._low) / self._radius
        local_planes(self._slots, self._cells, places, normals, 5 if far else 1, gaps, facing)
        return gaps * self._radius, facing


def radius_for(scan: Scan, pose: Floats, points: Floats) -> float:
    """The smallest that suits a scan: a sparse cloud needs wide discs."""
    enough = (r for r in RADII if scan.triangles is not None or Frame(scan, pose, points, r).density >= LEAST_POINTS)
    return float(next(enough, RADII[-1]))
