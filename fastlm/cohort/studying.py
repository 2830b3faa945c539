"""What a cohort's faces have in common, and how each departs from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from fastlm.cohort.aligning import align_results
from fastlm.cohort.components import Components, principal_components
from fastlm.errors import ArgumentError
from fastlm.landmarks import Landmarks
from fastlm.scan import Scan
from fastlm.store import Results
from fastlm.surface.pose import move, scale_of
from fastlm_kernels.arrays import Bools, Floats

OUTLIER_SCORE = 3.5  # robust standard deviations: one normal face in 4,000 lies further out
MAD_TO_SD = 1.4826
# The spread of the logarithm of the distance that is assumed at least. A few faces can show far less by chance.
LEAST_SPREAD = 0.15
FEWEST_FOR_OUTLIERS = 5


@dataclass(frozen=True, eq=False)
class Cohort:
    """Each array has a row for each of `ids`. Lengths are in mm, and a face's own are NaN if its scale is in doubt."""

    ids: tuple[str, ...]
    statuses: tuple[str, ...]
    left_out: dict[str, str]  # scan id to reason
    dense: bool  # whether the dense points were aligned, or the landmarks
    scaling: bool
    poses: Floats  # (n, 4, 4): from each scan's own frame to the mean face's
    sizes: Floats  # (n,): centroid size
    mean_face: Scan
    mean_landmarks: Landmarks
    distances: Floats  # (n,): the root mean square distance of the aligned points from the mean's
    outliers: Bools
    components: Components
    gaps: Floats  # (n, P): see `Asymmetry`
    asymmetry: Floats  # (n,)
    asymmetry_3d: Floats  # (n,)


def study(
    results: Results,
    ids: Iterable[str] | None = None,
    *,
    dense: bool = True,
    scaling: bool = True,
    units: str | float | None = None,
    components: int = 20,
    progress: Callable[[int, int], None] | None = None,
) -> Cohort:
    """Align all the faces of an open results file, or these, as `align_results` does, and describe them."""
    from fastlm.cohort.asymmetry import Mirror

    if components < 0:
        raise ArgumentError(f"components cannot be negative, but is {components}")
    aligned = align_results(results, ids, dense=dense, scaling=scaling, units=units)
    template, count = results.template, len(aligned.ids)
    deviations = aligned.points  # in place, since it is by far the largest array
    deviations -= aligned.mean.astype(deviations.dtype)
    distances = np.sqrt(np.einsum("npa,npa->n", deviations, deviations) / len(aligned.mean)).astype(np.float64)

    mirror, scores = Mirror(template), np.full((2, count), np.nan)
    gaps = np.full((count, len(template.vertices)), np.nan, np.float32)
    face_sum, landmark_sum = np.zeros_like(template.vertices), np.zeros((len(results.landmark_names), 3))
    for row, (scan_id, pose, mm_per_unit) in enumerate(zip(aligned.ids, aligned.poses, aligned.units, strict=True)):
        result = results[scan_id]
        face = move(pose, result.dense)
        face_sum += face
        landmark_sum += move(pose, result.landmarks.points)
        if np.isfinite(mm_per_unit):
            found = mirror.asymmetry(face * (mm_per_unit / scale_of(pose)), result.observed)
            gaps[row], scores[:, row] = found.gaps, (found.score, found.score_3d)
        if progress:
            progress(row + 1, count)
    return Cohort(
        ids=aligned.ids,
        statuses=tuple(map(results.status, aligned.ids)),
        left_out=aligned.left_out,
        dense=dense,
        scaling=scaling,
        poses=aligned.poses,
        sizes=aligned.sizes,
        mean_face=Scan(face_sum / count, template.triangles, name="mean face"),
        mean_landmarks=Landmarks(results.landmark_names, landmark_sum / count),
        distances=distances,
        outliers=_outliers(distances),
        components=principal_components(deviations, components),
        gaps=gaps,
        asymmetry=scores[0],
        asymmetry_3d=scores[1],
    )


def _outliers(distances: Floats) -> Bools:
    """The faces that lie unusually far from the mean. Distances are skewed, and their logarithms are nearly normal."""
    logs = np.log(np.maximum(distances, 1e-3))
    logs -= np.median(logs)
    spread = max(MAD_TO_SD * np.median(np.abs(logs)), LEAST_SPREAD)
    return (logs > OUTLIER_SCORE * spread) & (len(logs) >= FEWEST_FOR_OUTLIERS)
