"""A scan as evenly spread points, at a guessed scale."""

from dataclasses import dataclass

import numpy as np

from fastlm.core.errors import NoFaceError
from fastlm.core.scan import Scan
from fastlm.geometry.cloud import cloud_triangles
from fastlm.geometry.transforms import compose
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.sample_surface import sample_surface, triangle_areas

LARGEST_TRIANGLE = 200.0  # times the area that nine triangles in ten stay under, so that a backdrop counts for little

Thinned = tuple[Floats, Floats, Floats]  # points, their normals, and the pose from the scan to them


@dataclass(frozen=True, eq=False)
class Surface:
    """A scan's triangles, weighed by area."""

    vertices: Floats
    triangles: Ints
    running: Floats  # (T,): the cumulative area
    origin: Floats  # a point of the surface, near which float32 is exact enough

    @staticmethod
    def of(scan: Scan) -> "Surface":
        triangles = cloud_triangles(scan.vertices) if scan.triangles is None else scan.triangles
        areas = np.empty(len(triangles))
        triangle_areas(scan.vertices, triangles, areas)
        some = areas[:: max(len(areas) // 500, 1)]
        some = np.sort(some[some > 0] if some.any() else areas[areas > 0])
        if len(some) == 0:
            raise NoFaceError(f"{scan.name}: no face found: it has no surface")
        running = np.cumsum(np.minimum(areas, LARGEST_TRIANGLE * some[len(some) * 9 // 10], out=areas), out=areas)
        middle = triangles[np.searchsorted(running, running[-1] / 2), 0]
        return Surface(scan.vertices, triangles, running, scan.vertices[middle])

    @property
    def area(self) -> float:
        return float(self.running[-1])

    def thinned(self, area: float, spacing: float) -> Thinned:
        """Scaled as if the surface had `area` mm squared, and `spacing` mm apart."""
        scale = np.sqrt(area / self.area)
        points, normals = np.empty((2, max(round(area / spacing**2), 1), 3), np.float32)
        sample_surface(self.vertices, self.triangles, self.running, self.origin, scale, points, normals)
        return points, normals, compose(scale * np.eye(3), -scale * self.origin)
