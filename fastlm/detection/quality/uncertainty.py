"""The radius that holds the true point 9 times in 10, from features in the fit."""

import numpy as np

from fastlm.detection.basis import basis_of, constraint_basis
from fastlm.detection.constraints import Constraints
from fastlm.detection.registration.fit import Fit
from fastlm.model import BarycentricPoints, Model
from fastlm.model.layouts import CalibrationLayout
from fastlm_kernels.arrays import Floats, Ints

MOSTLY_SEEN = 0.6  # over a half, so that a point between two lips needs both
MANUAL_RADIUS = 1.5  # mm: holds 9 in 10 of one rater's clicks, going by the 1.31 mm between a rater's repeats


def features(fit: Fit, constraints: Constraints, model: Model, layout: CalibrationLayout) -> Floats:
    """The logarithms (L, 15) of five features: at each target, around it, and over the whole face.

    They are its regressor's uncertainty, the fit's disagreement with it, the distance from the shape model, whether
    the point is inferred, and the probability of an occlusion.
    """
    points = constraints.barycentric.on(fit.points)
    miss = points - constraints.points
    columns = [
        np.minimum(np.sqrt(constraints.covariance.trace(axis1=1, axis2=2)), layout.blind),
        np.sqrt(np.einsum("li,lij,lj->l", miss, constraints.precision, miss)),
        np.linalg.norm(points - constraints.barycentric.on(fit.modelled), axis=1),
        1 - constraints.barycentric.on(fit.observed),
        constraints.covered,
    ]
    own = np.column_stack(columns) + layout.floors
    near = constraint_basis(basis_of(model), constraints.barycentric).near
    return np.log(np.hstack([own, near @ own, 0 * own + own.mean(axis=0)]))


def weigh_features(fit: Fit, model: Model) -> Floats | None:
    """(L, 2): the features at each target, weighed for a seen and for an unseen point. None if not calibrated."""
    if (
        fit.constraints
        and model.calibration
        and model.regressor
        and fit.constraints.barycentric is model.regressor.targets
    ):
        return features(fit, fit.constraints, model, model.calibration.layout) @ model.calibration.powers.T
    return None


def radii(fit: Fit, uncertainty: Floats | None, model: Model, barycentric: BarycentricPoints) -> Floats:
    """In mm of the working frame. NaN where the model has no calibration for the method that made the fit."""
    if uncertainty is None or not fit.constraints or not model.calibration:
        return np.full(len(barycentric.names), np.nan)
    seen, unseen = np.exp(
        barycentric.on(constraint_basis(basis_of(model), fit.constraints.barycentric).blend) @ uncertainty
    ).T
    factors = barycentric.on(model.calibration.seen), barycentric.on(model.calibration.unseen)
    return np.where(is_seen(fit, barycentric), seen * factors[0], unseen * factors[1])


def is_seen(fit: Fit, barycentric: BarycentricPoints) -> np.ndarray:
    """Whether each point rests mostly on vertices where the scan shows skin."""
    return barycentric.on(fit.seen) > MOSTLY_SEEN


def visibility(fit: Fit, barycentric: BarycentricPoints) -> Ints:
    """Each point's place in VISIBILITIES."""
    return np.where(is_seen(fit, barycentric), 0, np.where(barycentric.on(fit.covered) > 1 - MOSTLY_SEEN, 1, 2))
