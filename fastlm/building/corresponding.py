"""The reference face's points on one scan."""

from dataclasses import dataclass

import numpy as np

from fastlm.building.chart import from_chart, ranges_at, to_chart
from fastlm.building.deforming import Deformation, follow_surface
from fastlm.building.reference import Reference
from fastlm.dense import contacts
from fastlm.surface.closest import SurfaceIndex
from fastlm.surface.pose import fit_pose, move
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.normals import vertex_normals

FURTHEST_TRANSFER = 12.0  # mm along a ray between two faces that only a similarity has registered
FURTHEST_SKIN = 2.0  # mm from the deformed reference; what lies further covers the skin


@dataclass(frozen=True, eq=False)
class Seeds:
    """The reference's seeds that were matched on a scan."""

    rows: Ints
    matches: Floats


@dataclass(frozen=True, eq=False)
class Correspondence:
    """In the scan's working frame."""

    points: Floats  # (P, 3) float32
    observed: Bools  # (P,): False where a point is inferred
    seeds: Seeds
    shifts: Floats | None = None  # of the deformation, if there was one


def through_grid(reference: Reference, seeds: Seeds, ranges: Floats) -> Correspondence:
    """The paper's propagation: register by the seeds, and take what the scan has at the same places of the 2D grid."""
    vertices = reference.mesh.vertices
    registered = move(fit_pose(vertices[seeds.rows], seeds.matches), vertices)
    places = to_chart(registered)
    found = ranges_at(ranges, places)
    observed = np.abs(found - places[:, 2]) < FURTHEST_TRANSFER
    points = np.where(observed[:, None], from_chart(places, found), registered)
    return Correspondence(points.astype(np.float32), observed, seeds)


def through_deformation(deformation: Deformation, seeds: Seeds, index: SurfaceIndex) -> Correspondence:
    """The refined propagation: deform the reference onto the scan, and take the closest points."""
    shifts = follow_surface(deformation, seeds.rows, seeds.matches, index)
    points = deformation.points(shifts)
    met = contacts(index, points, vertex_normals(points, deformation.mesh.triangles), 1.0, None)
    observed = (met.weights > 0) & (np.abs(met.gaps) < FURTHEST_SKIN)
    return Correspondence(np.where(observed[:, None], met.closest.points, points), observed, seeds, shifts)
