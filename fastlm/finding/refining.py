"""From a rough pose to a good one, and whether there is a face at it."""

import numpy as np

from fastlm.model import Finder
from fastlm.surface.pose import compose, move, rotation
from fastlm.surface.range_map import View
from fastlm_kernels.arrays import Floats
from fastlm_kernels.register_range import range_equations
from fastlm_kernels.splat_map import splat_maps

PORTRAIT = View(0, 0, (0, 0, 0), (25, 21), 8.0)
BESIDE = -75.0  # mm: the depth that a portrait is compared with beside the mean face
# The refiner gives the log odds of a face, then a correction in these units: radians, mm, and the scale's logarithm.
CORRECTION_UNITS = np.array([0.15, 0.15, 0.15, 8, 8, 8, 0.12])
PIVOT = np.array([0, 5, -35])  # the middle of the face, about which a turn and a shift are least confused

CROP_RADIUS = 90.0  # mm from the nose tip (Gilani et al., section 2.1)
MASK = View(0, 0, (0, 0, 0), (49, 41), 4.0)  # every other pixel is one of the portrait's
MASK_MISFIT = 3.0  # mm: how far an ordinary face lies from the mean
# How much the refiner's pose counts against the mask's, as points at a lever of 1 mm: about as much as a whole crop.
MASK_DAMPING = np.diag([6e5, 6e5, 6e5, 1.0])


def portrait_views(poses: Floats) -> Floats:
    return (PORTRAIT.matrix[:3] @ poses).astype(np.float32)


def portraits(splats: Floats, mask: Floats) -> Floats:
    """The refiner's inputs (k, inputs), from what `splat_maps` made of the points under each pose.

    The offsets from the mean face come twice: bounded, and falling to nothing where a hand or hair makes them large.
    """
    known = np.minimum(3 * splats[:, 1], 1)
    offsets = (splats[:, 0] / (splats[:, 1] + 1e-6) - np.where(np.isnan(mask), BESIDE, mask)[::2, ::2]) / 8
    squares = offsets * offsets
    channels = [known, known * offsets / np.sqrt(9 + squares), 3 * known * offsets / (1 + squares / 2) ** 2]
    return np.concatenate(channels, axis=1).reshape(len(splats), -1)


def corrected(poses: Floats, corrections: Floats) -> Floats:
    """Poses (k, 4, 4) after corrections (k, 7)."""
    amounts = np.clip(corrections, -6, 6) * CORRECTION_UNITS
    steps = np.zeros_like(poses)
    steps[:, :3, :3] = rotation(amounts[:, :3]) * np.exp(amounts[:, 6, None, None])
    steps[:, :3, 3], steps[:, 3, 3] = amounts[:, 3:6] + PIVOT - steps[:, :3, :3] @ PIVOT, 1
    return steps @ poses


def refine(points: Floats, poses: Floats, finder: Finder) -> tuple[Floats, Floats]:
    """Better poses (k, 4, 4), and the log odds that the given ones were near a face's."""
    splats = np.zeros((len(poses), 2, *PORTRAIT.shape), np.float32)
    splat_maps(points, portrait_views(poses), splats)
    outputs = finder.refiner(portraits(splats, finder.mask)[None])[0]
    return corrected(poses, outputs[:, 1:]), outputs[:, 0]


def register(points: Floats, pose: Floats, mask: Floats) -> Floats:
    """The pose, turned about the nose tip so that the cropped face lies on the mean face's range map."""
    crop = move(pose, points)
    crop = crop[np.einsum("ij,ij->i", crop, crop) < CROP_RADIUS**2]
    equations = np.zeros((5, 5))
    range_equations(crop, mask, MASK.pixel, MASK_MISFIT, equations)
    step = np.linalg.solve(equations[:4, :4] + MASK_DAMPING, -equations[:4, 4])
    return compose(rotation(step[:3])) @ pose
