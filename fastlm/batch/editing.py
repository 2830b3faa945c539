"""A person's single acts on the scans of a results file, each stored as it is made."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fastlm.batch.deciding import decide, undecide
from fastlm.batch.fitting import Fitter, Setup
from fastlm.batch.job import Outcome, applying
from fastlm.batch.refitting import is_warped, scan_file, setup_of, store_refit, warp_stored, with_points
from fastlm.batch.runner import plan_job
from fastlm.batch.store import Results, Source
from fastlm.batch.store.appending import Appender
from fastlm.batch.store.records import landmarks_to_text
from fastlm.batch.store.signature import surface_signature
from fastlm.batch.store.turns import SharedResults
from fastlm.batch.store.work import HIDDEN, HINTS, POINT, UNITS, Act, Work
from fastlm.batch.views import ScanView, view_of
from fastlm.core.errors import ConflictError, FastlmError, LandmarkError, ModelError
from fastlm.core.landmarks import Landmarks, unknown_name
from fastlm.core.reasons import failure_of
from fastlm.core.result import ACCEPTED, EXCLUDED, Result
from fastlm.core.scan import Scan
from fastlm.core.units import parse_units
from fastlm.formats import read_scan
from fastlm.model import Model
from fastlm.parallel.threads import single_threaded

KEPT_SCANS = 3  # in memory: the last, the present and the next
Change = Callable[[Results, ScanView], Work]  # gives the work that a scan is to have


class Editor:
    """Accepts, excludes and corrects the scans of a results file, one act at a time.

    Each act returns the scan's new view, with its refitted result. It is then on the disk, whole, at a cost that does
    not grow with the number of scans. An act that raises has stored nothing.

    A server keeps one Editor for as long as it runs, and may call it from any thread. It holds the file's lock only for
    the moment of storing, and each call first takes in what other editors and commands have stored. Send each view's
    `version` to the page, and pass it back as `seen`: if the scan has changed since, the act raises ConflictError, and
    the page should show `view` anew. While `detect` or `correct` runs on the file, acts raise BusyError, and reading
    goes on. To undo and redo, keep each view's `work`, and `restore` it. Call `prepare` for the scan that is shown and
    for the next. On leaving, call `merge` and then `close`; a kill before that loses nothing.

    `model` is by default the one that the file names. If that is gone, results are warped through the points and not
    refitted, and hints and scales raise ModelError. `by` is by default the user's login name.
    """

    def __init__(
        self,
        results: str | os.PathLike[str],
        *,
        model: Model | str | os.PathLike[str] | None = None,
        by: str | None = None,
    ) -> None:
        self._shared, self._model, self.by = SharedResults(results), model, by
        self.path = self._shared.path
        self._read = lru_cache(KEPT_SCANS)(_read)
        self._fitter = lru_cache(KEPT_SCANS)(
            lambda scan_id, file: Fitter(self._needed_setup(), self._read(scan_id, file))
        )

    def reading(self) -> AbstractContextManager[Results]:
        """The whole file as it is now, for a `with` block. Other threads wait for the block to end."""
        return self._shared.reading()

    def view(self, scan_id: str) -> ScanView:
        with self.reading() as results:
            return view_of(results, scan_id)

    def scan(self, scan_id: str) -> Scan:
        """The surface that was landmarked. Raises ScanError if its file has changed or gone."""
        return self._read(scan_id, _file_of(self.view(scan_id).source))

    def prepare(self, scan_id: str) -> None:
        """Do ahead of time what the first refit of this scan would have to. Any fault waits for that refit."""
        source = self.view(scan_id).source
        with suppress(FastlmError):
            self._fitter(scan_id, _file_of(source)).automatic(source)

    @cached_property
    def setup(self) -> Setup | None:
        """The model and the options of the results; None if the model is not at hand."""
        with self.reading() as results:
            return setup_of(results, self._model)

    def accept(self, scan_id: str, note: str = "", *, seen: str | None = None) -> ScanView:
        """The scan becomes ok. This takes the place of an exclusion."""
        return self._store(scan_id, seen, lambda writer: decide(writer, scan_id, ACCEPTED, note, self.by))

    def exclude(self, scan_id: str, note: str = "", *, seen: str | None = None) -> ScanView:
        return self._store(scan_id, seen, lambda writer: decide(writer, scan_id, EXCLUDED, note, self.by))

    def undecide(self, scan_id: str, *, seen: str | None = None) -> ScanView:
        """Withdraw an acceptance or an exclusion, with its note."""
        return self._store(scan_id, seen, lambda writer: undecide(writer, scan_id))

    def place(self, scan_id: str, name: str, point: ArrayLike, *, seen: str | None = None) -> ScanView:
        """Put a landmark exactly there, in the scan's frame and units."""
        return self._change(scan_id, seen, partial(_placing, name, point), must_fit=True)

    def preview(self, scan_id: str, name: str, point: ArrayLike) -> Result:
        """The result that `place` would give. Nothing is stored."""
        view, _, outcome = self._refit(scan_id, None, partial(_placing, name, point), must_fit=True)
        result = outcome.result if outcome else view.result
        if result is None:
            raise LandmarkError(view.reasons[0])
        with self.reading() as results:
            return replace(result, triangles=results.template.triangles)

    def hide(self, scan_id: str, name: str, *, seen: str | None = None) -> ScanView:
        """Mark a landmark as not visible. It is then covered, if it was seen, and no measure uses it."""

        def hiding(results: Results, view: ScanView) -> Work:
            names = [_known(results, name), *view.hidden]  # whoever marks one has seen the others
            return view.work.changed(
                [Act(HIDDEN, one, "true").on(view.source) for one in sorted({*names})], [(POINT, name)]
            )

        return self._change(scan_id, seen, hiding)

    def withdraw(self, scan_id: str, name: str, *, seen: str | None = None) -> ScanView:
        """Leave a landmark that was placed or hidden to the model again."""

        def withdrawing(results: Results, view: ScanView) -> Work:
            return view.work.withdrawing([(kind, _known(results, name)) for kind in (POINT, HIDDEN)], view.source)

        return self._change(scan_id, seen, withdrawing)

    def hint(self, scan_id: str, hints: Mapping[str, ArrayLike] | None, *, seen: str | None = None) -> ScanView:
        """Say where the face is, by three or more rough landmarks. None withdraws the hints."""
        value = landmarks_to_text(_finite(scan_id, hints) if hints else None)
        return self._change(scan_id, seen, partial(_stating, HINTS, value), must_fit=bool(value))

    def state_scale(self, scan_id: str, units: str | float | None, *, seen: str | None = None) -> ScanView:
        """A unit's name, or the mm per unit, such as a known distance over that of two points. None withdraws it."""
        value = "" if units is None else repr(parse_units(units))
        return self._change(scan_id, seen, partial(_stating, UNITS, value))

    def restore(self, scan_id: str, work: Work, *, seen: str | None = None) -> ScanView:
        """Return to the `work` of an earlier view of this scan, its decision included."""

        def restoring(_: Results, view: ScanView) -> Work:
            since = {act.key for act in view.work.acts} - {act.key for act in work.acts}
            return view.work.withdrawing(since, view.source).changed(work.acts)

        return self._change(scan_id, seen, restoring)

    def merge(self) -> None:
        """Write the file anew with all the edits, so that it stands alone. It takes longer the more scans there are."""
        self._shared.merge()

    def close(self) -> None:
        """Merges too, if the file is small. A large one keeps the edits in its journal."""
        self._shared.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _store(self, scan_id: str, seen: str | None, act: Callable[[Appender], None]) -> ScanView:
        with self.reading():  # so that no other thread comes between the act and its view
            with self._shared.turn() as writer:
                view_of(writer, scan_id, seen)
                act(writer)
            return view_of(writer, scan_id)

    def _change(self, scan_id: str, seen: str | None, change: Change, must_fit: bool = False) -> ScanView:
        """The refit happens outside the lock. If the scan changes meanwhile, an act that names no view starts again."""
        while True:
            view, work, outcome = self._refit(scan_id, seen, change, must_fit)
            try:
                return self._store(scan_id, view.version, partial(_write, scan_id, work, outcome))
            except ConflictError:
                if seen is not None:
                    raise

    def _refit(
        self, scan_id: str, seen: str | None, change: Change, must_fit: bool
    ) -> tuple[ScanView, Work, Outcome | None]:
        """The view, the changed work, and its outcome; None if the stored one holds."""
        with self.reading() as results:
            view = view_of(results, scan_id, seen)
            work = change(results, view)
            job = plan_job(results, scan_id, Path(view.source.path), work, again=False)
            if job.is_current():
                return view, work, None
            source = applying(job.work, view.source)
            only_points = (source.units, source.hints) == (view.source.units, view.source.hints)
            if only_points and is_warped(results, self.setup, scan_id):
                outcome = warp_stored(results, scan_id, work)
                if outcome.fault and (must_fit or not outcome.source.sha256):
                    raise LandmarkError(outcome.fault)
                return view, work, outcome
        fitter = self._fitter(scan_id, _file_of(source))
        if not source.surface:  # stored in format 1
            with single_threaded():
                source = applying(job.work, replace(source, surface=surface_signature(fitter.scan)))
        source = replace(source, fastlm_version=fitter.setup.version)
        try:
            outcome = Outcome(source, *fitter.fit(source, job.last_fits))
        except FastlmError as error:
            if must_fit:
                raise
            outcome = Outcome(source, fault=failure_of(error))
        if must_fit and outcome.fault:
            raise LandmarkError(outcome.fault)
        return view, work, outcome

    def _needed_setup(self) -> Setup:
        if self.setup is None:
            raise ModelError(f"{self.path}: its model is not at hand; give it, or move the study with detect --carry")
        return self.setup


