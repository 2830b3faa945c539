"""Rigid motions that fit most of a face, and ignore the part that moved otherwise."""

import numpy as np

from fastlm.detection.registration.correspondences import robust_weights
from fastlm.geometry.transforms import compose, fit_pose, move, rotation
from fastlm_kernels.arrays import Floats


def robust_pose(
    source: Floats, target: Floats, weights: Floats, tolerances: tuple[float, ...], *, scaling: bool = False
) -> tuple[Floats, Floats]:
    """(the pose that takes most of source (n, 3) to target, its last weights). Tolerances fall, and are in mm."""
    pose, robust = fit_pose(source, target, weights, scaling=scaling), weights
    for tolerance in tolerances:
        robust = weights * robust_weights(lengths(move(pose, source) - target), tolerance)
        pose = fit_pose(source, target, robust, scaling=scaling)
    return pose, robust


def pose_slopes(points: Floats, directions: Floats) -> Floats:
    """(6, n): how far each point moves along its direction under a small turn and shift."""
    (x, y, z), (u, v, w) = points.T, directions.T
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u, u, v, w])


def small_pose(step: Floats) -> Floats:
    return compose(rotation(step[:3]), step[3:6])


def along(vectors: Floats, directions: Floats) -> Floats:
    """The dot product of each two rows."""
    return np.einsum("ij,ij->i", vectors, directions)


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(along(vectors, vectors))
