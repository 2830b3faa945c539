"""The symmetric and asymmetric components of faces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlm.cohort.aligning import Aligned
from fastlm.core.errors import ResultsError
from fastlm.formats.names import other_side
from fastlm.geometry.transforms import FLIP, fit_pose, move
from fastlm_kernels.arrays import Floats, Ints

FURTHEST_TWIN = 12.0  # mm from a mean landmark's reflection to its partner. Even a deviated chin is nearer.
ROUNDS = 2  # the mean is nearly symmetric from the start


@dataclass(frozen=True, eq=False)
class Symmetry:
    """Faces superimposed together with their mirror images, so that the plane of symmetry is x = 0."""

    partners: Ints  # (P,): each point's twin, or itself on the midline
    poses: Floats  # (n, 4, 4): from each scan's own frame and units
    mean: Floats  # (P, 3): exactly symmetric

    def symmetric(self, face: Floats) -> Floats:
        """Of an aligned face: the mean of it and its mirror image."""
        return (face + face[self.partners] * FLIP) / 2

    def asymmetric(self, face: Floats) -> Floats:
        """The rest, added to the symmetric mean so that it is a face too."""
        return self.mean + face - self.symmetric(face)


def symmetry_of(aligned: Aligned, partners: Ints) -> Symmetry:
    """Each face's mirror image fits a symmetric mean just as the face does, so only the faces need turning."""
    mean = aligned.mean
    for _ in range(ROUNDS):
        target = (mean + mean[partners] * FLIP) / 2
        poses = np.array([fit_pose(face, target, scaling=False) for face in aligned.points])
        mean = np.asarray(sum(map(move, poses, aligned.points))) / len(poses)
    return Symmetry(partners, poses @ aligned.poses, (mean + mean[partners] * FLIP) / 2)


def landmark_partners(names: Sequence[str], mean: Floats) -> Ints:
    """By the endings _l and _r, and for other names by where their mean (L, 3), in the face frame, is reflected to."""
    from scipy.optimize import linear_sum_assignment

    rows = {name: row for row, name in enumerate(names)}
    partners = np.array([rows.get(other_side(name), row) for row, name in enumerate(names)])
    single = np.flatnonzero(partners == np.arange(len(names)))
    gaps = np.linalg.norm(mean[single, None] * FLIP - mean[single], axis=2)
    twins = linear_sum_assignment(gaps)[1]
    own = np.arange(len(single))
    for row in single[(gaps[own, twins] > FURTHEST_TWIN) | (twins[twins] != own)]:
        raise ResultsError(f"the landmark {names[row]} is off the midline, and has no partner on the other side")
    partners[single] = single[twins]
    return partners
