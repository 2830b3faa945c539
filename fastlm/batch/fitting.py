"""Fitting one scan under the work that a person did on it."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from fastlm.batch.store.history import StoredFit
from fastlm.batch.store.records import Source, landmarks_from_text
from fastlm.batch.store.work import HIDDEN, HINTS, POINT, UNITS
from fastlm.core.errors import FastlmError, LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import Reason, failure_of
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.core.units import parse_units
from fastlm_kernels.arrays import Floats

if TYPE_CHECKING:
    from fastlm.model import Model

ASTRAY_MM = 8.0  # clicked points lie on the surface, so within an edge's length of a vertex
CHECKED_CORRECTIONS = 15  # enough for a median, and quick on a million vertices
SOME_VERTICES = 4000  # enough to show that most corrections lie on the scan
SAME_FACE_MM = 3.0  # in the median: two methods' landmarks on one scan lie closer than this, and two people's do not
OUTDATED = {
    kind: Reason(f"the surface has changed since {text}", code)
    for kind, code, text in [
        (POINT, "outdated_points", "it was corrected; check the corrections"),
        (HIDDEN, "outdated_hidden", "points were marked not visible; check them"),
        (UNITS, "outdated_scale", "its scale was stated; state it again if it still holds"),
        (HINTS, "outdated_hints", "its hints were given; give them again if they still hold"),
    ]
}
ANOTHER_FACE = Reason(
    "the face has changed or moved since it was corrected, so its corrections are not used", "another_face"
)


class Detects(Protocol):
    def detect(self, stated: float | None, hints: Landmarks | None, pinned: Landmarks | None) -> Result: ...


@dataclass(frozen=True)
class Setup:
    """What all the scans of a results file share."""

    model: "Model"
    method: str
    landmark_set: str
    version: str
    detector: Callable[[Scan], Detects] | None = None  # what takes detection's place, as tracking does


class Fitted(NamedTuple):
    result: Result  # without the triangles, which the file has once and which are half its size
    automatic: Landmarks | None = None  # if there are corrections: the landmarks without them
    fault: str = ""  # why the corrections are not used


class Fitter:
    """A scan that may be fitted many times. It keeps the last fit that had no corrections."""

    def __init__(self, setup: Setup, scan: Scan) -> None:
        self.setup, self.scan = setup, scan
        self._automatic: dict[tuple[str, str], Result] = {}

    def fit(self, source: Source, last_fits: Mapping[str, StoredFit]) -> Fitted:
        """Fit with the source's options. `last_fits` has the last fit that passed through each correction."""
        pinned = landmarks_from_text(source.pinned)
        outdated = json.loads(source.outdated or "[]")
        doubts = {kind: OUTDATED[kind] for kind, _ in outdated}

        def finished(result: Result) -> Result:
            reasons = (*result.reasons, *doubts.values())
            return with_hidden(replace(result, triangles=result.triangles[:0], reasons=reasons), source)

        try:
            automatic = self.automatic(source)
        except FastlmError:
            if not pinned:
                raise
            automatic = None
        if automatic:
            old = [name for kind, name in outdated if kind == POINT]
            if unused := [name for name in old if not _is_same_face(last_fits.get(name), automatic)]:
                kept = [name for name in pinned if name not in unused]
                pinned, doubts[POINT] = Landmarks(kept, [pinned[name] for name in kept]), ANOTHER_FACE
            if not pinned:
                return Fitted(finished(automatic))
        try:
            result = self._detect(source, pinned)
            check_near(pinned, self.scan.vertices, (automatic or result).mm_per_unit, self.scan.name)
        except FastlmError as error:
            if automatic is None:
                raise
            doubts[POINT] = Reason(f"its corrections are not used: {error}", "unused_corrections")
            return Fitted(finished(automatic), fault=failure_of(error))
        unplaced = Landmarks(result.landmarks.names, np.full_like(result.landmarks.points, np.nan))
        return Fitted(finished(result), automatic.landmarks if automatic else unplaced)

    def automatic(self, source: Source) -> Result:
        """The fit with the source's scale and hints alone."""
        key = source.units, source.hints
        result = self._automatic.get(key) or self._detect(source, None)
        self._automatic = {key: result}
        return result

    def _detect(self, source: Source, pinned: Landmarks | None) -> Result:
        return self._detector.detect(
            parse_units(source.units or None), landmarks_from_text(source.hints) or None, pinned
        )

    @cached_property
    def _detector(self) -> Detects:
        if self.setup.detector:
            return self.setup.detector(self.scan)
        from fastlm.detection.pipeline import Detector  # here, so that a process that only stores loads no Numba

        return Detector(self.scan, self.setup.model, self.setup.method, self.setup.landmark_set)


def with_hidden(result: Result, source: Source) -> Result:
    """The result, in which no landmark that a person marked not visible is seen, or is a reason for review."""
    if not (hidden := [name for name in json.loads(source.hidden or "[]") if name in result.visibility]):
        return result
    visibility = {**result.visibility, **{name: "covered" for name in hidden if result.visibility[name] == "seen"}}
    return replace(result, visibility=visibility, reasons=unanswered(result.reasons, [*hidden, *result.manual]))


def unanswered(reasons: Iterable[Reason], settled: Iterable[str]) -> tuple[Reason, ...]:
    """Less the reasons that name landmarks, if a person has settled them all."""
    settled = set(settled)
    return tuple(reason for reason in reasons if not (reason.landmarks and settled.issuperset(reason.landmarks)))


def check_near(pinned: Landmarks, vertices: Floats, mm_per_unit: float, name: str) -> None:
    """Refuse the landmarks of another scan, frame or unit. One or two points may be hidden ones, and rightly astray."""
    if len(pinned) < 3:
        return
    points = pinned.points[:: -(-len(pinned) // CHECKED_CORRECTIONS)]
    for tried in (vertices[:: len(vertices) // SOME_VERTICES + 1], vertices):
        squares = [np.fmin.reduce(np.square(tried - point).sum(axis=1)) for point in points]
        if (distance := np.sqrt(np.median(squares)) * mm_per_unit) <= ASTRAY_MM:
            return
    raise LandmarkError(
        f"{name}: the corrected landmarks lie about {distance:,.0f} mm from the scan; "
        "are they those of another scan, frame or unit?"
    )


def _is_same_face(fit: StoredFit | None, result: Result) -> bool:
    return fit is not None and fit.distance(result.landmarks) < SAME_FACE_MM
