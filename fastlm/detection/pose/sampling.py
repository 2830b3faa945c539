"""A scan as evenly spread points, at a guessed scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastlm.core.errors import NoFaceError
from fastlm.core.scan import Scan
from fastlm.geometry.cloud import cloud_triangles
from fastlm.geometry.transforms import IDENTITY, compose
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.components import connected_parts
from fastlm_kernels.sample_surface import longer_edges, running_areas, sample_surface

# Times the edge that nine triangles in ten stay under. A longer one is a backdrop's, or runs to the camera.
LONGEST_EDGE = 14.0
SAMPLED = 500  # triangles that show how long edges usually are
MOST_PARTS, LEAST_PART = 4, 0.01  # and their least share of the triangles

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
        edges = np.sort(longer_edges(scan.vertices, triangles, max(len(triangles) // SAMPLED, 1)))
        running = running_areas(
            scan.vertices, triangles, LONGEST_EDGE * edges[len(edges) * 9 // 10] if len(edges) else np.inf
        )
        if not running[-1:].any():
            raise NoFaceError(f"{scan.name}: no face found: it has no surface")
        return Surface._weighed(scan.vertices, triangles, running)

    @staticmethod
    def _weighed(vertices: Floats, triangles: Ints, running: Floats) -> "Surface":
        return Surface(vertices, triangles, running, vertices[triangles[running.searchsorted(running[-1] / 2), 0]])

    @cached_property
    def parts(self) -> list["Surface"]:
        """The connected parts with the most triangles. A room has most of a depth frame's area, but a face is finer."""
        areas = np.diff(self.running, prepend=0)
        labels = connected_parts(self.triangles, areas, len(self.vertices))
        counts = np.bincount(labels, areas > 0)
        large = np.flatnonzero(counts > LEAST_PART * counts.sum())
        members = [labels == label for label in large[np.argsort(-counts[large])[:MOST_PARTS]]]
        return [
            Surface._weighed(self.vertices, self.triangles.compress(rows, axis=0), areas[rows].cumsum())
            for rows in members
        ]

    @property
    def area(self) -> float:
        return float(self.running[-1])

    def thinned(self, area: float, spacing: float) -> Thinned:
        """Scaled as if the surface had `area` mm squared, and `spacing` mm apart."""
        scale = (area / self.area) ** 0.5
        points, normals = np.empty((2, max(round(area / spacing**2), 1), 3), np.float32)
        sample_surface(self.vertices, self.triangles, self.running, self.origin, scale, points, normals)
        return points, normals, compose(scale * IDENTITY, -scale * self.origin)
