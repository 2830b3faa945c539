"""Adaptive sampling with level set curves (Gilani et al., section 2.2)."""

import numpy as np
from scipy.spatial import Delaunay

from fastlm.geometry import curvature, farthest_points
from fastlm.geometry.mesh import Mesh
from fastlm.training.building.chart import ranges_at, to_chart
from fastlm_kernels.arrays import Floats, Ints

CURVATURE_SCALE = 5.0  # mm: finer than a lid or a lip, and coarser than a scanner's noise
# Equation 5 would stop the front. Slowing it on curved ground is what the paper's text and figures describe.
CURVED_SPEED = 0.5
SEED_CROP = 90.0  # mm from the nose tip, as in the paper; past it, most curved ground is hair and collars


def curved_speed(mesh: Mesh) -> Floats:
    """The speed of equation 5: low where the curvedness is over one standard deviation above its mean."""
    curvedness = np.nan_to_num(curvature(mesh.vertices, mesh.triangles, CURVATURE_SCALE).curvedness)
    return np.where(curvedness > curvedness.mean() + curvedness.std(), CURVED_SPEED, 1.0)


def seed_points(mesh: Mesh, count: int) -> Ints:
    """Up to `count` vertex numbers within the paper's crop, crowded on curved ground."""
    near = np.linalg.norm(mesh.vertices, axis=1) < SEED_CROP
    triangles = mesh.triangles[near[mesh.triangles].all(axis=1)]
    rows = np.flatnonzero(np.bincount(triangles.ravel()))
    if not len(rows):
        return rows
    face = Mesh.of(mesh.vertices[rows], np.searchsorted(rows, triangles))
    return rows[farthest_points(face.vertices, face.triangles, min(count, len(rows)), curved_speed(face))]


def triangulate(points: Floats, ranges: Floats) -> Ints:
    """Delaunay's triangles in the chart, wound anticlockwise, less those that bridge a bay of the map's outline."""
    places = to_chart(points)[:, :2].astype(np.float64)
    triangles = Delaunay(places).simplices
    a, b, c = places[triangles].transpose(1, 0, 2)
    longest = np.max([((p - q) ** 2).sum(axis=1) for p, q in ((a, b), (b, c), (c, a))], axis=0)
    doubled_area = (b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]
    return triangles[np.isfinite(ranges_at(ranges, (a + b + c) / 3)) & (doubled_area > 0.1 * longest)]
