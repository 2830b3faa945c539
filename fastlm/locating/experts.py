"""What the experts see, and what their outputs mean."""

from dataclasses import dataclass

import numpy as np

from fastlm.surface.mesh import Mesh
from fastlm.surface.range_map import View, range_map
from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.probe_ranges import FEATURES, probe_ranges

PIXEL = 1.2  # mm
SHAPE = (196, 172)
# From the front, the left, the right and below. The set is its own mirror image.
VIEWS = (
    View(0, 0, (0, 2, 0), SHAPE, PIXEL),
    View(55, 0, (0, 2, -82), SHAPE, PIXEL),
    View(-55, 0, (0, 2, -82), SHAPE, PIXEL),
    View(0, -40, (0, -15, -50), SHAPE, PIXEL),
)
MIRRORED_VIEWS = np.array([0, 2, 1, 3], np.int32)
MATRICES = np.array([view.matrix[:3] for view in VIEWS], np.float32)
SIDES = np.array([[1, 1, 1], [-1, 1, 1]], np.float32)  # an expert sees the face, and then its mirror image
PATCH_VIEWS = [0, 0, 1]  # two patches in an expert's first view, and one in its second
EXPERT_INPUTS = len(PATCH_VIEWS) * FEATURES
# The offset to the point; a lower triangle whose square is the precision that the expert adds; the odds of a cover.
OFFSET, TRIANGLE, COVER, EXPERT_OUTPUTS = slice(0, 3), slice(3, 9), 9, 10
LOWER = np.tril_indices(3)
NO_WARPS = np.empty((0, 7), np.float32)


@dataclass(frozen=True)
class Level:
    steps: tuple[float, float, float]  # mm: each patch's cell
    jitter: float  # mm along each axis: how far from its point an expert is trained to start, and its outputs' unit


COARSE, FINE = Level((3.6, 9.0, 5.5), 4.5), Level((1.5, 4.2, 2.4), 1.6)


def range_maps(mesh: Mesh, pose: Floats | None = None) -> Floats:
    return np.array([range_map(mesh, view, pose) for view in VIEWS])


def patch_layout(views: Ints, level: Level) -> tuple[Ints, Floats]:
    """Each patch's map and signed step, both (experts * 2, patches), given the experts' views (experts, 2)."""
    chosen = np.stack([views, MIRRORED_VIEWS[views]], axis=1)[..., PATCH_VIEWS].reshape(-1, len(PATCH_VIEWS))
    return np.ascontiguousarray(chosen), np.tile(np.outer([1, -1], level.steps), (len(views), 1)).astype(np.float32)


def look(maps: Floats, points: Floats, chosen: Ints, steps: Floats, warps: Floats = NO_WARPS) -> Floats:
    """The inputs (experts, 2, inputs) of experts that stand at points (experts, 2, 3)."""
    features = np.empty((len(chosen), EXPERT_INPUTS), np.float32)
    probe_ranges(maps, MATRICES, points.reshape(-1, 3).astype(np.float32), chosen, steps, PIXEL, warps, features)
    return features.reshape(-1, 2, EXPERT_INPUTS)


def triangles_of(outputs: Floats) -> Floats:
    """The lower triangular matrices (..., 3, 3) in outputs (..., EXPERT_OUTPUTS)."""
    matrices = np.zeros((*outputs.shape[:-1], 3, 3), outputs.dtype)
    matrices[..., LOWER[0], LOWER[1]] = outputs[..., TRIANGLE]
    return matrices
