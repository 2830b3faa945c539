"""Occlusion classes by k nearest neighbours (section IV)."""

import numpy as np

from fastlm.model.features import Classifier
from fastlm_kernels.arrays import Floats

NEIGHBOURS = 5


def classify(classifier: Classifier, features: Floats) -> int:
    """The row of the class, given the histograms alone or with the covers. The nearest neighbour settles a tie."""
    stage = int(len(features) == classifier.neighbours.shape[1])
    place = features.astype(np.float32) @ classifier.metrics[stage, : len(features)]
    nearest = classifier.labels[np.argsort(((classifier.projected[stage] - place) ** 2).sum(axis=1))[:NEIGHBOURS]]
    # A class that has few neighbours in all could otherwise never win.
    votes = np.bincount(nearest)[nearest] / np.minimum(np.bincount(classifier.labels)[nearest], NEIGHBOURS)
    return int(nearest[votes.argmax()])
