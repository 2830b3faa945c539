"""Fitting the shape model to guide points and to the surface, then bending it through the guides."""

import numpy as np

from fastlm.fitting.basis import Basis, GuideBasis, guide_basis
from fastlm.fitting.equations import guide_equations, solve
from fastlm.fitting.point_to_plane import Schedule, point_to_plane
from fastlm.guides import Guides
from fastlm.surface.closest import SurfaceIndex
from fastlm_kernels.arrays import Floats
from fastlm_kernels.normals import vertex_normals

GUIDE_MISFIT = 0.8  # mm: how far a true guide point lies from the best shape in the model's span
SCHEDULE = Schedule((3.5, 1.8), agreement=0.6)
SURFACE_NOISE = 0.55  # mm. Neighbouring gaps are alike, so each counts for less than its size suggests.
AMID = 0.8  # the share of its neighbours' probability of a cover that a guide has at least
FREEDOM, UNUSUAL = 0.45, 1.5  # mm: the free deformation's standard deviation on an ordinary face, and on others
GROWTH, MOST_VARIANCE = 1.0, 25.0  # mm squared: what a miss of 1 mm nearby adds to its variance, and the limit


def fit_guided(index: SurfaceIndex, basis: Basis, guides: Guides) -> tuple[Floats, Floats, Floats]:
    """(the shape model's fit, the same bent through the guides, the probability that each point is covered)."""
    at_guides = guide_basis(basis, guides.anchors)
    covered = at_guides.blend @ guides.covered.astype(np.float32)
    known = guide_equations(at_guides, guides.points, guides.loosened(GUIDE_MISFIT))
    start = known.solve()
    normals = vertex_normals(basis.shape(start), basis.triangles)[basis.rows]  # the guides leave these little to change
    slopes, bare = (normals[:, None] @ basis.at_rows)[:, 0], np.square(1 - covered[basis.rows])

    def surface(weights: Floats) -> tuple[Floats, Floats]:
        return basis.mean[basis.rows] + (basis.at_rows.reshape(-1, len(weights)) @ weights).reshape(-1, 3), normals

    def step(weights: Floats, _: Floats, gaps: Floats, roots: Floats, tolerance: float) -> Floats:
        roots = roots * bare / np.float32(SURFACE_NOISE)
        return known.with_rows(slopes * roots[:, None], (slopes @ weights + gaps) * roots).solve()

    modelled = basis.shape(point_to_plane(index, SCHEDULE, start, surface, step))
    # What looks like skin amid covered points is more often the middle of a palm or a scarf.
    suspect = np.maximum(guides.covered, AMID * at_guides.around @ guides.covered)
    return modelled, bend(modelled, at_guides, guides), at_guides.blend @ suspect.astype(np.float32)


def bend(points: Floats, at_guides: GuideBasis, guides: Guides) -> Floats:
    """Points (P, 3) moved by the smooth field that best explains where the guides are: a Gaussian process's mean."""
    count, each = len(guides.points), np.arange(len(guides.points))
    matrix = np.zeros((3, count, 3, count), np.float32)
    matrix[range(3), :, range(3)] = at_guides.gram
    misses = guides.points - guides.anchors.on(points)
    # Where well-measured guides agree that the face leaves the model, it is given the freedom to.
    evident = UNUSUAL**2 * (guides.loosened(UNUSUAL) @ misses[..., None])[..., 0]
    variance = np.minimum(FREEDOM**2 + GROWTH * (at_guides.near @ (evident * evident).sum(axis=1)) ** 3, MOST_VARIANCE)
    matrix[:, each, :, each] += guides.covariance / variance[:, None, None]
    return points + at_guides.carry @ solve(matrix.reshape(3 * count, -1), misses.T.ravel()).reshape(3, count).T
