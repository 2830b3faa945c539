"""The reference face's points on one scan."""

from dataclasses import dataclass

import numpy as np

from fastlm.detection.registration.correspondences import correspondences
from fastlm.detection.registration.projection import AGREEMENT
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.transforms import fit_pose, move
from fastlm.training.building.chart import from_chart, ranges_at, to_chart
from fastlm.training.building.deforming import Deformation, follow_surface
from fastlm.training.building.reference import Reference
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.normals import vertex_normals

FURTHEST_TRANSFER = 12.0  # mm along a ray between two faces that only a similarity has registered
FURTHEST_SKIN = 2.5  # mm from the deformed reference; what lies further covers the skin
TOUCHING = 1.0  # mm within which a surface is the skin, whichever way its noisy triangles face


@dataclass(frozen=True, eq=False)
class Correspondence:
    """In the scan's working frame."""

    points: Floats  # (P, 3) float32
    observed: Bools  # (P,): False where a point is inferred
    shifts: Floats | None = None  # of the deformation, if there was one


def through_grid(reference: Reference, rows: Ints, matches: Floats, ranges: Floats) -> Correspondence:
    """The paper's propagation: register by the seeds, and take what the scan has at the same places of the 2D grid."""
    vertices = reference.mesh.vertices
    registered = move(fit_pose(vertices[rows], matches), vertices)
    places = to_chart(registered)
    found = ranges_at(ranges, places)
    observed = np.abs(found - places[:, 2]) < FURTHEST_TRANSFER
    points = np.where(observed[:, None], from_chart(places, found), registered)
    return Correspondence(points.astype(np.float32), observed)


def through_deformation(deformation: Deformation, rows: Ints, matches: Floats, index: SurfaceIndex) -> Correspondence:
    """The refined propagation: deform the reference onto the scan, and take the closest points."""
    shifts = follow_surface(deformation, rows, matches, index)
    points = deformation.points(shifts)
    closest, gaps = correspondences(
        index, points, vertex_normals(points, deformation.mesh.triangles), FURTHEST_SKIN, AGREEMENT
    )
    observed = np.isfinite(gaps) | closest.found & (np.linalg.norm(closest.points - points, axis=1) < TOUCHING)
    return Correspondence(np.where(observed[:, None], closest.points, points), observed, shifts)
