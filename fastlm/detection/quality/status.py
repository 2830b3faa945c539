"""The reasons for a person to look at a scan. The limits were set on simulated scans."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from fastlm.core.reasons import Reason
from fastlm.core.units import size_fault
from fastlm.detection.quality.proportions import proportion_fault
from fastlm.detection.quality.uncertainty import LOST_RADIUS, MANUAL_RADIUS, fit_radii, is_seen
from fastlm.detection.registration.fit import MIDDLE, Fit
from fastlm.model import BarycentricPoints, Model, Template
from fastlm_kernels.arrays import Floats

LEAST_ODDS, SAFE_ODDS = 3.5, 8.0  # the pose estimator's log odds of a face
LEAST_OBSERVED = 0.3  # of the dense points: one side of a turned face has more
WORST_MISFIT = 1.6  # mm: the median distance of the scan from the shape model
SOME = slice(None, None, 5)  # of the dense points: enough for that median
COARSEST = 5.5  # mm between vertices in the middle of the face: beyond it, the error passes a rater's
WORST_MEAN_RADIUS = 5.2  # mm
FACELESS_RADIUS = 8.5  # mm in the working frame: the mean that a ball or a torso exceeds
MOST_LOST = 5  # landmarks of the eyes, nose and mouth that may go unrecognised where the scan has surface


def is_faceless(fit: Fit, uncertainty: Floats | None, model: Model) -> bool:
    """Whether the pose estimator was unsure, and the later stages then saw nothing that they know."""
    if fit.face.odds > SAFE_ODDS or not fit.constraints:
        return False
    return bool(fit_radii(fit, uncertainty, model, fit.constraints.barycentric).mean() > FACELESS_RADIUS)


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
        found.append(
            Reason("the surface is too distorted to trust: it is unlike any face that the model knows", "unlike_model")
        )
    if fit.spacing > COARSEST:
        text = f"the scan is too coarse to trust: its vertices lie {size * fit.spacing:.0f} mm apart"
        found.append(Reason(text, "too_coarse"))
    if uncertainty is not None and fit.constraints:
        targets, names = _named(fit.constraints.barycentric, barycentric, model.template)
        settled = np.isin(names, list(manual))
        radius = np.where(settled, MANUAL_RADIUS, fit_radii(fit, uncertainty, model, targets))
        # An unsure jaw angle or forehead shows in its own radius and visibility, and is no reason to look.
        middle = np.linalg.norm(targets.on(model.template.vertices), axis=1) < MIDDLE
        lost = middle & is_seen(fit, targets) & (radius > LOST_RADIUS)
        if size * radius.mean() > WORST_MEAN_RADIUS:
            found.append(Reason("the landmarks are uncertain throughout", "uncertain_throughout"))
        elif lost.sum() > MOST_LOST:
            worst = dict.fromkeys(names[lost][np.argsort(-radius[lost])])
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
