"""The radius that holds the true point 9 times in 10, from features in the fit."""

from functools import lru_cache

import numpy as np

from fastlm.detection.basis import basis_of, constraint_basis
from fastlm.detection.constraints import Constraints
from fastlm.detection.registration.fit import Fit
from fastlm.model import BarycentricPoints, Model
from fastlm.model.layouts import CalibrationLayout
from fastlm_kernels.arrays import Floats, Ints

MOSTLY_SEEN = 0.6  # over a half, so that a point between open lips needs both
SHUT = 5.0  # mm between the lips' edges
LOST_RADIUS = 6.0  # mm: a point that is less sure than this was not recognised, whatever surface lies there
# With this share of the face covered, the limit is lower: a point that is so unsure is often on the thing itself.
OCCLUDED, LOST_AMID_OCCLUSION = 0.03, 4.5
LEAST_INFERRED = 3.5  # mm: the tips and wings of real noses leave the shape model further than simulated ones do
MANUAL_RADIUS = 1.5  # mm: holds 9 in 10 of one rater's clicks, going by the 1.31 mm between a rater's repeats


def features(fit: Fit, constraints: Constraints, model: Model, layout: CalibrationLayout) -> Floats:
    """The logarithms (L, 3 F) of the F features: at each target, around it, and over the whole face.

    They are its regressor's uncertainty, the fit's disagreement with it, the distance from the shape model, whether
    the point is inferred, and the probabilities of an occlusion and of made-up surface. An older model uses five.
    """
    points = constraints.barycentric.on(fit.points)
    miss = points - constraints.points
    columns = [
        np.minimum(np.sqrt(constraints.covariance.trace(axis1=1, axis2=2)), layout.blind),
        np.sqrt(np.einsum("li,lij,lj->l", miss, constraints.precision, miss)),
        np.linalg.norm(points - constraints.barycentric.on(fit.modelled), axis=1),
        1 - constraints.barycentric.on(fit.observed),
        constraints.covered,
        constraints.invented,
    ]
    own = np.column_stack(columns[: len(layout.floors)]) + layout.floors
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


def fit_radii(fit: Fit, uncertainty: Floats | None, model: Model, barycentric: BarycentricPoints) -> Floats:
    """In mm of the working frame, by the fit's own features. NaN where the method that made it is not calibrated."""
    if uncertainty is None or not fit.constraints or not model.calibration:
        return np.full(len(barycentric.names), np.nan)
    blend, factors = _calibration_at(barycentric, model, fit.constraints.barycentric)
    seen, unseen = np.exp(blend @ uncertainty).T * factors
    return np.where(is_seen(fit, barycentric), seen, np.maximum(unseen, LEAST_INFERRED))


@lru_cache(maxsize=8)
def _calibration_at(barycentric: BarycentricPoints, model: Model, targets: BarycentricPoints) -> tuple[Floats, Floats]:
    """(each point's weights (n, L) of the targets, its factors (2, n) if seen and if unseen)."""
    assert model.calibration
    factors = [barycentric.on(values) for values in (model.calibration.seen, model.calibration.unseen)]
    return barycentric.on(constraint_basis(basis_of(model), targets).blend.T), np.array(factors)


def validated_radii(fit: Fit, own: Floats, model: Model, barycentric: BarycentricPoints) -> Floats:
    """The fit's `own` radii, widened by what cross-validation on a user's scans has shown."""
    if not model.validation or fit.method not in model.validation.methods:
        return own
    added = barycentric.on(model.validation.radii[model.validation.methods.index(fit.method)].T)
    return np.hypot(np.nan_to_num(own), np.where(is_seen(fit, barycentric), *added.T))


def is_seen(fit: Fit, barycentric: BarycentricPoints) -> np.ndarray:
    """Whether each point rests mostly on vertices where the scan shows skin."""
    share = barycentric.on(fit.seen)
    seen = share > MOSTLY_SEEN
    for row in (abs(share - 0.5) < 0.01).nonzero()[0]:  # between shut lips, a scanner shows the edge of one at most
        lips = barycentric.vertices[row, barycentric.weights[row] > 0.01]
        seen[row] = np.linalg.norm(np.ptp(fit.points[lips], axis=0)) < SHUT and not fit.covered[lips].any()
    return seen


def visibility(fit: Fit, barycentric: BarycentricPoints, radius: Floats) -> Ints:
    """Each point's place in VISIBILITIES, given its `fit_radii`."""
    occluded = np.count_nonzero(fit.covered) > OCCLUDED * len(fit.covered)
    seen = is_seen(fit, barycentric) & ~(radius > (LOST_AMID_OCCLUSION if occluded else LOST_RADIUS))
    return np.where(seen, 0, np.where(barycentric.on(fit.covered) > 1 - MOSTLY_SEEN, 1, 2))
