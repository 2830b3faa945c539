"""Fitting the shape model to target points and to the surface, then bending it through the constraints."""

import numpy as np

from fastlm.detection.basis import Basis, ConstraintBasis, constraint_basis
from fastlm.detection.constraints import Constraints
from fastlm.detection.equations import constraint_equations, solve
from fastlm.detection.registration.point_to_plane import Schedule, point_to_plane
from fastlm.geometry.closest import SurfaceIndex
from fastlm_kernels.arrays import Floats
from fastlm_kernels.normals import vertex_normals

MISFIT = 0.8  # mm: how far a true target point lies from the best shape in the model's span
SCHEDULE = Schedule((3.5, 1.8), agreement=0.6)
SURFACE_NOISE = 0.55  # mm. Neighbouring gaps are alike, so each counts for less than its size suggests.
AMID = 0.8  # the share of its neighbours' probability of an occlusion that a constraint has at least
FREEDOM, UNUSUAL = 0.45, 1.5  # mm: the free deformation's standard deviation on an ordinary face, and on others
GROWTH, MOST_VARIANCE = 1.0, 25.0  # mm squared: what a miss of 1 mm nearby adds to its variance, and the limit


def fit_constrained(index: SurfaceIndex, basis: Basis, constraints: Constraints) -> tuple[Floats, Floats, Floats]:
    """(the shape model's fit, the same bent through the constraints, the probability that each point is covered)."""
    at_constraints = constraint_basis(basis, constraints.barycentric)
    covered = at_constraints.blend @ constraints.covered.astype(np.float32)
    known = constraint_equations(at_constraints, constraints.points, constraints.loosened(MISFIT))
    start = known.solve()
    normals = vertex_normals(basis.shape(start), basis.triangles)[
        basis.rows
    ]  # the constraints leave these little to change
    slopes, bare = (normals[:, None] @ basis.at_rows)[:, 0], np.square(1 - covered[basis.rows])

    def surface(weights: Floats) -> tuple[Floats, Floats]:
        return basis.mean[basis.rows] + (basis.at_rows.reshape(-1, len(weights)) @ weights).reshape(-1, 3), normals

    def step(weights: Floats, _: Floats, gaps: Floats, roots: Floats, tolerance: float) -> Floats:
        roots = roots * bare / np.float32(SURFACE_NOISE)
        return known.with_rows(slopes * roots[:, None], (slopes @ weights + gaps) * roots).solve()

    modelled = basis.shape(point_to_plane(index, SCHEDULE, start, surface, step))
    # What looks like skin amid covered points is more often the middle of a palm or a scarf.
    suspect = np.maximum(constraints.covered, AMID * at_constraints.around @ constraints.covered)
    return modelled, bend(modelled, at_constraints, constraints), at_constraints.blend @ suspect.astype(np.float32)


def bend(points: Floats, at_constraints: ConstraintBasis, constraints: Constraints) -> Floats:
    """Points (P, 3) moved by the smooth field that best explains the constraints: a Gaussian process's mean."""
    count, each = len(constraints.points), np.arange(len(constraints.points))
    matrix = np.zeros((3, count, 3, count), np.float32)
    matrix[range(3), :, range(3)] = at_constraints.gram
    misses = constraints.points - constraints.barycentric.on(points)
    # Where well-measured constraints agree that the face leaves the model, it is given the freedom to.
    evident = UNUSUAL**2 * (constraints.loosened(UNUSUAL) @ misses[..., None])[..., 0]
    variance = np.minimum(
        FREEDOM**2 + GROWTH * (at_constraints.near @ (evident * evident).sum(axis=1)) ** 3, MOST_VARIANCE
    )
    matrix[:, each, :, each] += constraints.covariance / variance[:, None, None]
    return points + at_constraints.carry @ solve(matrix.reshape(3 * count, -1), misses.T.ravel()).reshape(3, count).T
