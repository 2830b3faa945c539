"""Algorithm 1, from a posed face to its landmarks."""

import numpy as np

from fastlm.finding import Face
from fastlm.guides import Guides
from fastlm.model import Model
from fastlm.scan import Scan
from fastlm.sfam.classifying import classify
from fastlm.sfam.maps import front_maps
from fastlm.sfam.resting import USUAL_COVER, rest_on_surface
from fastlm.sfam.similarity import histograms, nearness

SUREST_COVER = 0.9  # what a class alone can say of a point
INFERRED = 0.15  # the precision of a landmark that was not seen, as a share of a seen one's


def sfam_guides(face: Face, model: Model, scan: Scan | None = None) -> Guides:
    """Algorithm 1, for a model that has an SFAM. The scan is needed only for its colours."""
    from fastlm.sfam.fitting import correlated  # loads scipy.optimize, which the default method should not wait for

    sfam, classifier = model.sfam, model.classifier
    assert sfam is not None
    maps = front_maps(face, sfam.layout.view, scan if sfam.texture else None)
    cover = np.full(len(sfam.mean), USUAL_COVER)
    if classifier:
        view = classifier.regions.layout.view
        front = maps if view == maps.view else front_maps(face, view)
        pattern = classifier.patterns[classify(classifier, histograms(classifier.regions, front))]
        near = nearness(sfam.mean, classifier.regions)
        cover = np.clip(near @ pattern / near.sum(axis=1), USUAL_COVER, SUREST_COVER)
    rest = rest_on_surface(sfam, maps, cover)
    precision = np.maximum(rest.usable, INFERRED)[:, None] / sfam.errors**2
    return Guides(sfam.anchors, correlated(sfam, maps, rest), precision[..., None] * np.eye(3), rest.covered)
