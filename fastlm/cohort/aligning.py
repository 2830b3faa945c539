"""The faces of many results, superimposed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from fastlm.batch.choosing import choose_scans
from fastlm.core.errors import ResultsError
from fastlm.core.result import Result
from fastlm.core.units import parse_units
from fastlm.geometry.procrustes import superimpose
from fastlm.geometry.transforms import move, scale_of
from fastlm.measuring.inputs import as_results, checked_ids, name_of, template_of
from fastlm.measuring.scale import settled_scale
from fastlm_kernels.arrays import Floats


@dataclass(frozen=True, eq=False)
class Aligned:
    """Faces in one frame: the face frame's axes, in mm, about the centroid of their mean."""

    ids: tuple[str, ...]
    points: Floats  #: (n, P, 3): float64 landmarks or float32 dense points, inferred ones included
    mean: Floats  #: (P, 3)
    poses: Floats  #: (n, 4, 4): from each scan's own frame and units
    sizes: Floats  #: (n,): centroid size in mm before alignment; NaN where the scale is in doubt
    units: Floats  #: (n,): mm per unit of each scan; NaN where the scale is in doubt
    left_out: dict[str, str]  #: scan id to reason
    scale_sources: tuple[str, ...]  #: whether each scan's scale is "stated", "guessed" or "unknown"


def align_results(
    results: Mapping[str, Result] | Result,
    ids: Iterable[str] | None = None,
    *,
    dense: bool = False,
    scaling: bool = True,
    units: str | float | None = None,
) -> Aligned:
    """Generalised Procrustes alignment of the landmarks, or of the dense points, of all scans or of these.

    Excluded scans are left out, and without `scaling` so is one whose scale is in doubt. `units` serves scans that were
    detected with none.
    """
    results = as_results(results)
    stated, wanted = parse_units(units), wanted_ids(results, ids)
    first, template = results[wanted[0]], template_of(results) if stated else None
    count = len(first.dense if dense else first.landmarks)
    if count < 3:
        raise ResultsError(f"{name_of(results)}: alignment needs three points on each face, and it has {count}")
    points = np.empty((len(wanted), count, 3), np.float32 if dense else np.float64)
    kept: list[str] = []
    poses, scales, sources, left_out = [], [], [], {}
    for scan_id in wanted:
        result = results[scan_id]
        scale = settled_scale(result, stated, template)
        pose = np.diag([scale.mm_per_unit / scale_of(result.pose)] * 3 + [1]) @ result.pose
        points[len(kept)] = move(pose, result.dense if dense else result.landmarks.points)
        if scale.doubt and not scaling:
            left_out[scan_id] = scale.doubt
        elif not np.isfinite(points[len(kept)]).all():
            left_out[scan_id] = "a point is missing"
        else:
            kept.append(scan_id)
            poses.append(pose)
            sources.append(scale.source)
            scales.append(np.nan if scale.doubt else scale.mm_per_unit)
    if not kept:
        cause = "".join(f" ({scan_id}: {why})" for scan_id, why in list(left_out.items())[:1])
        raise ResultsError(f"{name_of(results)}: there is no face to align{cause}")
    points = points[: len(kept)]
    alignment = superimpose(points, scaling=scaling, reference=points.mean(axis=0, dtype=np.float64))
    for shape, pose in zip(points, alignment.poses, strict=True):
        shape[:] = move(pose, shape)
    sizes = np.where(np.isnan(scales), np.nan, alignment.sizes)
    return Aligned(
        tuple(kept), points, alignment.mean, alignment.poses @ poses, sizes, np.array(scales), left_out, tuple(sources)
    )


def wanted_ids(results: Mapping[str, Result], ids: Iterable[str] | None) -> list[str]:
    wanted = checked_ids(results, ids)
    if not wanted:
        raise ResultsError(f"{name_of(results)}: there is no face to align")
    return [*choose_scans(results, wanted)]
