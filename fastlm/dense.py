"""The fit of a shape model to a face with no landmarks to guide it (Gilani et al., section 2.4)."""

import numpy as np

from fastlm.fitting.basis import basis_of
from fastlm.fitting.contacts import contacts, trust
from fastlm.fitting.equations import Equations
from fastlm.model import Model
from fastlm.surface.closest import SurfaceIndex
from fastlm_kernels.arrays import Floats
from fastlm_kernels.normals import vertex_normals

# mm: the gap that each step takes as ordinary. As it falls, hair and hands drop out.
TOLERANCES = (6.0, 4.0, 3.0, 2.0, 1.5, 1.2, 1.2, 1.2)
NOISE = 0.6  # tolerances: the standard deviation of one gap
AGREEMENT = 0.6  # the least cosine between the model and a surface that it is fitted to


def fit_dense(index: SurfaceIndex, model: Model) -> Floats:
    """The model's points (P, 3) on a face in the working frame, with its pose and shape fitted together.

    The paper projects the closest points onto the modes (eq. 10). Here only their distance along the normal counts,
    which lets the model slide into place, and the modes' own variances hold it where the scan has no surface.
    """
    basis = basis_of(model)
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
