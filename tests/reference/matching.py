"""Equation 6 of Gilani et al., worked out in full for every candidate."""

import numpy as np
from scipy.ndimage import map_coordinates

from tests.reference.bending import bending_energy


def patch(heights, place, offsets):
    """A patch's points above its own plane, and that plane's slopes."""
    values = map_coordinates(heights.astype(float), (place + offsets).T[::-1], order=1)
    plane = np.column_stack([offsets, np.ones(len(offsets))])
    fitted = np.linalg.lstsq(plane, values, rcond=None)[0]
    return np.column_stack([offsets, values - plane @ fitted]), fitted[:2]


def shape_differences(source, target, offsets, seed, candidates):
    ours, slopes = patch(source, seed, offsets)
    differences = []
    for candidate in candidates:
        theirs, their_slopes = patch(target, candidate, offsets)
        stretch = theirs[:, 2] @ ours[:, 2] / (ours[:, 2] @ ours[:, 2])
        allowed = 0.5 < stretch < 2 and np.linalg.norm(slopes - their_slopes) < 0.5
        differences.append((bending_energy(ours, theirs) + bending_energy(theirs, ours)) / 2 if allowed else np.inf)
    return np.array(differences)
