"""The occlusion class of a fitted face (Zhao et al., section IV)."""

import numpy as np

from fastlm.detection.registration.fit import Fit
from fastlm.detection.sfam.classifying import classify
from fastlm.detection.sfam.maps import front_maps
from fastlm.detection.sfam.similarity import histograms, occlusion_shares
from fastlm.model import Model
from fastlm.model.features import Regions
from fastlm_kernels.arrays import Floats


def occlusion_class(fit: Fit, model: Model) -> str | None:
    """None if the model has no classifier."""
    if model.classifier is None:
        return None
    features = occlusion_features(fit, model, model.classifier.regions)
    return model.classifier.classes[classify(model.classifier, features)]


def occlusion_features(fit: Fit, model: Model, regions: Regions) -> Floats:
    front = front_maps(fit.face, regions.layout.view)
    return np.concatenate(
        [histograms(regions, front), occlusion_shares(regions, model.template, front, fit.modelled, fit.covered)]
    )
