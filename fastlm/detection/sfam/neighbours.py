"""Learning the neighbours and the metric by which occlusion is classified (section IV)."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from fastlm.model.features import Classifier, Regions
from fastlm_kernels.arrays import Floats, Ints

SCANS_PER_NEIGHBOUR, MOST_NEIGHBOURS = 3, 40  # the fewest that one is the mean of, and the most in a class
KINDS = 4  # of each class, such as the left eye and the right, that the metric tells apart
METRIC_AXES = 12
SHRINKAGE = 1.0  # of the mean variance, added to each feature's


def learn_classifier(regions: Regions, features: Floats, classes: Sequence[str], shares: Floats) -> Classifier:
    """From each scan's features (n, F), its class, and how much of each region is covered on it (n, R)."""
    names, labels = np.unique(classes, return_inverse=True)
    members = [np.flatnonzero(labels == label) for label in range(len(names))]
    kinds = [
        rows[part]
        for rows in members
        for part in _groups(features[rows], min(KINDS, len(rows) // (4 * SCANS_PER_NEIGHBOUR)))
    ]
    metrics = np.zeros((2, features.shape[1], METRIC_AXES), np.float32)
    for metric, width in zip(metrics, (len(regions.centres) * regions.layout.bins, features.shape[1]), strict=True):
        axes = _discriminants(features[:, :width], kinds)
        metric[:width, : axes.shape[1]] = axes
    places = np.hstack(list(features @ metrics))
    groups = [
        rows[part]
        for rows in members
        for part in _groups(places[rows], min(MOST_NEIGHBOURS, len(rows) // SCANS_PER_NEIGHBOUR))
    ]
    return Classifier(
        regions,
        tuple(names.tolist()),
        np.array([shares[rows].mean(axis=0) for rows in members], np.float32),
        np.array([features[rows].mean(axis=0) for rows in groups], np.float16),
        np.array([labels[rows[0]] for rows in groups], np.int32),
        metrics,
    )


def _groups(points: Floats, count: int) -> list[Ints]:
    """The rows in up to `count` groups of like points. The loosest is halved along its main axis, again and again."""
    groups: list[Ints] = [np.arange(len(points))]
    while len(groups) < count:
        spreads = [
            points[rows].var(axis=0).sum() * len(rows) if len(rows) >= 2 * SCANS_PER_NEIGHBOUR else 0 for rows in groups
        ]
        if not max(spreads):
            break
        rows = groups.pop(int(np.argmax(spreads)))
        offsets = points[rows] - points[rows].mean(axis=0)
        along = offsets @ np.linalg.svd(offsets, full_matrices=False)[2][0]
        cut = np.clip(np.count_nonzero(along < 0), SCANS_PER_NEIGHBOUR, len(rows) - SCANS_PER_NEIGHBOUR)
        groups += np.split(rows[np.argsort(along)], [cut])
    return groups


def _discriminants(features: Floats, kinds: Sequence[Ints]) -> Floats:
    """Fisher's axes (F, D), along which the kinds differ most for their own scatter."""
    means = np.array([features[rows].mean(axis=0) for rows in kinds])
    within = np.concatenate([features[rows] - mean for rows, mean in zip(kinds, means, strict=True)])
    scatter = within.T @ within / len(within)
    # With few scans the scatter is mostly unknown.
    scatter += (SHRINKAGE * max(1, len(scatter) / len(within)) * scatter.diagonal().mean() + 1e-9) * np.eye(
        len(scatter)
    )
    between = (means - features.mean(axis=0)) * np.sqrt([[len(rows)] for rows in kinds])
    count = min(METRIC_AXES, max(len(kinds) - 1, 1))
    return eigh(between.T @ between, scatter, subset_by_index=(len(scatter) - count, len(scatter) - 1))[1]
