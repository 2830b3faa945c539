"""The work on one scan, as a worker does it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlm.batch.fingerprint import hash_scan, hash_textures, same_textures, stamp
from fastlm.batch.store.history import StoredFit
from fastlm.batch.store.records import Source, landmarks_from_text, landmarks_to_text
from fastlm.batch.store.signature import surface_signature
from fastlm.batch.store.work import DECISION, HIDDEN, HINTS, NO_WORK, POINT, UNITS, Work, placed
from fastlm.core.errors import FastlmError, LandmarkError, raise_if_interrupted
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import Reason, failure_of
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.formats import as_scan
from fastlm.parallel.threads import single_threaded
from fastlm_kernels.arrays import Floats

if TYPE_CHECKING:
    from fastlm.model import Model

ASTRAY_MM = 8.0  # clicked points lie on the surface, so within an edge's length of a vertex
CHECKED_CORRECTIONS = 15  # enough for a median, and quick on a million vertices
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
CRASHED = "it crashed the process that worked on it"


@dataclass(frozen=True)
class Setup:
    """What all the jobs of a run share."""

    model: "Model"
    method: str
    landmark_set: str
    version: str


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    scan: Path | Scan
    work: Work = NO_WORK  # with what the run states, and without the points that the landmark set lacks
    stored: Source | None = None  # what the id's result or failure was made from
    again: bool = False  # whether to detect even if nothing has changed
    last_fits: Mapping[str, StoredFit] = field(default_factory=dict)  # the last that passed through each correction
    read_only: bool = False  # whether only the scan's hash and surface are wanted

    def source(self, sha256: str) -> Source:
        """The options that hold for the scan, if it has this hash."""
        kept = self.stored if self.stored and self.stored.sha256 == sha256 else Source()
        path = str(self.scan) if isinstance(self.scan, Path) else ""
        return applying(self.work, replace(kept, path=path, sha256=sha256))

    def is_current(self) -> bool:
        """Whether what is stored still holds, provided that the scan has not changed."""
        return not self.again and self.stored is not None and applying(self.work, self.stored) == self.stored


def applying(work: Work, source: Source) -> Source:
    """The source, with the options that this work gives its scan."""
    acts = work.without(DECISION).in_force(source)  # a decision changes no fit
    hidden = sorted(name for kind, name in acts if kind == HIDDEN)
    values = {kind: acts[kind, ""].value if (kind, "") in acts else "" for kind in (UNITS, HINTS)}
    outdated = sorted(key for key, act in acts.items() if source.surface and not act.holds_on(source))
    return replace(
        source,
        units=values[UNITS],
        hints=values[HINTS],
        pinned=landmarks_to_text(placed(acts.values())) if acts else "",
        hidden=json.dumps(hidden) if hidden else "",
        outdated=json.dumps(outdated) if outdated else "",
    )


@dataclass(frozen=True)
class Outcome:
    """A result, a fault, or neither, if what is stored still holds. Both, if only the corrections are at fault."""

    source: Source
    result: Result | None = None
    automatic: Landmarks | None = None
    fault: str = ""


def run_job(setup: Setup, job: Job) -> Outcome:
    source = _fingerprint(job)
    try:
        if job.read_only:
            return Outcome(source if source.surface else replace(source, surface=surface_signature(as_scan(job.scan))))
        if still := _unchanged(job, source):
            return Outcome(still)
        source = replace(source, textures="", fastlm_version=setup.version)
        scan = as_scan(job.scan)
        with single_threaded():
            source = applying(job.work, replace(source, surface=surface_signature(scan)))
        outcome = _detect(setup, job, scan, source)
    except Exception as error:  # one scan's surprise must not cost the thousands after it
        raise_if_interrupted(error)
        if isinstance(error, FastlmError):
            return Outcome(source, fault=failure_of(error))
        return Outcome(source, fault=Reason(f"{_name(job)}: unexpected {type(error).__name__}: {error}", "unexpected"))
    return replace(outcome, source=_with_textures(source, job, scan))


def crashed(setup: Setup, job: Job, cause: str) -> Outcome:
    """The outcome of a job that ended its process."""
    source = replace(_fingerprint(job), textures="", fastlm_version=setup.version)
    return Outcome(source, fault=Reason(f"{_name(job)}: {CRASHED} ({cause})", "crashed"))


def _fingerprint(job: Job) -> Source:
    # The stamp first: a file that changes while we read it is then looked at again by the next run.
    mark = stamp(job.scan) if isinstance(job.scan, Path) else ""
    source = job.source(hash_scan(job.scan))
    return replace(source, stamp=mark if source.sha256 else "")


def _unchanged(job: Job, source: Source) -> Source | None:
    """The source with today's path and stamp, if only those differ from what is stored."""
    stored = job.stored
    if job.again or stored is None or not source.sha256 or not isinstance(job.scan, Path):
        return None
    if replace(source, path=stored.path, stamp=stored.stamp) != stored or not same_textures(job.scan, stored.textures):
        return None
    if stored.stamp:
        return replace(source, stamp=stamp(job.scan, stored.textures))
    return replace(source, stamp="") if as_scan(job.scan).notes else None


