"""Fitting the shape model to target points and to the surface, then bending it through the constraints."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fastlm.detection.basis import Basis, ConstraintBasis, constraint_basis, mix
from fastlm.detection.constraints import Constraints
from fastlm.detection.equations import Equations
from fastlm.detection.registration.point_to_plane import Schedule, point_to_plane
from fastlm.geometry.closest import SurfaceIndex
from fastlm.model import LandmarkRegressor
from fastlm_kernels.arrays import Floats
from fastlm_kernels.constraint_rows import residual_pulls
from fastlm_kernels.normals import vertex_normals

MISFIT = 0.8  # mm: how far a true target point lies from the best shape in the model's span
SCHEDULE = Schedule((3.5, 1.8), agreement=0.6, first_stride=3)
SURFACE_NOISE = 0.55  # mm. Neighbouring gaps are alike, so each counts for less than its size suggests.
AMID = 0.8  # the share of its neighbours' probability of an occlusion that a constraint has at least
FREEDOM, UNUSUAL = 0.45, 1.5  # mm: the free deformation's standard deviation on an ordinary face, and on others
GROWTH, MOST_VARIANCE = 1.0, 25.0  # mm squared: what a miss of 1 mm nearby adds to its variance, and the limit
# A stored correction depends on these: the gain that makes a miss as large as a weight, and a feature's limit.
MISS_GAIN, WILDEST = 1.5, 4.0


@dataclass(frozen=True, eq=False)
class Solution:
    """The fit, before any dense point is worked out."""

    weights: Floats  # (K,): of the basis's modes
    loads: Floats  # (L, 3): of the free deformation, at the constraints
    features: Floats  # (K + 3 L + 1,): what a learned correction of those two goes by


def fit_constrained(
    index: SurfaceIndex, basis: Basis, constraints: Constraints, regressor: LandmarkRegressor | None = None
) -> tuple[Floats, Floats]:
    """(the shape model's fit, the same bent through the constraints), both (P, 3).

    `regressor` is the one that measured them, if one did.
    """
    solution = solve_constrained(
        index, basis, constraints, regressor.layout.surface_noise if regressor else SURFACE_NOISE
    )
    weights, loads = solution.weights, solution.loads
    if regressor and regressor.correction is not None:
        change = mix(solution.features, _correction(regressor))
        weights, loads = weights + change[: len(weights)], loads + change[len(weights) :].reshape(-1, 3)
    modelled = basis.shape(weights)
    return modelled, modelled + constraint_basis(basis, constraints.barycentric).deformation(loads)


@lru_cache(maxsize=4)
def _correction(regressor: LandmarkRegressor) -> Floats:
    return np.asarray(regressor.correction, np.float16)


def solve_constrained(index: SurfaceIndex, basis: Basis, constraints: Constraints, noise: float) -> Solution:
    at_constraints = constraint_basis(basis, constraints.barycentric)
    mean, modes = at_constraints.mean, at_constraints.modes
    skin = mix((1 - constraints.covered) * (1 - constraints.invented), at_constraints.blend)[basis.rows]
    bare = skin * skin / np.float32(noise)
    known = Equations.standard(len(basis.modes)).with_points(
        mean, modes, constraints.points, constraints.loosened(MISFIT)
    )
    start = known.solve()
    normals = vertex_normals(basis.shape(start), basis.triangles)[basis.rows]  # which the steps would hardly change
    slopes = basis.slopes(normals)

    def step(weights: Floats, _: Floats, gaps: Floats, roots: Floats, tolerance: float) -> Floats:
        return known.with_rows(slopes, gaps, roots * bare, weights).solve()

    weights = point_to_plane(index, SCHEDULE, start, lambda weights: (basis.shape_at_rows(weights), normals), step)
    misses, pulls = residual_pulls(mean, modes, weights, constraints.points, constraints.loosened(1.0))
    features = np.concatenate([weights, MISS_GAIN * pulls.ravel(), [1]], dtype=np.float32).clip(-WILDEST, WILDEST)
    return Solution(weights, _loads(misses, at_constraints, constraints), features)


def no_skin(basis: Basis, constraints: Constraints) -> Floats:
    """(2, P): the probability that something lies over each dense point, and that its surface was made up."""
    at_constraints = constraint_basis(basis, constraints.barycentric)
    # What looks like skin amid covered points is more often the middle of a palm or a scarf.
    covered = np.maximum(constraints.covered, AMID * np.einsum("lm,m->l", at_constraints.around, constraints.covered))
    return mix(np.array([covered, constraints.invented]), at_constraints.blend)


def bend(points: Floats, at_constraints: ConstraintBasis, constraints: Constraints) -> Floats:
    """Points (P, 3) moved by the smooth field that best explains the constraints."""
    misses = constraints.points - constraints.barycentric.on(points)
    return points + at_constraints.deformation(_loads(misses, at_constraints, constraints))


def _loads(misses: Floats, at_constraints: ConstraintBasis, constraints: Constraints) -> Floats:
    """(L, 3): the coefficients of a Gaussian process's mean."""
    count, each = len(misses), np.arange(len(misses))
    matrix = np.zeros((3, count, 3, count), np.float32)
    matrix[range(3), :, range(3)] = at_constraints.gram
    # Where well-measured constraints agree that the face leaves the model, it is given the freedom to.
    evident = UNUSUAL**2 * (constraints.loosened(UNUSUAL) @ misses[..., None])[..., 0]
    unusual = np.einsum("lm,m->l", at_constraints.near, (evident * evident).sum(axis=1))
    variance = np.minimum(FREEDOM**2 + GROWTH * unusual**3, MOST_VARIANCE)
    matrix[:, each, :, each] += constraints.covariance / variance[:, None, None]
    return Equations(matrix.reshape(3 * count, -1), misses.T.ravel()).solve().reshape(3, count).T
