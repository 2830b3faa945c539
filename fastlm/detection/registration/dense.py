"""The fit of a shape model to a face with no landmarks to constrain it (Gilani et al., section 2.4)."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from fastlm.detection.basis import Basis, basis_of
from fastlm.detection.equations import Equations
from fastlm.detection.registration.point_to_plane import Schedule, point_to_plane
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.priors import mirrored_covariance
from fastlm.model import Model, ShapeModel
from fastlm.parallel.threads import blas_alone
from fastlm_kernels.arrays import Floats
from fastlm_kernels.normals import vertex_normals

SCHEDULE = Schedule((6.0, 4.0, 3.0, 2.0, 1.5, 1.2, 1.2, 1.2), agreement=0.75, margin=2.0)
NOISE = 0.6  # tolerances: the standard deviation of one gap
FREE_BENDS = ((40, 1.0), (14, 0.6), (7, 0.5))  # mm: the widths and standard deviations of what no mode expresses
SYMMETRY = 0.8  # their correlation between the two sides
FREE_MODES = 140  # more gain little, and time grows with the square
SITES = 300  # about 10 mm apart


def fit_dense(index: SurfaceIndex, model: Model) -> Floats:
    """The model's points (P, 3) on a face in the working frame, with its pose and shape fitted together.

    The paper projects the closest points onto the modes (eq. 10). Here only their distance along the normal counts,
    which lets the model slide into place, and the modes' own variances hold it where the scan has no surface.
    """
    basis = _loosened(model)
    prior = Equations.standard(len(basis.modes))

    def surface(weights: Floats) -> tuple[Floats, Floats]:
        points = basis.shape(weights)
        return points[basis.rows], vertex_normals(points, basis.triangles)[basis.rows]

    def step(weights: Floats, normals: Floats, gaps: Floats, roots: Floats, tolerance: float) -> Floats:
        return prior.with_rows(basis.slopes(normals), gaps, roots / np.float32(NOISE * tolerance), weights).solve()

    return basis.shape(point_to_plane(index, SCHEDULE, np.zeros(len(basis.modes), np.float32), surface, step))


@lru_cache(maxsize=4)
@blas_alone()
def _loosened(model: Model) -> Basis:
    """The model's modes and some smooth ones more, so that a face need not look like those that the model has seen."""
    mean = model.template.vertices
    sites = mean[:: len(mean) // SITES + 1]
    variances, modes = [], []
    for sign, axes in ((-1, np.eye(3)[:1]), (1, np.eye(3)[1:])):
        # Nystrom's method: the leading eigenvectors at a few sites, extended to every point.
        own, every = (mirrored_covariance(points, sites, FREE_BENDS, sign * SYMMETRY) for points in (sites, mean))
        values, vectors = (part[..., -FREE_MODES:] for part in np.linalg.eigh(own))
        fields = every @ (vectors / np.sqrt(np.maximum(values, 1e-3)))
        variances += [*values] * len(axes)
        modes += [(field, axis) for axis in axes for field in fields.T]
    free = [np.outer(*modes[row]) for row in np.argsort(variances)[-FREE_MODES:]]
    return basis_of(
        replace(model, shape=ShapeModel.of(np.concatenate([model.shape.modes, free]), model.shape.expressions))
    )
