"""What a cohort's faces have in common, and how each departs from it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from fastlm.batch.store import Results, StoredTemplate
from fastlm.cohort.aligning import Aligned, align_results
from fastlm.cohort.components import Components, principal_components
from fastlm.core.errors import ArgumentError
from fastlm.core.landmarks import Landmarks
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.geometry.transforms import move, scale_of
from fastlm.measuring.inputs import as_results, template_of
from fastlm_kernels.arrays import Bools, Floats

FEWEST_FOR_SPREAD = 5  # faces: a point that only one shows would seem not to vary at all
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
    left_out: dict[str, str]  #: scan id to reason
    dense: bool  #: whether the dense points were aligned, or the landmarks
    scaling: bool
    poses: Floats  #: (n, 4, 4): from each scan's own frame to the mean face's
    sizes: Floats  #: (n,): centroid size
    mean_face: Scan
    mean_landmarks: Landmarks
    distances: Floats  #: (n,): the root mean square distance of the aligned points from the mean's
    outliers: Bools
    components: Components
    gaps: Floats  #: (n, P): the signed gap across the skin between each face and its mirror image
    asymmetry: Floats  #: (n,): the root mean square of the gaps
    asymmetry_3d: Floats  #: (n,): the same, with displacement along the skin
    scale_sources: tuple[str, ...]  #: whether each scan's scale is "stated", "guessed" or "unknown"

    def gap_moments(self) -> tuple[Floats, Floats]:
        """(P,) twice: the mean of `gaps` over the faces that show a point, and their standard deviation."""
        known = np.isfinite(self.gaps)
        with np.errstate(invalid="ignore"):
            mean = self.gaps.sum(axis=0, where=known) / known.sum(axis=0)
            squares = np.square(self.gaps).sum(axis=0, where=known) / known.sum(axis=0)
        enough = known.sum(axis=0) >= min(FEWEST_FOR_SPREAD, known.sum(axis=0).max())
        return mean, np.where(enough, np.sqrt((squares - mean**2).clip(0)), np.nan)


def study(
    results: Mapping[str, Result] | Result,
    ids: Iterable[str] | None = None,
    *,
    dense: bool = True,
    scaling: bool = True,
    units: str | float | None = None,
    components: int = 20,
    progress: Callable[[int, int], None] | None = None,
) -> Cohort:
    """Align the faces of an open results file or a mapping from id, as `align_results` does, and describe them."""
    from fastlm.measuring.asymmetry import Mirror

    if not isinstance(components, int | np.integer) or components < 0:
        raise ArgumentError(f"components must be a whole number and cannot be negative, but is {components!r}")
    results = as_results(results)
    aligned = align_results(results, ids, dense=dense, scaling=scaling, units=units)
    template, names, count = _template(results, aligned), results[aligned.ids[0]].landmarks.names, len(aligned.ids)
    deviations = aligned.points  # in place, since it is by far the largest array
    deviations -= aligned.mean.astype(deviations.dtype)
    distances = np.sqrt(np.einsum("npa,npa->n", deviations, deviations) / len(aligned.mean)).astype(np.float64)

    mirror, scores = Mirror(template), np.full((2, count), np.nan)
    gaps = np.full((count, len(template.vertices)), np.nan, np.float32)
    face_sum, landmark_sum = np.zeros_like(template.vertices), np.zeros((len(names), 3))
    statuses = []
    for row, (scan_id, pose, mm_per_unit) in enumerate(zip(aligned.ids, aligned.poses, aligned.units, strict=True)):
        result = results[scan_id]
        statuses.append(result.status)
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
        statuses=tuple(statuses),
        left_out=aligned.left_out,
        dense=dense,
        scaling=scaling,
        poses=aligned.poses,
        sizes=aligned.sizes,
        mean_face=Scan(face_sum / count, template.triangles, name="mean face"),
        mean_landmarks=Landmarks(names, landmark_sum / count),
        distances=distances,
        outliers=_outliers(distances),
        components=principal_components(deviations, components),
        gaps=gaps,
        asymmetry=scores[0],
        asymmetry_3d=scores[1],
        scale_sources=aligned.scale_sources,
    )


def _template(results: Mapping[str, Result], aligned: Aligned) -> StoredTemplate:
    """The model's template or, where that is not at hand, the mean of these faces in the face frame."""
    if template := results.template if isinstance(results, Results) else template_of(results):
        return template
    faces = [results[scan_id] for scan_id in aligned.ids]
    mean = sum(move(face.pose, face.dense) for face in faces) / np.float64(len(faces))
    return StoredTemplate(faces[0].template_id, np.asarray(mean), faces[0].triangles)


def _outliers(distances: Floats) -> Bools:
    """The faces that lie unusually far from the mean. Distances are skewed, and their logarithms are nearly normal."""
    logs = np.log(np.maximum(distances, 1e-3))
    logs -= np.median(logs)
    spread = max(MAD_TO_SD * np.median(np.abs(logs)), LEAST_SPREAD)
    return (logs > OUTLIER_SCORE * spread) & (len(logs) >= FEWEST_FOR_OUTLIERS)
