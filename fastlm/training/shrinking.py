"""Empirical Bayes: how much of the offsets that a few noisy scans show is real."""

from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fastlm.geometry.transforms import FLIP
from fastlm_kernels.arrays import Bools, Floats

SPREADS = np.geomspace(0.05, 4, 9)  # mm along an axis
# The shares of variance that are a landmark's own, common to it and its mirror image, and common to all.
MIXTURES = ((1, 0, 0), (0.5, 0.5, 0), (0.03, 0.97, 0), (0.3, 0.3, 0.4), (0.02, 0, 0.98))
EXCEPTIONAL = 2.5  # times the median offset: such a landmark has a definition of its own, whatever the rest show
SIGNIFICANT = 11.3  # chi squared with three degrees of freedom, at 1%


def shrunk(offsets: Floats, noise: Floats, mirrored: Bools) -> Floats:
    """The likeliest true offsets (L, 3), under the prior that explains the measured ones best.

    noise (L,) is their variance along an axis, and mirrored (L, L) marks each landmark's partner.
    """
    if not len(offsets):
        return offsets
    squares, own = (offsets**2).sum(axis=1), np.eye(len(offsets))
    apart = squares > np.maximum(EXCEPTIONAL**2 * np.median(squares), SIGNIFICANT * noise)
    best, answer = np.inf, offsets
    for spread, (alone, paired, common) in product(SPREADS, MIXTURES):
        cost, columns = 0.0, []
        for measured, sign in zip(offsets.T, FLIP, strict=True):
            prior = spread**2 * (alone * own + paired * (own + sign * mirrored) + common) + np.diag(apart * squares)
            root = cho_factor(prior + np.diag(noise), check_finite=False)
            pulls = cho_solve(root, measured, check_finite=False)
            cost += measured @ pulls + 2 * np.log(root[0].diagonal()).sum()
            columns.append(prior @ pulls)
        if cost < best:
            best, answer = cost, np.transpose(columns)
    return answer
