"""The reasons for a person to look at a scan. The limits were set on simulated scans."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from fastlm.core.reasons import Reason
from fastlm.core.units import size_fault
from fastlm.detection.quality.proportions import proportion_fault
from fastlm.detection.quality.uncertainty import MANUAL_RADIUS, is_seen, radii
from fastlm.detection.registration.fit import Fit
from fastlm.model import BarycentricPoints, Model, Template
from fastlm_kernels.arrays import Floats

LEAST_ODDS, SAFE_ODDS = 3.5, 8.0  # the pose estimator's log odds of a face
LEAST_OBSERVED = 0.3  # of the dense points: one side of a turned face has more
WORST_MISFIT = 1.6  # mm: the median distance of the scan from the shape model
SOME = slice(None, None, 5)  # of the dense points: enough for that median
WORST_MEAN_RADIUS = 4.8  # mm
FACELESS_RADIUS = 8.5  # mm in the working frame: the mean that a ball or a torso exceeds
STRAY, WORST_RISK = 10.0, 2.2  # mm, and the sum of (radius / STRAY) ** 4, which goes with the chance of such a miss
CLEARED_RISK = 0.7 * WORST_RISK


def is_faceless(fit: Fit, uncertainty: Floats | None, model: Model) -> bool:
    """Whether the pose estimator was unsure, and the later stages then saw nothing that they know."""
    if fit.face.odds > SAFE_ODDS or not fit.constraints:
        return False
    return bool(radii(fit, uncertainty, model, fit.constraints.barycentric).mean() > FACELESS_RADIUS)


def reasons(
    fit: Fit,
    uncertainty: Floats | None,
    model: Model,
    barycentric: BarycentricPoints,
    manual: Collection[str],
    size: float,
    source: str,
) -> tuple[Reason, ...]:
    """`size` is the face's size over the mean face's, by a scale from this source. `manual` are among `barycentric`."""
    found = []
    if fit.face.odds < (SAFE_ODDS if uncertainty is None else LEAST_ODDS):
        found.append(Reason("this may not be a face, or it may be wrongly posed", "doubtful_face"))
    if fit.face.rivals:
        found.append(Reason("the scan holds more than one face; give hints to choose", "several_faces"))
    if source == "guessed" and (fault := proportion_fault(fit.points, model, size)):
        found.append(Reason(fault, "guessed_unit"))
    if source == "stated" and (fault := size_fault(size)):
        found.append(Reason(fault, "stated_unit"))
        size = 1.0
    if fit.observed.mean() < LEAST_OBSERVED:
        found.append(Reason(f"only {fit.observed.mean():.0%} of the face is seen", "little_seen"))
    elif np.median(np.linalg.norm((fit.points - fit.modelled)[SOME][fit.observed[SOME]], axis=1)) > WORST_MISFIT:
        found.append(Reason("the surface is unlike any face that the model knows", "unlike_model"))
    if uncertainty is not None and fit.constraints:
        constraints, names = _named(fit.constraints.barycentric, barycentric, model.template)
        settled = np.isin(names, list(manual))
        radius = np.where(settled, MANUAL_RADIUS, size * radii(fit, uncertainty, model, constraints))
        risks = ~settled * is_seen(fit, constraints) * (radius / STRAY) ** 4
        if radius.mean() > WORST_MEAN_RADIUS:
            found.append(Reason("the landmarks are uncertain throughout", "uncertain_throughout"))
        elif risks.sum() > WORST_RISK:
            order = np.argsort(-risks)
            # As many as a person must place to clear the reason, and some more, since placing them moves the rest.
            count = np.count_nonzero(np.cumsum(risks[order[::-1]]) > CLEARED_RISK)
            worst = dict.fromkeys(names[order[:count]])
            text = f"the face is uncertain around {', '.join(worst)}, although the scan has surface there"
            found.append(Reason(text, "uncertain_landmarks", worst))
    return tuple(found)


@lru_cache(maxsize=8)
def _named(
    constraints: BarycentricPoints, landmarks: BarycentricPoints, template: Template
) -> tuple[BarycentricPoints, np.ndarray]:
    """The constraints that are landmarks, and the nearest of the result's own, by which a person can correct each.

    The other constraints lie on blank skin, and are always uncertain.
    """
    named = constraints.take([row for row, name in enumerate(constraints.names) if not name.startswith("guide")])
    apart = np.linalg.norm(named.on(template.vertices)[:, None] - landmarks.on(template.vertices), axis=2)
    apart[np.equal.outer(np.array(named.names, object), np.array(landmarks.names, object))] = -1
    return named, np.array(landmarks.names)[apart.argmin(axis=1)]
