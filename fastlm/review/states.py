"""What the page is told of one scan. `page/types.d.ts` has the other end."""

import math
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

import numpy as np

from fastlm.batch.views import ScanView
from fastlm.core.result import Result
from fastlm.geometry.transforms import face_pose
from fastlm.picture.markers import marker_kinds
from fastlm_kernels.arrays import Floats

NEEDS_HINTS = ("no_face", "doubtful_face", "several_faces")  # the reasons that three clicks may answer


def state_of(view: ScanView, template: Floats) -> dict[str, Any]:
    """`template` is the mean face's vertices."""
    return {
        "id": view.id,
        "version": view.version,
        "content": view.source.sha256,
        "status": view.status,
        "reasons": [reason.removeprefix(f"{view.source.path}: ") for reason in view.reasons],
        "lost": any(reason.code in NEEDS_HINTS for reason in view.reasons),
        "flagged": [name for reason in view.reasons for name in reason.landmarks],
        "notes": view.result.notes if view.result else (),
        "decision": view.decision and asdict(view.decision),
        "hinted": bool(view.hints),
        "units": view.units,
        **(fit_of(view.result, view.hidden, template) if view.result else {}),
    }


def fit_of(result: Result, hidden: Collection[str], template: Floats) -> dict[str, Any]:
    kinds = zip(result.landmarks, marker_kinds(result), strict=True)
    return {
        "points": [None if math.isnan(point[0]) else point for point in result.landmarks.points.tolist()],
        "kinds": ["hidden" if name in hidden and kind != "manual" else kind for name, kind in kinds],
        "radii": [radius if math.isfinite(radius) else None for radius in result.uncertainty.values()],
        "dense": result.dense,
        "observed": result.observed.astype(np.uint8),
        "mmPerUnit": result.mm_per_unit,
        "scaleSource": result.scale_source,
        # Not `result.pose`: at the mean face's size, an infant's fills the picture too, whatever the stated unit.
        "pose": face_pose(result.dense, template)[:3].ravel().tolist(),
    }
