"""Step 1 of Algorithm 1: fitting the configuration to the surface, and noticing what lies over it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from fastlm.detection.sfam.maps import Maps
from fastlm.model.features import Sfam
from fastlm_kernels.arrays import Floats

GAPS = (5.0, 4.0, 3.0, 2.2, 1.6, 1.2, 1.0, 1.0)  # mm: the ordinary distance from the model to bare skin, step by step
USUAL_OCCLUSION = 0.03  # the chance that a point is covered, with nothing else to go by
SHARED = 1.5  # neighbouring points miss the surface alike, so this many count as one
OCCLUDER_DEPTH = 40.0  # mm: a hand or a cloth lies anywhere up to this far in front of the skin
SLOPE_STEP = 1.5  # mm to each side
STEEPEST = 2.5  # mm per mm: more is an occluding edge
STEPS = SLOPE_STEP * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])


@dataclass(frozen=True, eq=False)
class InitialFit:
    """The model of the landmarks' configuration, given that they lie on this surface."""

    mean: Floats  # (L, 3)
    modes: Floats  # (K, L, 3): mm per standard deviation
    covered: Floats  # (L,): the probability that something lies over each
    usable: Floats  # (L,): m of equation 8, which is 0 too where the front view shows no surface

    def points(self, weights: Floats) -> Floats:
        """Equation 3."""
        return self.mean + np.tensordot(weights, self.modes, 1)


def initial_fit(sfam: Sfam, maps: Maps, occlusion: Floats | float = USUAL_OCCLUSION) -> InitialFit:
    """`occlusion` is the chance that each point of `sfam.mean` is covered, before its depth is looked at."""
    modes, count = sfam.modes.astype(np.float32), len(sfam.frontal)
    frontal = np.concatenate([sfam.frontal, np.ones(len(sfam.mean) - count)])
    points, weights = sfam.mean, np.zeros(len(modes))
    for ordinary in GAPS:
        heights = maps.depth_at((points + STEPS[:, None]).reshape(-1, 3)).reshape(len(STEPS), -1)
        normals = np.vstack([(heights[3:] - heights[1:3]) / (2 * SLOPE_STEP), np.ones(len(points))])
        present = np.isfinite(heights[0]) * frontal
        smooth = (np.abs(normals) < STEEPEST).all(axis=0)
        normals[:2, ~smooth] = 0
        normals /= np.linalg.norm(normals, axis=0)
        gaps = np.nan_to_num(heights[0] - points[:, 2]) * normals[2]
        closeness = 1 / (1 + (gaps / ordinary) ** 2 / 4)
        bare = (1 - occlusion) * closeness**2.5 * 0.375 / ordinary  # Student's t with four degrees of freedom
        hidden = occlusion * present * np.clip(gaps / ordinary, 0, 1) / OCCLUDER_DEPTH
        covered = hidden / (hidden + bare)
        slopes = np.einsum("kpc,pc->kp", modes, normals.T.astype(np.float32))
        weighted = slopes * (present * smooth * (1 - covered) * (1 - occlusion) * closeness / (SHARED * ordinary**2))
        root = np.linalg.cholesky(np.eye(len(modes)) + weighted @ slopes.T)
        weights = cho_solve((root, True), weighted @ (gaps + weights @ slopes))
        points = sfam.mean + np.tensordot(weights.astype(np.float32), modes, 1)
    left = solve_triangular(root, modes[:, :count].reshape(len(modes), -1), lower=True)
    return InitialFit(points[:count], left.reshape(-1, count, 3), covered[:count], (present * (1 - covered))[:count])
