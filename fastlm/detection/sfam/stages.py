"""Algorithm 1, from a posed face to its landmarks."""

import numpy as np

from fastlm.core.scan import Scan
from fastlm.detection.constraints import Constraints
from fastlm.detection.pose.face import Face
from fastlm.detection.sfam.classifying import classify
from fastlm.detection.sfam.fitting import correlated
from fastlm.detection.sfam.initial_fit import USUAL_OCCLUSION, initial_fit
from fastlm.detection.sfam.maps import front_maps
from fastlm.detection.sfam.similarity import histograms, nearness
from fastlm.model import Model
from fastlm.parallel.threads import blas_alone

SUREST_OCCLUSION = 0.9  # what a class alone can say of a point
INFERRED = 0.15  # the precision of a landmark that was not seen, as a share of a seen one's


@blas_alone()
def sfam_landmarks(face: Face, model: Model, scan: Scan | None = None) -> Constraints:
    """Algorithm 1, for a model that has an SFAM. The scan is needed only for its colours."""
    sfam, classifier = model.sfam, model.classifier
    assert sfam is not None
    maps = front_maps(face, sfam.layout.view, scan if sfam.texture else None)
    occlusion = np.full(len(sfam.mean), USUAL_OCCLUSION)
    if classifier:
        view = classifier.regions.layout.view
        front = maps if view == maps.view else front_maps(face, view)
        pattern = classifier.patterns[classify(classifier, histograms(classifier.regions, front))]
        near = nearness(sfam.mean, classifier.regions)
        occlusion = np.clip(near @ pattern / near.sum(axis=1), USUAL_OCCLUSION, SUREST_OCCLUSION)
    start = initial_fit(sfam, maps, occlusion)
    precision = np.maximum(start.usable, INFERRED)[:, None] / sfam.errors**2
    return Constraints(
        sfam.barycentric,
        correlated(sfam, maps, start),
        precision[..., None] * np.eye(3),
        start.covered,
        0 * start.covered,
    )
