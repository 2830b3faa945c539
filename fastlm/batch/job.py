"""The work on one scan, as a worker does it."""

from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlm.batch.fingerprint import hash_scan, hash_textures, same_textures, stamp
from fastlm.batch.threads import single_threaded
from fastlm.errors import FastlmError, LandmarkError, raise_if_interrupted
from fastlm.formats import as_scan
from fastlm.landmarks import Landmarks
from fastlm.result import Result
from fastlm.scan import Scan
from fastlm.store.records import Correction, Source, landmarks_from_text, landmarks_to_text

if TYPE_CHECKING:
    from fastlm.model import Model

ASTRAY_MM = 8.0  # clicked points lie on the surface, so within an edge's length of a vertex
CHECKED_CORRECTIONS = 15  # enough for a median, and quick on a million vertices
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
    """`units` and `hints` are as `Source` holds them. None keeps what was stored, if the scan has not changed."""

    id: str
    scan: Path | Scan
    units: str | None = None
    hints: str | None = None
    correction: Correction | None = None
    stored: Source | None = None  # what the id's result or failure was made from
    again: bool = False  # whether to detect even if nothing has changed

    def source(self, sha256: str) -> Source:
        """The options that hold for the scan, if it has this hash."""
        kept = self.stored if self.stored and self.stored.sha256 == sha256 else Source()
        pinned = self.correction.landmarks if self.correction and self.correction.sha256 == sha256 else None
        return replace(
            kept,
            path=str(self.scan) if isinstance(self.scan, Path) else "",
            sha256=sha256,
            units=kept.units if self.units is None else self.units,
            hints=kept.hints if self.hints is None else self.hints,
            pinned=landmarks_to_text(pinned),
        )

    def is_done(self) -> bool:
        """Whether what is stored is up to date, as far as shows without reading the scan's file."""
        if self.again or self.stored is None:
            return False
        if isinstance(self.scan, Scan):
            return self.source(hash_scan(self.scan)) == self.stored
        untouched = bool(self.stored.stamp) and self.stored.stamp == stamp(self.scan, self.stored.textures)
        return untouched and self.source(self.stored.sha256) == self.stored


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
        if still := _unchanged(job, source):
            return Outcome(still)
        source = replace(source, textures="", fastlm_version=setup.version)
        scan = as_scan(job.scan)
        outcome = _detect(setup, job, scan, source)
    except Exception as error:  # one scan's surprise must not cost the thousands after it
        raise_if_interrupted(error)
        if isinstance(error, FastlmError):
            return Outcome(source, fault=str(error))
        return Outcome(source, fault=f"{_name(job)}: unexpected {type(error).__name__}: {error}")
    return replace(outcome, source=_with_textures(source, job, scan))


def crashed(setup: Setup, job: Job, cause: str) -> Outcome:
    """The outcome of a job that ended its process."""
    source = replace(_fingerprint(job), textures="", fastlm_version=setup.version)
    return Outcome(source, fault=f"{_name(job)}: {CRASHED} ({cause})")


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
    detect = import_module("fastlm.pipeline").detect  # here, so that a process that only stores loads no Numba
    options: dict[str, Any] = {
        "model": setup.model,
        "method": setup.method,
        "landmark_set": setup.landmark_set,
        "units": source.units or None,
        "hints": landmarks_from_text(source.hints) or None,
    }
    pinned = landmarks_from_text(source.pinned)
    with single_threaded():
        try:
            automatic = detect(scan, **options)
        except FastlmError:
            if not pinned:
                raise
            automatic = None
        if not pinned:
            stale = "the scan has changed since it was corrected, so its corrections are not used"
            return Outcome(source, _sent(automatic, *([stale] if job.correction else [])))
        try:
            result = detect(scan, pinned=pinned, **options)
            _check_near(pinned, scan, (automatic or result).mm_per_unit)
        except FastlmError as error:
            if automatic is None:
                raise
            return Outcome(source, _sent(automatic, f"its corrections are not used: {error}"), fault=str(error))
    unplaced = Landmarks(result.landmarks.names, np.full_like(result.landmarks.points, np.nan))
    return Outcome(source, _sent(result), automatic.landmarks if automatic else unplaced)


def _check_near(pinned: Landmarks, scan: Scan, mm_per_unit: float) -> None:
    """Refuse the landmarks of another scan, frame or unit. One or two points may be hidden ones, and rightly astray."""
    if len(pinned) < 3:
        return
    points = pinned.points[:: -(-len(pinned) // CHECKED_CORRECTIONS)]
    squares = [np.nanmin(np.square(scan.vertices - point).sum(axis=1)) for point in points]
    if (distance := np.sqrt(np.median(squares)) * mm_per_unit) > ASTRAY_MM:
        raise LandmarkError(
            f"{scan.name}: the corrected landmarks lie about {distance:,.0f} mm from the scan; "
            "are they those of another scan, frame or unit?"
        )


def _sent(result: Result, *reasons: str) -> Result:
    """The result as it travels: without the triangles, which the file has once and which are half its size."""
    return replace(result, triangles=result.triangles[:0], reasons=result.reasons + reasons)


def _name(job: Job) -> str:
    return str(job.scan) if isinstance(job.scan, Path) else job.id
