"""The reasons for a person to look at a scan."""

import numpy as np

from fastlm.assessing.uncertainty import is_seen, radii
from fastlm.fitting.fit import Fit
from fastlm.model import Model
from fastlm.units import FACE_SIZES
from fastlm_kernels.arrays import Floats

LEAST_ODDS = 2.0  # the finder's log odds of a face
LEAST_OBSERVED = 0.3  # of the dense points: one side of a turned face has more
WORST_MISFIT = 1.6  # mm: the median distance of the scan from the shape model
WORST_MEAN_RADIUS, WORST_SEEN_RADIUS = 4.6, 9.0  # mm in the working frame


def reasons(fit: Fit, doubts: Floats | None, model: Model, size: float | None) -> tuple[str, ...]:
    """`size` is the face's size over the mean face's, if the user stated the unit."""
    found = []
    if fit.face.odds < LEAST_ODDS:
        found.append("this may not be a face, or it may be wrongly posed")
    if fit.face.rivals:
        found.append("the scan holds more than one face; give hints to choose")
    if size is not None and not FACE_SIZES[0] <= size <= FACE_SIZES[1]:
        found.append(f"in the stated unit this face is {size:.3g} times an adult's size")
    if fit.observed.mean() < LEAST_OBSERVED:
        found.append(f"only {fit.observed.mean():.0%} of the face is seen")
    elif np.median(np.linalg.norm((fit.points - fit.modelled)[fit.observed], axis=1)) > WORST_MISFIT:
        found.append("the surface is unlike any face that the model knows")
    if model.locator:
        guides = model.locator.guides
        radius = radii(fit, doubts, model, guides)
        if radius.mean() > WORST_MEAN_RADIUS:
            found.append("the landmarks are uncertain throughout")
        elif (is_seen(fit, guides) & (radius > WORST_SEEN_RADIUS)).any():
            found.append("part of the face is uncertain, although the scan shows it")
    return tuple(found)
