"""The reasons for a person to look at a scan. The limits were set on simulated scans."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from fastlm.core.reasons import Reason
from fastlm.core.units import size_fault
from fastlm.detection.pose.search import SAFE
from fastlm.detection.quality.proportions import proportion_fault
from fastlm.detection.quality.uncertainty import LOST_RADIUS, MANUAL_RADIUS, fit_radii, is_seen
from fastlm.detection.registration.fit import MIDDLE, Fit
from fastlm.model import BarycentricPoints, Model, Template
from fastlm_kernels.arrays import Bools, Floats

LEAST_ODDS = 3.5  # the pose estimator's log odds of a face
LEAST_OBSERVED = 0.3  # of the dense points: one side of a turned face has more
WORST_MISFIT = 1.6  # mm: the median distance of the scan from the shape model
SOME = slice(None, None, 5)  # of the dense points: enough for that median
COARSEST = 5.5  # mm between vertices in the middle of the face: beyond it, the error passes a rater's
WORST_MEAN_RADIUS = 5.2  # mm
FACELESS_RADIUS = 8.5  # mm in the working frame: the mean that a ball or a torso exceeds
MOST_LOST = 5  # landmarks of the eyes, nose and mouth that may go unrecognised where the scan has surface


def is_faceless(fit: Fit, uncertainty: Floats | None, model: Model) -> bool:
    """Whether the pose estimator was unsure, and the later stages then saw nothing that they know."""
    if fit.face.odds > SAFE or not fit.constraints:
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
    if fit.face.odds < (SAFE if uncertainty is None else LEAST_ODDS):
        found.append(Reason("this may not be a face, or it may be wrongly posed", "doubtful_face"))
    if fit.face.rivals:
        found.append(Reason("the scan holds more than one face; give hints to choose", "several_faces"))
    if source == "guessed" and (fault := proportion_fault(fit.points, model, size)):
        found.append(Reason(fault, "guessed_unit"))
    if source == "stated" and (fault := size_fault(size)):
        found.append(Reason(fault, "stated_unit"))
        size = 1.0
    if (observed := np.count_nonzero(fit.observed) / len(fit.observed)) < LEAST_OBSERVED:
        found.append(Reason(f"only {observed:.0%} of the face is seen", "little_seen"))
    elif _is_distorted(fit):
        found.append(
            Reason("the surface is too distorted to trust: it is unlike any face that the model knows", "unlike_model")
        )
    if fit.spacing > COARSEST:
        text = f"the scan is too coarse to trust: its vertices lie {size * fit.spacing:.0f} mm apart"
        found.append(Reason(text, "too_coarse"))
    if uncertainty is not None and fit.constraints:
        targets, names, middle = _named(fit.constraints.barycentric, barycentric, model.template)
        radius = fit_radii(fit, uncertainty, model, targets)
        if manual:
            radius[np.isin(names, list(manual))] = MANUAL_RADIUS
        # An unsure jaw angle or forehead shows in its own radius and visibility, and is no reason to look.
        lost = middle & is_seen(fit, targets) & (radius > LOST_RADIUS)
        if size * radius.mean() > WORST_MEAN_RADIUS:
            found.append(Reason("the landmarks are uncertain throughout", "uncertain_throughout"))
        elif lost.sum() > MOST_LOST:
            worst = dict.fromkeys(names[lost][np.argsort(-radius[lost])])
            text = f"the face is uncertain around {', '.join(worst)}, although the scan has surface there"
            found.append(Reason(text, "uncertain_landmarks", worst))
    return tuple(found)


def _is_distorted(fit: Fit) -> bool:
    misfits = (fit.points - fit.modelled)[SOME]
    far = np.einsum("ij,ij->i", misfits, misfits)[fit.observed[SOME]] > WORST_MISFIT**2
    return bool(2 * np.count_nonzero(far) > len(far))


@lru_cache(maxsize=8)
def _named(
    constraints: BarycentricPoints, landmarks: BarycentricPoints, template: Template
) -> tuple[BarycentricPoints, np.ndarray, Bools]:
    """The constraints that are landmarks; the nearest of the result's, by which a person can correct each; and
    whether each lies in the middle of the face. The other constraints lie on blank skin, and are always uncertain.
    """
    named = constraints.take([row for row, name in enumerate(constraints.names) if not name.startswith("guide")])
    apart = np.linalg.norm(named.on(template.vertices)[:, None] - landmarks.on(template.vertices), axis=2)
    apart[np.equal.outer(np.array(named.names, object), np.array(landmarks.names, object))] = -1
    middle = np.linalg.norm(named.on(template.vertices), axis=1) < MIDDLE
    return named, np.array(landmarks.names)[apart.argmin(axis=1)], middle
