"""An occlusion classifier for the user's own classes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.detection.sfam.classifying import classify
from fastlm.detection.sfam.learning import FOLDS
from fastlm.detection.sfam.neighbours import SCANS_PER_NEIGHBOUR, learn_classifier
from fastlm.model.features import Classifier
from fastlm.training.observing import Observation

Sample = tuple[str, str, np.ndarray, np.ndarray]  # a scan's id and class, its features, and its regions' covered shares


def samples_of(observed: Sequence[Observation]) -> list[Sample]:
    samples = [
        (one.case.id, one.case.occlusion, *one.occlusion) for one in observed if one.case.occlusion and one.occlusion
    ]
    counts = Counter(name for _, name, _, _ in samples)
    if len(counts) < 2 or min(counts.values()) < SCANS_PER_NEIGHBOUR:
        raise LandmarkError(f"too few of the scans with an occlusion class could be used: {dict(counts)}")
    return samples


def retrained(base: Classifier, samples: Sequence[Sample]) -> Classifier:
    """A classifier of the samples' classes. The base's neighbours join those classes that it knows."""
    rows = [sample[1:] for sample in samples]
    stated = {name for name, _, _ in rows}
    for features, label in zip(base.neighbours, base.labels, strict=True):
        if base.classes[label] in stated:
            rows.append((base.classes[label], features, base.patterns[label]))
    classes, features, shares = zip(*rows, strict=True)
    return learn_classifier(base.regions, np.array(features, np.float64), classes, np.array(shares))


def validate_classes(base: Classifier, samples: Sequence[Sample]) -> tuple[dict[str, str], dict[str, str]]:
    """Each scan's stated class, and the one that it gets from a classifier that has not seen it."""
    ordered = sorted(samples, key=lambda sample: sample[1])
    found: dict[str, str] = {}
    for fold in range(FOLDS):
        classifier = retrained(base, [sample for row, sample in enumerate(ordered) if row % FOLDS != fold])
        found |= {
            scan_id: classifier.classes[classify(classifier, features)]
            for scan_id, _, features, _ in ordered[fold::FOLDS]
        }
    return {scan_id: name for scan_id, name, _, _ in samples}, found
