"""Correcting a stored result whose model is not at hand, by warping it through the points that were moved."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fastlm.batch.fitting import check_near, unanswered
from fastlm.core.errors import LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.core.result import Result
from fastlm.detection.quality.uncertainty import MANUAL_RADIUS
from fastlm_kernels.arrays import Floats

REACH_MM = 25.0  # how far a correction is felt: about the size of an eye or the nose's base
OFF_THE_HEAD_MM = 100.0  # from the nearest dense point: further than the ears, the hair or the neck
WARPED = "it was warped through the corrections, not refitted, because its model was not at hand"


def warped(
    result: Result,
    automatic: Landmarks,
    pinned: Landmarks,
    scan_id: str,
    hidden: Iterable[str] = (),
    tracked: bool = False,
) -> Result:
    """The result with exactly these corrections. With none, its landmarks return to `automatic`.

    `hidden` are the landmarks that a person had marked not visible. They come back unmarked. A `tracked` frame is
    always corrected so, and needs no note of it.
    """
    mm_per_unit = float(np.linalg.norm(result.pose[0, :3]))
    for name, point in pinned.items():
        if _distances(result.dense, point[None]).min() * mm_per_unit > OFF_THE_HEAD_MM:
            raise LandmarkError(f"{scan_id}: the corrected {name} lies off the head; check its frame and unit")
    check_near(pinned, np.vstack([result.dense, result.landmarks.points]), mm_per_unit, scan_id)

    names, reach = result.landmarks.names, REACH_MM / mm_per_unit
    targets = pinned or automatic
    rows = [names.index(name) for name in targets]
    centres = result.landmarks.points[rows]
    # Askey's kernel is positive definite in space, and has a tip, so that close points with unlike moves do not ring.
    weights = np.linalg.lstsq(_kernel(centres, centres, reach), targets.points - centres, rcond=1e-6)[0]
    points = result.landmarks.points + _kernel(result.landmarks.points, centres, reach) @ weights
    points[rows] = targets.points

    uncertainty, visibility = dict(result.uncertainty), dict(result.visibility)
    for name in {*result.manual, *hidden}.intersection(names) - set(pinned):  # what the model said of it was not kept
        nearest = _distances(result.dense, automatic[name][None]).argmin()
        visibility[name] = "seen" if result.observed[nearest] else "outside"
        if name in result.manual:
            uncertainty[name] = np.nan
    return replace(
        result,
        landmarks=Landmarks(names, points),
        dense=result.dense + _kernel(result.dense, centres, reach) @ weights,
        uncertainty=uncertainty | dict.fromkeys(pinned, MANUAL_RADIUS),
        visibility=visibility | dict.fromkeys(pinned, "seen"),
        reasons=unanswered(result.reasons, pinned),
        notes=result.notes if tracked else (*dict.fromkeys((*result.notes, WARPED)),),
        manual=pinned.names,
    )


def _distances(points: Floats, centres: Floats) -> Floats:
    return np.linalg.norm(points[:, None] - centres, axis=2)


def _kernel(points: Floats, centres: Floats, reach: float) -> Floats:
    return np.maximum(1 - _distances(points, centres) / reach, 0) ** 2
