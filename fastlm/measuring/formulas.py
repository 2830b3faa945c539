"""A measure's value on many faces at once, and how the landmarks' uncertainty carries over to it."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from fastlm.measuring.definitions import Measure
from fastlm.measuring.planes import Points, coronal, dot, midsagittal, plane_of, unit
from fastlm_kernels.arrays import Floats

Detours = Mapping[tuple[str, str], Floats]  # pair of landmarks to (n,): distance along the surface over straight

NUDGE = 1e-4  # mm: the step of the numerical derivative
# A landmark errs along the skin, so in two dimensions, where 9 points in 10 lie within 2.146 standard deviations.
# On a line, they lie within 1.645.
LINE_PER_RADIUS = 1.645 / 2.146
# Regions have no formula in the landmarks, so theirs goes with the median of the face's radii, in mm. These factors
# hold 9 errors in 10 on simulated scans.
AREA_PER_RADIUS = 0.032  # of the area
ASYMMETRY_PER_RADIUS = 0.12  # mm: the skin is placed much more surely across itself than along


def regional_uncertainty(measure: Measure, values: Floats, radii: Floats) -> Floats:
    return radii * (AREA_PER_RADIUS * values if measure.kind == "area" else ASYMMETRY_PER_RADIUS)


def evaluate(
    measure: Measure, points: Points, radii: Mapping[str, Floats], detours: Detours, spelling: Mapping[str, str]
) -> tuple[Floats, Floats]:
    """(values, the half-widths that hold the true values 9 times in 10), each (n,), if landmarks err independently.

    Points are (n, 3), in mm. `spelling` leads from the standard names, which planes use, to theirs.
    """
    own = {name: spelling.get(name, name) for name in measure.used}
    used = list(dict.fromkeys(own.values()))
    # The faces as they are, then with each coordinate nudged in turn.
    nudges = NUDGE * np.eye(3 * len(used) + 1, 3 * len(used), -1).T.reshape(len(used), 3, -1, 1)
    # The faces come last in memory, which NumPy works through several times as fast.
    nudged = {
        name: np.add(points[one].T[:, None], nudges[used.index(one)], order="C").transpose(1, 2, 0)
        for name, one in own.items()
    }
    with np.errstate(divide="ignore", invalid="ignore"):
        values = value_of(measure, nudged, detours)
        slopes = ((values[1:] - values[0]) / NUDGE).reshape(len(used), 3, -1)
    variance = ((slopes**2).sum(axis=1) * np.array([radii[name] for name in used]) ** 2).sum(axis=0)
    return values[0], LINE_PER_RADIUS * np.sqrt(variance)


def value_of(measure: Measure, points: Points, detours: Detours) -> Floats:
    """From points (..., 3) under every name in `measure.used`."""
    kind, ends = measure.kind, [points[name] for name in measure.landmarks]
    if kind == "index":
        above, below = (value_of(part, points, detours) for part in measure.parts)
        return 100 * above / below
    if kind == "tilt":
        left, line = midsagittal(points).normal, ends[1] - ends[0]
        up = np.cross(coronal(points).normal, left)
        return np.degrees(np.arctan(dot(line, up) / np.abs(dot(line, left))))
    plane = plane_of(measure.plane, points) if measure.plane else None
    if plane and kind in ("to_plane", "signed"):
        return plane.height(ends[-1]) - (plane.height(ends[0]) if kind == "signed" else 0)
    if plane:
        ends = [plane.flatten(end - plane.point) for end in ends]
    if kind == "to_line":
        across = np.cross(ends[0] - ends[1], unit(ends[2] - ends[1]))
        return dot(across, plane.normal) if plane else _length(across)
    if kind == "angle":
        a, b, c, d = ends if len(ends) == 4 else (ends[1], ends[0], ends[1], ends[2])
        first, second = unit(b - a), unit(d - c)
        return np.degrees(2 * np.arctan2(_length(first - second), _length(first + second)))
    chords = [_length(start - end) for start, end in pairwise(ends)]
    if kind == "surface":
        chords = [chord * detours[leg] for chord, leg in zip(chords, measure.legs, strict=True)]
    return sum(chords[1:], chords[0])


def _length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))
