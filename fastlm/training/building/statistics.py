"""The mean and the principal components of faces in correspondence (Gilani et al., equations 8 and 9)."""

from collections.abc import Collection

import numpy as np

from fastlm.detection.registration.gilani import ENERGY
from fastlm.geometry.pca import principal_modes
from fastlm.geometry.transforms import fit_pose, move
from fastlm.training.building.corresponding import Correspondence
from fastlm_kernels.arrays import Floats

MOST_MODES = 250  # bounds the model's size and the time of a fit; what lies beyond is the scanners' noise
INFERRED_WEIGHT = 0.05  # of an observed point's: it decides only where next to no scan saw the point


def aligned(face: Correspondence, mean: Floats) -> Floats:
    """The face's points after the similarity that brings them closest to the mean."""
    return move(fit_pose(face.points, mean, face.observed + INFERRED_WEIGHT), face.points)


def mean_face(faces: Collection[Correspondence]) -> Floats:
    """The mean (P, 3) of what was seen, placed where the faces lie on average."""
    plain = sum((face.points for face in faces), np.zeros(3)) / len(faces)
    total, weight = np.zeros_like(plain), np.zeros((len(plain), 1))
    for face in faces:
        share = np.where(face.observed, 1, INFERRED_WEIGHT)[:, None]
        total += share * aligned(face, plain)
        weight += share
    mean = total / weight
    return move(fit_pose(mean, plain), mean)


def shape_modes(faces: Collection[Correspondence], mean: Floats) -> Floats:
    """The leading modes (K, P, 3), in mm per standard deviation, that hold 98% of the energy."""
    offsets = np.empty((len(faces), *mean.shape), np.float32)
    for row, face in zip(offsets, faces, strict=True):
        row[:] = (aligned(face, mean) - mean) / np.sqrt(len(faces) - 1)
    return principal_modes(offsets, MOST_MODES, ENERGY)