def _file_of(source: Source) -> Source:
    """What tells one state of a scan's file from another."""
    return Source(source.path, source.sha256, source.textures, source.stamp)


def _read(scan_id: str, file: Source) -> Scan:
    return read_scan(scan_file(scan_id, file))


def _write(scan_id: str, work: Work, outcome: Outcome | None, writer: Appender) -> None:
    if outcome:
        store_refit(writer, scan_id, work, outcome)
    else:
        writer.set_work(scan_id, work)


def _placing(name: str, point: ArrayLike, results: Results, view: ScanView) -> Work:
    return with_points(results, view.id, _finite(view.id, {_known(results, name): point}))


def _stating(kind: str, value: str, _: Results, view: ScanView) -> Work:
    if value:
        return view.work.changed([Act(kind, "", value).on(view.source)])
    return view.work.withdrawing([(kind, "")], view.source)


def _known(results: Results, name: str) -> str:
    if name not in results.landmark_names:
        raise LandmarkError(f"{results.path}: {unknown_name(name, results.landmark_names)}")
    return name


def _finite(scan_id: str, points: Mapping[str, ArrayLike]) -> Landmarks:
    landmarks = Landmarks(points, np.array([*points.values()], object))
    if np.isnan(landmarks.points).any():
        raise LandmarkError(f"{scan_id}: a point must be three finite numbers")
    return landmarks
