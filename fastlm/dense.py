"""The fit of a shape model to a face with no landmarks to guide it (Gilani et al., section 2.4)."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

from fastlm.fitting.basis import Basis, basis_of
from fastlm.fitting.contacts import contacts, trust
from fastlm.fitting.equations import Equations
from fastlm.model import Model, ShapeModel
from fastlm.surface.closest import SurfaceIndex
from fastlm.surface.pose import FLIP
from fastlm_kernels.arrays import Floats
from fastlm_kernels.normals import vertex_normals

# mm: the gap that each step takes as ordinary. As it falls, hair and hands drop out.
TOLERANCES = (6.0, 4.0, 3.0, 2.0, 1.5, 1.2, 1.2, 1.2)
NOISE = 0.6  # tolerances: the standard deviation of one gap
AGREEMENT = 0.75  # the least cosine between the model and a surface that it is fitted to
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
    weights, points, guess = np.zeros(len(basis.modes), np.float32), basis.mean, None
    prior = Equations(np.eye(len(weights)), np.zeros(len(weights)))
    for tolerance in TOLERANCES:
        normals = vertex_normals(points, basis.triangles)[basis.rows]
        closest, gaps = contacts(index, points[basis.rows], normals, 2 * tolerance + 2, AGREEMENT, guess)
        root, guess = np.sqrt(trust(gaps, tolerance)) / np.float32(NOISE * tolerance), closest.triangles
        slopes = ((normals * root[:, None])[:, None] @ basis.at_rows)[:, 0]
        weights = prior.with_rows(slopes, slopes @ weights + np.nan_to_num(gaps) * root).solve()
        points = basis.shape(weights)
    return points


@lru_cache(maxsize=4)
def _loosened(model: Model) -> Basis:
    """The model's modes and some smooth ones more, so that a face need not look like those that the model has seen."""
    mean = model.template.vertices
    sites = mean[:: len(mean) // SITES + 1]

    def covariance(points: Floats, sign: float) -> Floats:
        own, mirrored = (cdist(points, sites * side, "sqeuclidean") for side in (1, FLIP))
        bells = [
            size**2 * (np.exp(-own / 2 / width**2) + sign * SYMMETRY * np.exp(-mirrored / 2 / width**2))
            for width, size in FREE_BENDS
        ]
        return np.sum(bells, axis=0) / (1 + SYMMETRY)

    variances, modes = [], []
    for sign, axes in ((-1, np.eye(3)[:1]), (1, np.eye(3)[1:])):
        # Nystrom's method: the leading eigenvectors at a few sites, extended to every point.
        values, vectors = (part[..., -FREE_MODES:] for part in np.linalg.eigh(covariance(sites, sign)))
        fields = covariance(mean, sign) @ (vectors / np.sqrt(np.maximum(values, 1e-3)))
        variances += [*values] * len(axes)
        modes += [(field, axis) for axis in axes for field in fields.T]
    free = [np.outer(*modes[row]) for row in np.argsort(variances)[-FREE_MODES:]]
    return basis_of(
        replace(model, shape=ShapeModel.of(np.concatenate([model.shape.modes, free]), model.shape.expressions))
    )
