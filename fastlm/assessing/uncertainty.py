"""The radius that holds the true point 9 times in 10, from signs of trouble in the fit."""

import numpy as np

from fastlm.fitting.basis import basis_of, guide_basis
from fastlm.fitting.fit import Fit
from fastlm.guides import Guides
from fastlm.model import Anchors, Model
from fastlm.model.layouts import CalibrationLayout
from fastlm_kernels.arrays import Floats, Ints

MOSTLY_SEEN = 0.6  # over a half, so that a point between two lips needs both
MANUAL_RADIUS = 1.5  # mm: holds 9 in 10 of one rater's clicks, going by the 1.31 mm between a rater's repeats


def signs(fit: Fit, guides: Guides, model: Model, layout: CalibrationLayout) -> Floats:
    """The logarithms (L, 15) of five signs of trouble: at each guide, around it, and over the whole face.

    They are its expert's doubt, the fit's disagreement with that expert, the distance from the shape model, whether
    the point is inferred, and the probability of a cover.
    """
    points = guides.anchors.on(fit.points)
    miss = points - guides.points
    columns = [
        np.minimum(np.sqrt(guides.covariance.trace(axis1=1, axis2=2)), layout.blind),
        np.sqrt(np.einsum("li,lij,lj->l", miss, guides.precision, miss)),
        np.linalg.norm(points - guides.anchors.on(fit.modelled), axis=1),
        1 - guides.anchors.on(fit.observed),
        guides.covered,
    ]
    own = np.column_stack(columns) + layout.floors
    near = guide_basis(basis_of(model), guides.anchors).near
    return np.log(np.hstack([own, near @ own, 0 * own + own.mean(axis=0)]))


def doubt(fit: Fit, model: Model) -> Floats | None:
    """(L, 2): the signs at each guide, weighed for a seen and for an unseen point. None if there is no calibration."""
    if fit.guides and model.calibration and model.locator and fit.guides.anchors is model.locator.guides:
        return signs(fit, fit.guides, model, model.calibration.layout) @ model.calibration.powers.T
    return None


def radii(fit: Fit, doubts: Floats | None, model: Model, anchors: Anchors) -> Floats:
    """In mm of the working frame. NaN where the model has no calibration for the method that made the fit."""
    if doubts is None or not fit.guides or not model.calibration:
        return np.full(len(anchors.names), np.nan)
    seen, unseen = np.exp(anchors.on(guide_basis(basis_of(model), fit.guides.anchors).blend) @ doubts).T
    factors = anchors.on(model.calibration.seen), anchors.on(model.calibration.unseen)
    return np.where(is_seen(fit, anchors), seen * factors[0], unseen * factors[1])


def is_seen(fit: Fit, anchors: Anchors) -> np.ndarray:
    """Whether each point rests mostly on vertices where the scan shows skin."""
    return anchors.on(fit.seen) > MOSTLY_SEEN


def visibility(fit: Fit, anchors: Anchors) -> Ints:
    """Each point's place in VISIBILITIES."""
    return np.where(is_seen(fit, anchors), 0, np.where(anchors.on(fit.covered) > 1 - MOSTLY_SEEN, 1, 2))
