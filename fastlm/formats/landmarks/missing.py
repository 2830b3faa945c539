"""Numbers that stand for a missing point."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import ScanError
from fastlm.core.landmarks import Landmarks
from fastlm.formats.names import match_names
from fastlm.formats.scans.objects import as_scan
from fastlm_kernels.arrays import Floats

# 99 to nine nines, also with nines after the point. Signs do not count, since LPS and RAS differ by two.
NINES = np.array([float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(5)])
ALONE = 9999.0  # from here a code is one in a single coordinate. Below, a face may really be there: 999 mm away.
NEGATIVE_CODES = (-1.0, -9.0)  # in all three coordinates
HUGE = 1e20  # fill values, such as the largest float, start here
NEIGHBOURS = 24  # vertices: two rings round one. A point on the skin is nearer to that one than they are.


def blanked(points: ArrayLike) -> Floats:
    """Points (L, 3) as a file gives them, before any scaling, with NaN for each code.

    One point at 0 0 0 stays, since a frame may be centred on a landmark. Several cannot all be there.
    """
    points = np.array(points, np.float64)
    if points.shape[1:] != (3,):
        return points  # Landmarks says what is wrong
    sizes, zeros = np.abs(points), ~points.any(axis=1)
    # Near enough, for a code that has been through single precision.
    nearest = NINES[np.searchsorted(NINES, sizes * (1 - 1e-7)).clip(max=len(NINES) - 1)]
    nines = np.abs(sizes - nearest) <= 1e-7 * nearest
    coded = nines.all(axis=1) | ((sizes == nearest) & (sizes >= ALONE) | (sizes >= HUGE)).any(axis=1)
    for code in NEGATIVE_CODES:
        coded |= (points == code).all(axis=1)
    points[coded | (zeros & (zeros.sum() > 1))] = np.nan
    return points


def without_codes(landmarks: Landmarks) -> Landmarks:
    return Landmarks(landmarks.names, blanked(landmarks.points))


def without_false_origin(landmarks: Landmarks, scan: Any, known: Collection[str] = ()) -> Landmarks:
    """Landmarks in which a point at exactly 0 0 0 is missing, unless the scan has skin there or cannot be read.

    With `known`, a point by another name stays, so that the slip in its name is still reported.
    """
    zeros = np.count_nonzero(landmarks.points, axis=1) == 0
    if zeros.any() and known:
        zeros &= [name in known for name in match_names(landmarks.names, known)]
    if zeros.any() and scan is not None:
        with suppress(ScanError):
            vertices = as_scan(scan).vertices
            vertices = vertices[np.isfinite(vertices).all(axis=1)]
            nearest = vertices[np.linalg.norm(vertices, axis=1).argmin()]
            gaps = np.unique(np.linalg.norm(vertices - nearest, axis=1))
            if np.linalg.norm(nearest) > gaps[:NEIGHBOURS][-1]:
                return Landmarks(landmarks.names, np.where(zeros[:, None], np.nan, landmarks.points))
    return landmarks