def _with_textures(source: Source, job: Job, scan: Scan) -> Source:
    if not isinstance(job.scan, Path):
        return source
    textures = hash_textures(job.scan, scan.texture.files_read if scan.texture else ())
    # A scan that lacks its texture gets no stamp, so that each run looks whether the texture has come.
    whole = stamp(job.scan, textures)
    trusted = whole.split(" ")[0] == source.stamp and not scan.notes
    return replace(source, textures=textures, stamp=whole if trusted else "")


def _detect(setup: Setup, job: Job, scan: Scan, source: Source) -> Outcome:
    detect = import_module(
        "fastlm.detection.pipeline"
    ).detect  # here, so that a process that only stores loads no Numba
    options: dict[str, Any] = {
        "model": setup.model,
        "method": setup.method,
        "landmark_set": setup.landmark_set,
        "units": source.units or None,
        "hints": landmarks_from_text(source.hints) or None,
    }
    pinned = landmarks_from_text(source.pinned)
    outdated = json.loads(source.outdated or "[]")
    doubts = {kind: OUTDATED[kind] for kind, _ in outdated}
    with single_threaded():
        try:
            automatic = detect(scan, **options)
        except FastlmError:
            if not pinned:
                raise
            automatic = None
        if automatic:
            old = [name for kind, name in outdated if kind == POINT]
            if unused := [name for name in old if not _is_same_face(job.last_fits.get(name), automatic)]:
                kept = [name for name in pinned if name not in unused]
                pinned, doubts[POINT] = Landmarks(kept, [pinned[name] for name in kept]), ANOTHER_FACE
        if not pinned:
            return Outcome(source, _sent(automatic, *doubts.values()))
        try:
            result = detect(scan, pinned=pinned, **options)
            check_near(pinned, scan.vertices, (automatic or result).mm_per_unit, scan.name)
        except FastlmError as error:
            if automatic is None:
                raise
            doubts[POINT] = Reason(f"its corrections are not used: {error}", "unused_corrections")
            return Outcome(source, _sent(automatic, *doubts.values()), fault=str(error))
    unplaced = Landmarks(result.landmarks.names, np.full_like(result.landmarks.points, np.nan))
    return Outcome(source, _sent(result, *doubts.values()), automatic.landmarks if automatic else unplaced)


def _is_same_face(fit: StoredFit | None, result: Result) -> bool:
    return fit is not None and fit.distance(result.landmarks) < SAME_FACE_MM


def check_near(pinned: Landmarks, vertices: Floats, mm_per_unit: float, name: str) -> None:
    """Refuse the landmarks of another scan, frame or unit. One or two points may be hidden ones, and rightly astray."""
    if len(pinned) < 3:
        return
    points = pinned.points[:: -(-len(pinned) // CHECKED_CORRECTIONS)]
    squares = [np.nanmin(np.square(vertices - point).sum(axis=1)) for point in points]
    if (distance := np.sqrt(np.median(squares)) * mm_per_unit) > ASTRAY_MM:
        raise LandmarkError(
            f"{name}: the corrected landmarks lie about {distance:,.0f} mm from the scan; "
            "are they those of another scan, frame or unit?"
        )


def _sent(result: Result, *reasons: Reason) -> Result:
    """The result as it travels: without the triangles, which the file has once and which are half its size."""
    return replace(result, triangles=result.triangles[:0], reasons=result.reasons + reasons)


def _name(job: Job) -> str:
    return str(job.scan) if isinstance(job.scan, Path) else job.id
