"""A measure's value on many faces at once, and how the landmarks' uncertainty carries over to it."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from fastlm.measuring.definitions import Measure
from fastlm_kernels.arrays import Floats

Points = Mapping[str, Floats]  # landmark to (..., n, 3), in mm
Detours = Mapping[tuple[str, str], Floats]  # pair of landmarks to (n,): distance along the surface over straight

NUDGE = 1e-4  # mm: the step of the numerical derivative
# A landmark errs along the skin, so in two dimensions, where 9 points in 10 lie within 2.146 standard deviations.
# On a line, they lie within 1.645.
LINE_PER_RADIUS = 1.645 / 2.146


def evaluate(measure: Measure, points: Points, radii: Mapping[str, Floats], detours: Detours) -> tuple[Floats, Floats]:
    """(values, the half-widths that hold the true values 9 times in 10), each (n,), if landmarks err independently."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = _value(measure, points, detours)
        variance = np.zeros(len(values))
        for name in dict.fromkeys(measure.landmarks):
            nudged = {**points, name: points[name] + NUDGE * np.eye(3)[:, None]}
            slopes = (_value(measure, nudged, detours) - values) / NUDGE
            variance += (slopes**2).sum(axis=0) * radii[name] ** 2
    return values, LINE_PER_RADIUS * np.sqrt(variance)


def _value(measure: Measure, points: Points, detours: Detours) -> Floats:
    names = measure.landmarks
    if measure.kind == "index":
        above, below = (_value(part, points, detours) for part in measure.parts)
        return 100 * above / below
    if measure.kind == "angle":
        a, b, c, d = names if len(names) == 4 else (names[1], names[0], names[1], names[2])
        first, second = (line / _length(line)[..., None] for line in (points[b] - points[a], points[d] - points[c]))
        return np.degrees(2 * np.arctan2(_length(first - second), _length(first + second)))
    chords = [_length(points[start] - points[end]) for start, end in pairwise(names)]
    if measure.kind == "surface":
        chords = [chord * detours[leg] for chord, leg in zip(chords, measure.legs, strict=True)]
    return sum(chords[1:], chords[0])


def _length(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
