"""Other starts for a mouth that is open further than the regressors see. Lengths are mm in the working frame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fastlm.detection.constraints import Constraints
from fastlm.geometry.transforms import IDENTITY
from fastlm_kernels.arrays import Bools, Floats

BELOW_NOSE, BELOW_MOUTH, HALF_CHIN = -13.0, -41.9, 40.0  # on the mean face
EDGES, HALF_LIPS = -35.0, 16.0  # where its lips meet
HIGHEST_LIP = 16.0  # twice the mean face's
DROPS = (25.0, 42.0)
DROP = np.array([0, -1, -0.45])  # the jaw turns about the ears, so it goes back as it falls
SURE = 1.0  # a sureness that a lower lip has when it is found, and not when a membrane is taken for it
PLAUSIBLE, HOPELESS = -2.0, -8.0  # beside a plausible jaw, a start where the coarse regressors see none is given up
SAME = 3.0  # mm
LEAST, MARGIN = -0.5, 0.15  # what another start must reach, and gain: on a hidden jaw it would win by chance


def sureness(found: Constraints, mean: Floats) -> float:
    """The mean log determinant of the precision on the lower lip and the chin. `mean` has the mean face's targets."""
    return _log_precision(found, _jaw(mean))


def is_stretched(points: Floats, mean: Floats) -> bool:
    """Whether the lower lip is too high to be one, as when its edge was left at the top of a membrane."""
    midline = np.abs(mean[:, 0]) < 1
    edge, below = points[midline & _edges(mean), 1], points[midline & _jaw(mean), 1]
    return bool(len(edge) and len(below) and edge.min() - below.max() > HIGHEST_LIP)


def surest(first: Constraints, others: Sequence[Constraints], mean: Floats) -> int:
    """Which to believe: 0 for the first, or one of the others, counted from 1.

    The lips' edges count as much as the jaw, since a start can find the chin and leave them on a membrane.
    """
    scores = [(sureness(one, mean) + _log_precision(one, _edges(mean))) / 2 for one in (first, *others)]
    worthy = [
        row for row, one in enumerate(others, 1) if sureness(one, mean) > LEAST and scores[row] > scores[0] + MARGIN
    ]
    return max(worthy, key=scores.__getitem__, default=0)


def _log_precision(found: Constraints, chosen: Bools) -> float:
    return float(np.linalg.slogdet(found.precision[chosen])[1].mean()) if chosen.any() else SURE


def dropped_jaws(found: Constraints, mean: Floats) -> Iterator[Constraints]:
    """The upper face as it was found, with the jaw dropped, and all between them left to the shape model."""
    jaw, upper = _jaw(mean), mean[:, 1] > BELOW_NOSE
    precision = np.where(jaw | upper, 1, 1e-3)[:, None, None] * IDENTITY
    for drop in DROPS:
        yield replace(found, points=np.where(jaw[:, None], mean + drop * DROP, found.points), precision=precision)


def differs(points: Floats, others: Floats, mean: Floats) -> bool:
    """Whether two sets of targets have their jaws too far apart for the fine regressors to bring together."""
    return bool(np.linalg.norm((points - others)[_jaw(mean)], axis=1).max(initial=0) > SAME)


def _jaw(mean: Floats) -> Bools:
    return (mean[:, 1] < BELOW_MOUTH) & (np.abs(mean[:, 0]) < HALF_CHIN)


def _edges(mean: Floats) -> Bools:
    return (np.abs(mean[:, 1] - EDGES) < 3) & (np.abs(mean[:, 0]) < HALF_LIPS)
