"""The work on one scan, as a worker does it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from fastlm.batch.fingerprint import hash_scan, hash_textures, same_textures, stamp
from fastlm.batch.fitting import Fitter, Setup
from fastlm.batch.store.history import StoredFit
from fastlm.batch.store.records import Source, landmarks_to_text
from fastlm.batch.store.signature import surface_signature
from fastlm.batch.store.work import DECISION, HIDDEN, HINTS, NO_WORK, UNITS, Work, placed
from fastlm.core.errors import FastlmError, raise_if_interrupted
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import Reason, failure_of
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.formats import as_scan

CRASHED = "it crashed the process that worked on it"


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
        pinned=landmarks_to_text(placed(act for act in acts.values() if act.name not in hidden)) if acts else "",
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
        source = applying(job.work, replace(source, surface=surface_signature(scan)))
        outcome = Outcome(source, *Fitter(setup, scan).fit(source, job.last_fits))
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
    return replace(source, stamp="") if _may_lack_texture(as_scan(job.scan)) else None


def _with_textures(source: Source, job: Job, scan: Scan) -> Source:
    if not isinstance(job.scan, Path):
        return source
    textures = hash_textures(job.scan, scan.texture.files_read if scan.texture else ())
    # A scan that lacks its texture gets no stamp, so that each run looks whether the texture has come.
    whole = stamp(job.scan, textures)
    trusted = whole.split(" ")[0] == source.stamp and not _may_lack_texture(scan)
    return replace(source, textures=textures, stamp=whole if trusted else "")


def _may_lack_texture(scan: Scan) -> bool:
    return bool(scan.notes) and not scan.space  # a volume has none


def _name(job: Job) -> str:
    return str(job.scan) if isinstance(job.scan, Path) else job.id
