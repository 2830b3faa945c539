"""From errors on held-out scans to the radius that holds the true point 9 times in 10."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from fastlm.model import BarycentricPoints, Model
from fastlm.model.parts import Validation
from fastlm_kernels.arrays import Bools, Floats

COVERAGE = 0.9
POOLED_WORTH = 4  # scans that the mean over all landmarks counts for, beside one landmark's own errors
FEWEST_ERRORS = 10  # fewer have no ninth decile
UNSEEN_FACTOR = 2.0  # the least by which an inferred point is less sure; few scans have enough of them to tell


def with_radii(
    model: Model, landmarks: BarycentricPoints, errors: Mapping[str, Floats], seen: Bools, known: Mapping[str, Floats]
) -> Model:
    """The model, calibrated for each method on its errors (scans, L) in the working frame, NaN where there is none.

    `known` has the radii that a method already gave those landmarks.
    """
    old = model.validation
    fields = dict(zip(old.methods, old.radii, strict=True)) if old else {}
    nearness = 1 / (0.25 + cdist(model.template.vertices, landmarks.on(model.template.vertices), "sqeuclidean")) ** 2
    for method, missed in errors.items():
        fields.pop(method, None)
        if np.isfinite(missed[seen]).sum() >= FEWEST_ERRORS:
            fields[method] = (
                added_radii(missed, seen, known.get(method, 0 * missed)) @ nearness.T / nearness.sum(axis=1)
            )
    return replace(
        model, validation=Validation((*fields,), np.array([*fields.values()], np.float32)) if fields else None
    )


def added_radii(errors: Floats, seen: Bools, known: Floats) -> Floats:
    """(2, L): what a seen and an unseen landmark's radius lack, in quadrature."""
    counted = seen & np.isfinite(errors)
    squares, counts = np.where(counted, errors, 0) ** 2, counted.sum(axis=0) + POOLED_WORTH
    sums = squares.sum(axis=0) + POOLED_WORTH * squares[counted].mean() + 1e-12
    # Each error against the other scans' alone, or a small study would flatter itself.
    scores = np.sqrt(np.maximum(errors**2 - known**2, 0) / ((sums - squares) / (counts - counted)))
    factor, unseen = np.quantile(scores[counted], COVERAGE, method="higher"), scores[~seen & np.isfinite(errors)]
    other = np.quantile(unseen, COVERAGE, method="higher") if len(unseen) >= FEWEST_ERRORS else 0
    return np.outer([factor, max(other, UNSEEN_FACTOR * factor)], np.sqrt(sums / counts))
