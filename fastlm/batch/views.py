"""One scan as a person sees it, at one moment."""

import hashlib
import json
from dataclasses import dataclass

from fastlm.batch.job import applying
from fastlm.batch.store import Results, Source
from fastlm.batch.store.records import landmarks_from_text
from fastlm.batch.store.work import Work
from fastlm.batch.store.writer import unknown_id
from fastlm.core.errors import ConflictError
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import Reason
from fastlm.core.result import Decision, Result


@dataclass(frozen=True, eq=False)
class ScanView:
    id: str
    status: str  # "ok", "review", "failed" or "excluded"
    result: Result | None  # None if the scan failed
    reasons: tuple[Reason, ...]  # the result's, or the failure's one message
    decision: Decision | None
    source: Source
    work: Work  # all that a person did; `Editor.restore` returns to it
    version: str  # changes with the scan, its result and the work on it; an act takes it as `seen`

    @property
    def placed(self) -> Landmarks:
        return landmarks_from_text(applying(self.work, self.source).pinned)

    @property
    def hidden(self) -> tuple[str, ...]:
        """The landmarks that a person marked not visible."""
        return tuple(json.loads(applying(self.work, self.source).hidden or "[]"))

    @property
    def hints(self) -> Landmarks:
        return landmarks_from_text(applying(self.work, self.source).hints)

    @property
    def units(self) -> float | None:
        """The mm per unit that a person stated."""
        return float(units) if (units := applying(self.work, self.source).units) else None


def view_of(results: Results, scan_id: str, seen: str | None = None) -> ScanView:
    """Raises ConflictError if `seen` is given, and is not the scan's present version."""
    if not results.has(scan_id):
        if seen is None:
            raise unknown_id(results, scan_id)
        raise ConflictError(f"{results.path}: {scan_id} has been renamed or removed meanwhile; nothing was stored")
    result, source, work = results.get(scan_id), results.source(scan_id), results.work_on(scan_id)
    reasons, points = results.reasons(scan_id), result.landmarks.points.tobytes() if result else b""
    state = source.path, source.sha256, work, reasons
    version = hashlib.sha256(ascii(state).encode() + points).hexdigest()[:16]
    if seen not in (None, version):
        raise ConflictError(f"{results.path}: {scan_id} has been changed elsewhere meanwhile; nothing was stored")
    return ScanView(scan_id, results.status(scan_id), result, reasons, results.decision(scan_id), source, work, version)
