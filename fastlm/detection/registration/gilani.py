"""The model fitting of Gilani et al., section 2.4, as published."""

from functools import lru_cache

import numpy as np
from pykdtree.kdtree import KDTree

from fastlm.detection.pose.refinement import CROP_RADIUS
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.pca import principal_axes
from fastlm.geometry.transforms import compose, fit_pose, move
from fastlm.model import Model
from fastlm.parallel.threads import blas_alone
from fastlm_kernels.arrays import Floats, Ints

ENERGY = 0.98  # the share that the paper keeps
STEPS = 30  # it names no number; by then the points move a few hundredths of a mm a step


@blas_alone()
def fit_gilani(scan: Mesh, model: Model) -> Floats:
    """The model's points (P, 3) on a face, by nearest neighbours, a rigid registration and equation 10, in turn."""
    (rows, axes, extension), mean = _cropped(model), model.template.vertices
    tree, shape, pose = KDTree(scan.vertices), mean[rows], compose(np.eye(3))
    for _ in range(STEPS):
        nearest = scan.vertices[tree.query(move(pose, shape).astype(np.float32))[1]]
        pose = fit_pose(shape, nearest, scaling=False)
        alpha = axes @ (move(np.linalg.inv(pose), nearest) - mean[rows]).astype(np.float32).ravel()
        shape = mean[rows] + (alpha @ axes).reshape(-1, 3)
    return move(pose, mean + (alpha @ extension).reshape(-1, 3))


@lru_cache(maxsize=4)
def _cropped(model: Model) -> tuple[Ints, Floats, Floats]:
    """(the rows within the paper's crop, equation 9's U there, how each of its columns moves the whole template)."""
    rows = np.flatnonzero(np.linalg.norm(model.template.vertices, axis=1) < CROP_RADIUS)
    modes = np.concatenate([model.shape.modes, model.shape.expressions], dtype=np.float32)
    inside = modes[:, rows].reshape(len(modes), -1)
    axes, spreads = principal_axes(inside, len(modes), ENERGY)
    return rows, axes, (axes @ inside.T / spreads[:, None] ** 2) @ modes.reshape(len(modes), -1)
