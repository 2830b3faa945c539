"""A smooth deformation of the reference face, drawn by the matched seeds and then by the whole surface."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial import Delaunay

from fastlm.detection.registration.point_to_plane import Schedule, point_to_plane
from fastlm.geometry import curvature, farthest_points
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.priors import Scales, mirrored_covariance, pose_modes
from fastlm.geometry.transforms import FLIP
from fastlm.training.building.chart import to_chart
from fastlm.training.building.sampling import CURVATURE_SCALE
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.normals import vertex_normals

KNOTS = 450  # time grows with the cube of this
KNOT_CURVEDNESS = (0.01, 0.06)  # per mm: a cheek's and a lip's, between which the knots' density follows it
# How faces differ, as pairs of a width and a standard deviation in mm, fitted to simulated heads of both sources.
# The features differ in detail, and the outer face in broad sweeps and in fullness, which moves it along its normals.
EVERYWHERE = ((64, 1.5), (32, 0.8), (16, 0.45), (8, 0.35), (4, 0.25))
INNER = ((8, 1.0), (4, 1.5))
OUTER = ((32, 1.3),)
FULLNESS = ((32, 2.2),)
INNER_TO_OUTER = (40.0, 120.0)  # mm from the nose tip
SYMMETRY = 0.9  # the correlation between the two sides
POSE_SPREAD = (5.0, 0.05, 0.04)  # what the pose estimator leaves: mm of shift, radians of turn, and scale
SEED_NOISE = 8.0  # mm. A match is good to 2 mm, but overlapping patches make the same mistake many times.
SCHEDULE = Schedule((3.0, 1.8, 1.25, 1.25), agreement=0.75, margin=2.0)
NOISE = 0.8  # tolerances: the standard deviation of one gap
LEARNED_SHARE = 0.7  # of the covariance; the rest leaves room for what the pilot's faces did not show


@dataclass(frozen=True, eq=False)
class Deformation:
    """Shifts at a few knots, spread over a mesh, and how likely each pattern is. Shifts are (M, 3), flattened."""

    mesh: Mesh
    knots: Ints  # (M,) vertex numbers
    spread: sparse.csr_matrix  # (P, M): three weights a row
    stiffness: Floats  # (3 M, 3 M): the inverse of the shifts' covariance

    def points(self, shifts: Floats) -> Floats:
        return self.mesh.vertices + self.spread @ shifts.reshape(-1, 3)


def deformation_of(mesh: Mesh) -> Deformation:
    """A deformation that knows only that faces are smooth and nearly symmetric. Knots crowd on curved ground."""
    curvedness = np.nan_to_num(curvature(mesh.vertices, mesh.triangles, CURVATURE_SCALE).curvedness)
    speed = np.clip(curvedness, *KNOT_CURVEDNESS) ** -0.5
    knots = farthest_points(mesh.vertices, mesh.triangles, min(KNOTS, len(mesh.vertices) // 2), speed)
    flat = to_chart(mesh.vertices) * np.array([1, 1, 0], np.float32)
    net = Mesh.of(flat[knots], Delaunay(flat[knots, :2]).simplices)
    closest = SurfaceIndex(net).closest(flat, 100)
    starts = np.arange(0, 3 * len(flat) + 1, 3)
    spread = sparse.csr_matrix((closest.weights.ravel(), net.triangles[closest.triangles].ravel(), starts))
    return Deformation(mesh, knots, spread, _inverse(_covariance(mesh, knots)))


def trained(deformation: Deformation, shifts: Floats) -> Deformation:
    """The deformation, stiffened by how the faces with these shifts (n, 3 M) differ."""
    learned = shifts.T.astype(np.float64) @ shifts / len(shifts)
    general = _covariance(deformation.mesh, deformation.knots)
    return replace(deformation, stiffness=_inverse(LEARNED_SHARE * learned + (1 - LEARNED_SHARE) * general))


def follow_surface(deformation: Deformation, rows: Ints, matches: Floats, index: SurfaceIndex) -> Floats:
    """The likeliest shifts, given that the vertices `rows` lie near `matches` and that the mesh lies on the scan."""
    base, seed_force = _seed_terms(deformation, rows, matches)
    spread = deformation.spread
    columns, starts = (3 * spread.indices[:, None] + np.arange(3)).ravel(), 3 * spread.indptr

    def surface(shifts: Floats) -> tuple[Floats, Floats]:
        points = deformation.points(shifts)
        return points, vertex_normals(points, deformation.mesh.triangles)

    def step(shifts: Floats, normals: Floats, gaps: Floats, roots: Floats, tolerance: float) -> Floats:
        roots = roots / np.float32(NOISE * tolerance)
        values = spread.data.reshape(-1, 3, 1) * (normals * roots[:, None])[:, None]
        slopes = sparse.csr_matrix((values.ravel(), columns, starts), (len(normals), len(shifts)))
        system, entries = base.copy(), (slopes.T @ slopes).tocoo()
        system[entries.row, entries.col] += entries.data
        return shifts + _solve(system, slopes.T @ (gaps * roots) + seed_force - base @ shifts)

    return point_to_plane(index, SCHEDULE, _solve(base.copy(), seed_force), surface, step)


def _solve(system: Floats, force: Floats) -> Floats:
    return cho_solve(cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False), force, check_finite=False)


def _seed_terms(deformation: Deformation, rows: Ints, matches: Floats) -> tuple[Floats, Floats]:
    """The normal equations of the prior and the seeds."""
    weights = deformation.spread[rows] / np.float32(SEED_NOISE)
    system, shared = deformation.stiffness.copy(), (weights.T @ weights).toarray()
    for axis in range(3):
        system[axis::3, axis::3] += shared
    return system, (weights.T @ (matches - deformation.mesh.vertices[rows]) / SEED_NOISE).ravel().astype(np.float32)


def _covariance(mesh: Mesh, knots: Ints) -> Floats:
    points = mesh.vertices[knots].astype(np.float64)
    normals = vertex_normals(mesh.vertices, mesh.triangles)[knots].astype(np.float64)
    outer = np.interp(np.linalg.norm(points, axis=1), INNER_TO_OUTER, [0, 1])

    def bells(scales: Scales, amounts: Floats, sign: float = 1) -> Floats:
        return mirrored_covariance(points, points, scales, sign * SYMMETRY) * np.outer(amounts, amounts)

    pose = pose_modes(points, *POSE_SPREAD).reshape(7, -1)
    covariance = np.kron(bells(FULLNESS, outer), np.ones((3, 3))) * np.outer(normals, normals) + pose.T @ pose
    for axis, sign in enumerate(FLIP.tolist()):
        for scales, amounts in ((EVERYWHERE, np.ones(1)), (INNER, 1 - outer), (OUTER, outer)):
            covariance[axis::3, axis::3] += bells(scales, amounts, sign)
    return covariance


def _inverse(covariance: Floats) -> Floats:
    # Knots of a small crop lie so close that they would otherwise be tied exactly.
    return np.linalg.inv(covariance + 0.01 * np.eye(len(covariance))).astype(np.float32)
