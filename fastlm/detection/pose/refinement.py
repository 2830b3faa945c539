"""From a rough pose to a good one, and whether there is a face at it."""

from functools import lru_cache

import numpy as np

from fastlm.geometry.transforms import compose, rotation
from fastlm.geometry.view import View
from fastlm.model import PoseEstimator
from fastlm.model.layouts import PoseLayout
from fastlm_kernels.arrays import Floats
from fastlm_kernels.move_points import move_points
from fastlm_kernels.portraits import correct_poses, portraits
from fastlm_kernels.register_range import range_equations
from fastlm_kernels.rows_by_distance import rows_by_distance
from fastlm_kernels.splat_map import splat_maps

CROP_RADIUS = 90.0  # mm from the nose tip (Gilani et al., section 2.1)
MASK_MISFIT = 3.0  # mm: how far an ordinary face lies from the mean
# How much the refiner's pose counts against the mask's, as points at a lever of 1 mm: about as much as a whole crop.
MASK_DAMPING = np.diag([6e5, 6e5, 6e5, 1.0])


def portrait_view(mask: View) -> View:
    return mask.coarsened(2)


def mean_portrait(mask: Floats, layout: PoseLayout) -> Floats:
    """The depth that `portraits` compares a face with."""
    return np.where(np.isnan(mask), layout.beside, mask)[::2, ::2].astype(np.float32)


def corrected(poses: Floats, corrections: Floats, layout: PoseLayout) -> Floats:
    """Poses (k, 4, 4) after corrections (k, 7)."""
    x, y, z = map(float, layout.pivot)
    poses, corrections = np.ascontiguousarray(poses, np.float64), np.ascontiguousarray(corrections, np.float64)
    return correct_poses(poses, corrections, np.array(layout.units, np.float64), (x, y, z))


def refine(points: Floats, poses: Floats, estimator: PoseEstimator) -> tuple[Floats, Floats]:
    """Better poses (k, 4, 4), and the log odds that the given ones were near a face's."""
    view, mean = _portrait(estimator)
    splats = np.zeros((len(poses), 2, *mean.shape), np.float32)
    splat_maps(points, (view @ poses).astype(np.float32), splats)
    outputs = estimator.refiner(portraits(splats, mean)[None])[0]
    return corrected(poses, outputs[:, 1:], estimator.layout), outputs[:, 0]


@lru_cache(maxsize=4)
def _portrait(estimator: PoseEstimator) -> tuple[Floats, Floats]:
    return portrait_view(estimator.layout.mask).matrix[:3], mean_portrait(estimator.mask, estimator.layout)


def register(points: Floats, pose: Floats, estimator: PoseEstimator) -> Floats:
    """The pose, turned about the nose tip so that the cropped face lies on the mean face's range map."""
    crop = move_points(pose.astype(np.float32), points)
    crop = crop.take(rows_by_distance(crop, np.zeros(3), 0.0, CROP_RADIUS), axis=0)
    equations = np.zeros((5, 5))
    range_equations(crop, estimator.mask, float(estimator.layout.mask.pixel), MASK_MISFIT, equations)
    step = np.linalg.solve(equations[:4, :4] + MASK_DAMPING, -equations[:4, 4])
    return compose(rotation(step[:3])) @ pose
