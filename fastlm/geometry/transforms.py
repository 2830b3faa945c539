"""Similarity transforms as 4 by 4 matrices."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastlm_kernels.arrays import Floats

FLIP = np.array([-1, 1, 1], np.float32)  # times a point in the face frame: its mirror image
IDENTITY, _STILL = np.eye(3), np.eye(4)
POSE_POINTS = 400  # of the template, whose fit to the dense points defines the face frame


def compose(linear: ArrayLike, shift: ArrayLike = 0.0) -> Floats:
    """The transform x -> linear @ x + shift."""
    pose = _STILL.copy()
    pose[:3, :3], pose[:3, 3] = linear, shift
    return pose


def move(pose: Floats, points: Floats) -> Floats:
    """Transform points (..., 3) by a (3, 4) or (4, 4) matrix."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def scale_of(pose: Floats) -> float:
    """The factor by which a similarity changes lengths."""
    return math.hypot(*pose[0, :3].tolist())


def rotation(vectors: ArrayLike) -> Floats:
    """Rotation matrices (..., 3, 3) about vectors (..., 3), whose lengths are the angles in radians."""
    turn = np.asarray(vectors, np.float64)
    angle = np.sqrt((turn * turn).sum(axis=-1))[..., None, None] + 1e-12
    skew = np.zeros((*turn.shape, 3))
    skew[..., 2, 1], skew[..., 0, 2], skew[..., 1, 0] = turn[..., 0], turn[..., 1], turn[..., 2]
    skew = (skew - skew.swapaxes(-1, -2)) / angle
    return IDENTITY + np.sin(angle) * skew + (1 - np.cos(angle)) * skew @ skew


def turned(yaw: float, pitch: float = 0.0, roll: float = 0.0) -> Floats:
    """The rotation that shows a face from `yaw` degrees to its left and `pitch` degrees above."""
    about_x, about_y, about_z = rotation(np.diag(np.radians([pitch, -yaw, roll])))
    return about_z @ about_x @ about_y


def fit_pose(source: Floats, target: Floats, weights: Floats | None = None, *, scaling: bool = True) -> Floats:
    """The similarity, never a reflection, that takes source (n, 3) closest to target in weighted least squares."""
    share = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum(dtype=np.float64)
    source_centre, target_centre = share @ source, share @ target
    centred = source - source_centre
    left, spread, right = np.linalg.svd(((target - target_centre).T * share) @ centred)
    if np.linalg.det(linear := left @ right) < 0:
        linear, spread = (left * [1, 1, -1]) @ right, spread * [1, 1, -1]
    if scaling:
        linear *= spread.sum() / (share @ (centred * centred)).sum()
    return compose(linear, target_centre - linear @ source_centre)


def face_pose(dense: Floats, template: Floats) -> Floats:
    """The similarity that takes a face's dense points (P, 3) onto the template's, and so to the mean face's size."""
    every = max(len(dense) // POSE_POINTS, 1)
    return fit_pose(dense[::every], template[::every])
