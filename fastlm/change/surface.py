"""The part of a scan that holds a face whose place is known."""

from dataclasses import dataclass

import numpy as np

from fastlm.core.errors import ComparisonError
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.detection.pipeline import Detector
from fastlm.detection.pose.face import LONGEST_EDGE
from fastlm.detection.registration.correspondences import correspondences
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.cloud import cloud_triangles
from fastlm.geometry.mesh import Mesh, crop
from fastlm.geometry.transforms import move, scale_of
from fastlm_kernels.arrays import Floats
from fastlm_kernels.cube_means import cube_means
from fastlm_kernels.move_points import move_points

SPACING = 1.2  # mm between the points of a cloud that are meshed
MARGIN = 20.0  # mm round the dense points: a swelling may stand so far out from where detection expected the skin


@dataclass(frozen=True, eq=False)
class Surface:
    """A scan, for queries in mm. Points and normals are float32."""

    index: SurfaceIndex
    pose: Floats  # (4, 4): a similarity, from the frame of the queries to that of the index

    @staticmethod
    def of(scan: Scan, result: Result, name: str) -> "Surface":
        """In the result's face frame."""
        mesh = mesh_near(scan, result.pose, move(result.pose, result.dense[::8]))
        if len(mesh.triangles) == 0:
            raise ComparisonError(f"{name}: it has no surface where its result lies")
        return Surface(SurfaceIndex(mesh), np.eye(4))

    def seen_from(self, pose: Floats) -> "Surface":
        """For queries in another frame, which the rigid `pose` takes to the present one."""
        return Surface(self.index, self.pose @ pose)

    @property
    def scale(self) -> float:
        return scale_of(self.pose)

    @property
    def turn(self) -> Floats:
        return (self.pose[:3, :3] / self.scale).astype(np.float32)

    def indexed(self, points: Floats, normals: Floats) -> tuple[Floats, Floats]:
        return move_points(self.pose.astype(np.float32), points), normals @ self.turn.T

    def gaps(self, points: Floats, normals: Floats, reach: float, agreement: float) -> Floats:
        """As `correspondences` gives them."""
        return (
            correspondences(self.index, *self.indexed(points, normals), reach * self.scale, agreement)[1] / self.scale
        )

    def offsets(self, points: Floats, reach: float) -> Floats:
        """(n, 3): from each point to the closest of the scan, or 0 if that is out of reach."""
        places = move_points(self.pose.astype(np.float32), points)
        return (self.index.closest(places, reach * self.scale).points - places) @ self.turn / self.scale


class SurfaceDetector(Detector):
    def with_surface(self, stated: float | None) -> tuple[Result, Surface]:
        """The result, and in its face frame the surface that was prepared for it, which need not be made again."""
        result = self.detect(stated, None, None)
        (fit,) = map(self._unpinned, self._faces.values())
        return result, Surface(fit.index, fit.face.pose @ np.linalg.inv(result.pose))


def mesh_near(scan: Scan, pose: Floats, points: Floats) -> Mesh:
    """The scan after `pose`, within MARGIN of the box round points (n, 3). It may have no triangle.

    Of a cloud, only that part is meshed, after its points are averaged over cubes.
    """
    box = np.array([points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN], np.float64)
    if scan.triangles is not None:
        return crop(scan.vertices, scan.triangles, pose, box, LONGEST_EDGE)[0]
    means = cube_means(scan.vertices, np.ascontiguousarray(pose, np.float64), box, SPACING)
    return crop(means, cloud_triangles(means), np.eye(4), box, LONGEST_EDGE)[0]
