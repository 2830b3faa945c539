"""Gaussian priors on how a face may move: as a whole, and smoothly and alike on its two sides."""

from collections.abc import Sequence

import numpy as np

from fastlm.geometry.transforms import FLIP
from fastlm_kernels.arrays import Floats

Scales = Sequence[tuple[float, float]]  # pairs of a width and a standard deviation, in mm
FAINTEST = -30  # the exponent below which a bell would make denormal numbers, which are slow


def pose_modes(points: Floats, shift: float, turn: float, scale: float) -> Floats:
    """(7, P, 3): small shifts, turns and a scaling of points (P, 3), by deviations in mm, radians and a fraction."""
    arms, axes = points - points.mean(axis=0), np.eye(3, dtype=points.dtype)[:, None]
    return np.concatenate([shift * axes + 0 * points, turn * np.cross(axes, arms), scale * arms[None]])


def mirrored_covariance(points: Floats, sites: Floats, scales: Scales, symmetry: float) -> Floats:
    """(P, S): a Gaussian process whose two sides have the correlation `symmetry`, which is negative along x."""
    covariance = np.zeros((len(points), len(sites)))
    for share, images in ((1, sites), (symmetry, sites * FLIP)):
        squares = sum(np.subtract.outer(a, b, dtype=np.float64) ** 2 for a, b in zip(points.T, images.T, strict=True))
        for width, size in scales:
            covariance += share * size**2 * np.exp(np.maximum(-0.5 * squares / width**2, FAINTEST))
    return covariance / (1 + abs(symmetry))
