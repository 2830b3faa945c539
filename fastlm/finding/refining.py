"""From a rough pose to a good one, and whether there is a face at it."""

import numpy as np

from fastlm.model import Network
from fastlm.surface.pose import compose, move, rotation
from fastlm.surface.range_map import View
from fastlm_kernels.arrays import Floats
from fastlm_kernels.register_range import range_equations
from fastlm_kernels.splat_map import splat_maps

PORTRAIT = View(0, 0, (0, 6, 0), (25, 21), 8.0)
REFINER_INPUTS = 2 * PORTRAIT.shape[0] * PORTRAIT.shape[1]
# The refiner gives the log odds of a face, then a correction in these units: radians, mm, and the scale's logarithm.
CORRECTION_UNITS = np.array([0.15, 0.15, 0.15, 8, 8, 8, 0.12])
PIVOT = np.array([0, 5, -35])  # the middle of the face, about which a turn and a shift are least confused

CROP_RADIUS = 90.0  # mm from the nose tip (Gilani et al., section 2.1)
MASK = View(0, 0, (0, 0, 0), (61, 61), 3.0)
MASK_MISFIT = 3.0  # mm: how far an ordinary face lies from the mean
# How much the refiner's pose counts against the mask's, as points at a lever of 1 mm: about as much as a whole crop.
MASK_DAMPING = np.diag([6e5, 6e5, 6e5, 1.0])


def portraits(points: Floats, poses: Floats) -> Floats:
    """The refiner's inputs (k, inputs): a coarse front view of the points under each of poses (k, 4, 4)."""
    maps = np.zeros((len(poses), 2, *PORTRAIT.shape), np.float32)
    splat_maps(points, (PORTRAIT.matrix[:3] @ poses).astype(np.float32), maps)
    known = np.minimum(3 * maps[:, 1], 1)
    maps[:, 0] = known * (maps[:, 0] / (maps[:, 1] + 1e-6) + 35) / 25
    maps[:, 1] = known
    return maps.reshape(len(poses), -1)


def corrected(poses: Floats, corrections: Floats) -> Floats:
    """Poses (k, 4, 4) after corrections (k, 7)."""
    amounts = np.clip(corrections, -6, 6) * CORRECTION_UNITS
    steps = np.zeros_like(poses)
    steps[:, :3, :3] = rotation(amounts[:, :3]) * np.exp(amounts[:, 6, None, None])
    steps[:, :3, 3], steps[:, 3, 3] = amounts[:, 3:6] + PIVOT - steps[:, :3, :3] @ PIVOT, 1
    return steps @ poses


def refine(points: Floats, poses: Floats, refiner: Network) -> tuple[Floats, Floats]:
    """Better poses (k, 4, 4), and the log odds that the given ones were near a face's."""
    outputs = refiner(portraits(points, poses)[None])[0]
    return corrected(poses, outputs[:, 1:]), outputs[:, 0]


def register(points: Floats, pose: Floats, mask: Floats) -> Floats:
    """The pose, turned about the nose tip so that the cropped face lies on the mean face's range map."""
    crop = move(pose, points)
    crop = crop[np.einsum("ij,ij->i", crop, crop) < CROP_RADIUS**2]
    equations = np.zeros((5, 5))
    range_equations(crop, mask, MASK.pixel, MASK_MISFIT, equations)
    step = np.linalg.solve(equations[:4, :4] + MASK_DAMPING, -equations[:4, 4])
    return compose(rotation(step[:3])) @ pose
