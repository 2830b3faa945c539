"""From a rough pose to a good one, and whether there is a face at it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from fastlm.geometry.transforms import compose, move, rotation
from fastlm.geometry.view import View
from fastlm.model import PoseEstimator
from fastlm.model.layouts import PoseLayout
from fastlm_kernels.arrays import Floats
from fastlm_kernels.register_range import range_equations
from fastlm_kernels.splat_map import splat_maps

CROP_RADIUS = 90.0  # mm from the nose tip (Gilani et al., section 2.1)
MASK_MISFIT = 3.0  # mm: how far an ordinary face lies from the mean
# How much the refiner's pose counts against the mask's, as points at a lever of 1 mm: about as much as a whole crop.
MASK_DAMPING = np.diag([6e5, 6e5, 6e5, 1.0])


@lru_cache(maxsize=4)
def portrait_view(mask: View) -> View:
    return replace(mask, shape=((mask.shape[0] + 1) // 2, (mask.shape[1] + 1) // 2), pixel=2 * mask.pixel)


def portraits(splats: Floats, mask: Floats, layout: PoseLayout) -> Floats:
    """The refiner's inputs (k, inputs), from what `splat_maps` made of the points under each pose.

    The offsets from the mean face come twice: bounded, and falling to nothing where a hand or hair makes them large.
    """
    known = np.minimum(3 * splats[:, 1], 1)
    offsets = (splats[:, 0] / (splats[:, 1] + 1e-6) - np.where(np.isnan(mask), layout.beside, mask)[::2, ::2]) / 8
    squares = offsets * offsets
    channels = [known, known * offsets / np.sqrt(9 + squares), 3 * known * offsets / (1 + squares / 2) ** 2]
    return np.concatenate(channels, axis=1).reshape(len(splats), -1)


def corrected(poses: Floats, corrections: Floats, layout: PoseLayout) -> Floats:
    """Poses (k, 4, 4) after corrections (k, 7)."""
    amounts, pivot = np.clip(corrections, -6, 6) * layout.units, np.array(layout.pivot)
    steps = np.zeros_like(poses)
    steps[:, :3, :3] = rotation(amounts[:, :3]) * np.exp(amounts[:, 6, None, None])
    steps[:, :3, 3], steps[:, 3, 3] = amounts[:, 3:6] + pivot - steps[:, :3, :3] @ pivot, 1
    return steps @ poses


def refine(points: Floats, poses: Floats, estimator: PoseEstimator) -> tuple[Floats, Floats]:
    """Better poses (k, 4, 4), and the log odds that the given ones were near a face's."""
    view = portrait_view(estimator.layout.mask)
    splats = np.zeros((len(poses), 2, *view.shape), np.float32)
    splat_maps(points, (view.matrix[:3] @ poses).astype(np.float32), splats)
    outputs = estimator.refiner(portraits(splats, estimator.mask, estimator.layout)[None])[0]
    return corrected(poses, outputs[:, 1:], estimator.layout), outputs[:, 0]


def register(points: Floats, pose: Floats, estimator: PoseEstimator) -> Floats:
    """The pose, turned about the nose tip so that the cropped face lies on the mean face's range map."""
    crop = move(pose, points)
    crop = crop[np.einsum("ij,ij->i", crop, crop) < CROP_RADIUS**2]
    equations = np.zeros((5, 5))
    range_equations(crop, estimator.mask, float(estimator.layout.mask.pixel), MASK_MISFIT, equations)
    step = np.linalg.solve(equations[:4, :4] + MASK_DAMPING, -equations[:4, 4])
    return compose(rotation(step[:3])) @ pose
