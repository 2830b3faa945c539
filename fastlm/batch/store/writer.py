"""Adding to a results file, and taking from it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fastlm.batch.store.hdf_write import write_file
from fastlm.batch.store.history import StoredFit
from fastlm.batch.store.journal import Entry, Journal, journal_path
from fastlm.batch.store.lock import sole_writer
from fastlm.batch.store.reader import Results
from fastlm.batch.store.records import Header, Source, StoredTemplate
from fastlm.batch.store.rows import reason_codes, reasons_from, result_arrays, result_texts, source_texts
from fastlm.batch.store.work import Work, work_entry
from fastlm.core.errors import ArgumentError, OutputError, ResultsError
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import as_reason
from fastlm.core.result import Result
from fastlm.core.sharing import InUse, delete_file, finish_replacing
from fastlm.core.writing.access import EVERYONE, create_file, create_folder, readers_of, restrict
from fastlm.core.writing.atomic import leftovers, remove_noted, replacing, short_name
from fastlm_schema import results as schema
from fastlm_schema.field import TEXT, SchemaError

NO_SOURCE = Source()


class Mismatch(ResultsError, ArgumentError):
    """A call that does not fit the results file."""


class MadeOtherwise(Mismatch):
    """Results that were made with another model or other options than the file's."""


class ResultsWriter(Results):
    """The one writer of a results file, which reads as `Results` does. Close it to merge its journal into the file.

    With a header it makes the file, or checks that the file was made the same way. Without one, the file must exist.
    The file is closed to whoever may not read a scan that is added to it. `sources` are the files that a new one will
    be filled from, so that it is private from the start.
    """

    def __init__(
        self, path: str | os.PathLike[str], header: Header | None = None, sources: Iterable[Path | None] = ()
    ) -> None:
        self.path = Path(path)
        self._target = Path(os.path.realpath(path))  # so that a link stays a link, and both names share one lock
        self._changed = self._appending = self._erasing = False
        with ExitStack() as stack, self._writing():
            readers = EVERYONE if self._target.exists() else readers_of(sources, self._target.parent)
            if header is not None:
                create_folder(self._target.parent, readers)
            elif not self._target.parent.is_dir():
                raise ResultsError(f"{path}: no such file")
            self._confirm_lock = stack.enter_context(sole_writer(self._target))
            finish_replacing(self._target)
            if not self._target.exists():
                if header is None:
                    raise ResultsError(f"{path}: no such file")
                with replacing(self._target, readers) as temporary:
                    write_empty(temporary, header)
            super().__init__(path)
            stack.push(self._open)
            if not os.access(self._target, os.W_OK):
                raise ResultsError(f"{path}: cannot be written: it is read-only")
            if header is not None:
                check_alike(self.header, header, self.path)
            self._file.verify()
            for leftover in leftovers(self._target.parent).get(short_name(self._target), ()):
                leftover.unlink()
            self._held: ExitStack | None = stack.pop_all()

    @property
    def interrupted(self) -> frozenset[str]:
        """The scans that were started and never finished."""
        return frozenset(self._started)

    def start(self, scan_id: str) -> None:
        """Note that work on a scan begins, so that the next writer knows what may have ended this one."""
        self._append({"kind": "started", "id": scan_id})

    def finish(self, scan_id: str) -> None:
        """Note that the work which `start` announced has ended with nothing to store."""
        if scan_id in self._started:
            self._append({"kind": "finished", "id": scan_id})

    def put(self, scan_id: str, result: Result, source: Source = NO_SOURCE, automatic: Landmarks | None = None) -> None:
        """Store a result, in place of what the id had. `automatic` is its landmarks before any correction."""
        try:
            arrays = result_arrays(result, automatic, self.header)
        except SchemaError as error:
            raise ResultsError(f"{self.path}: cannot take {scan_id}: {error}") from None
        self._supersede(scan_id, keeping=[result.landmarks, automatic])
        record = np.empty((), self._dtype)
        for name, values in arrays.items():
            record[name] = values
        self._admit(scan_id, source)
        self._append({"kind": "scans", "id": scan_id, **result_texts(result), **source_texts(source)}, record.tobytes())

    def fail(self, scan_id: str, message: str, source: Source = NO_SOURCE) -> None:
        """Store a failure, in place of what the id had."""
        self._admit(scan_id, source)
        self._supersede(scan_id)
        texts = {"message": str(message), "code": as_reason(message).code, **source_texts(source)}
        self._append({"kind": "failures", "id": scan_id, **texts})

    def set_source(self, scan_id: str, source: Source) -> None:
        """Keep a result or a failure, and note that its scan now lies elsewhere or bears other times."""
        if scan_id not in self:
            return self.fail(scan_id, self.reasons(scan_id)[0], source)
        texts = {name: self._text(scan_id, name) for name, field in schema.SCANS.items() if field.dtype == TEXT}
        arrays = self._arrays(scan_id)
        record = np.array(tuple(arrays[name] for name in self._dtype.names or ()), self._dtype)
        self._append({"kind": "scans", **texts, **source_texts(source)}, record.tobytes())

    def set_work(self, scan_id: str, work: Work) -> None:
        """Replace what a person did to a scan. Only what differs is written. The next run over the scan refits it."""
        if keys := {act.key for act in {*work.acts} ^ {*self.work_on(scan_id).acts}}:
            self._append(work_entry(scan_id, [act for act in work.acts if act.key in keys], sorted(keys)))

    def add_fits(self, scan_id: str, fits: Iterable[StoredFit]) -> None:
        """Note where the scan's landmarks have lain in another results file."""
        known = {row["landmarks"] for row in self._superseded_rows(scan_id)}
        if rows := [row for row in map(StoredFit.row, fits) if row["landmarks"] not in known]:
            self._append({"kind": "superseded", "id": scan_id, "fits": rows})

    def follow(self, origins: Mapping[str, list[str]], moves: Mapping[str, str], gone: Iterable[str]) -> None:
        """In one step, give each id the work and fits of its `origins` and the result of its `moves`; drop `gone`."""
        for old in {old for olds in origins.values() for old in olds} - {*moves.values()}:
            self._supersede(old)
        self._append({"kind": "follow", "origins": dict(origins), "moves": dict(moves), "gone": [*gone]})

    def restrict_to(self, source: str | os.PathLike[str]) -> None:
        """Close the file and its journal to whoever may not read `source`, before data from there is added."""
        if (readers := readers_of([source], self._target.parent)) != EVERYONE:
            with self._writing():
                for path in filter(Path.exists, (self._target, journal_path(self._target))):
                    restrict(path, readers)

    def set_root(self, root: str) -> None:
        self._changed |= root != self.header.root
        self.header = replace(self.header, root=root)

    def remove(self, scan_id: str) -> None:
        """Leave a scan's result, failure, work and earlier fits out of the file that `close` writes."""
        if not self._erasing:
            remove_noted(self._target)
        self._forget(scan_id)
        self._work.pop(scan_id, None)
        self._superseded.pop(scan_id, None)
        self._changed = self._erasing = True

    def close(self) -> None:
        """Merge the journal into the file. If that fails, both stay as they are, and together hold everything.

        Where Windows refuses because another program has the file open, the merge is left to the next writer.
        """
        held, self._held = self._held, None
        if held is None:
            return
        with held, self._writing():
            if self._changed or (self._journal and self._journal.end):
                try:
                    self._merge()
                except OutputError as error:
                    in_use = error.__cause__ if isinstance(error.__cause__, InUse) else None
                    if in_use and self._erasing:
                        raise ResultsError(f"{self.path}: nothing was removed: {in_use.strerror}") from error
                    if in_use and not self._changed:  # the journal holds all that is new
                        return
                    raise
            self._open.close()
            self._confirm_lock()
            delete_file(journal_path(self._target))

    def _merge(self) -> None:
        ids = {table: sorted(places) for table, places in self._tables.items()}
        fits = ({"id": scan_id, **row} for scan_id in sorted(self.refitted) for row in self._superseded_rows(scan_id))
        self._confirm_lock()
        with replacing(self._target, over_results=True) as temporary:
            write_file(temporary, self.header, ids, self._merged_text, self._arrays, self._work, fits)
            self._open.close()  # Windows replaces a file in one step only if nobody has it open
            self._confirm_lock()
        _sync_folder(self._target.parent)

    def _merged_text(self, scan_id: str, name: str) -> str:
        """With what fastlm works out on reading, for other programs to read."""
        if name == "status":
            return self.status(scan_id)
        if name == "code":
            return self.reasons(scan_id)[0].code
        text = self._text(scan_id, name)
        return reason_codes(reasons_from(partial(self._text, scan_id))) if name == "reason_codes" and not text else text

    def _supersede(self, scan_id: str, keeping: Iterable[Landmarks | None] = ()) -> None:
        """Remember the landmarks of a result that is about to go: they may have been exported."""
        if rows := [fit.row() for fit in self._present_fits(scan_id) if fit.landmarks not in keeping]:
            self._append({"kind": "superseded", "id": scan_id, "fits": rows})

    def _append(self, entry: Entry, data: bytes = b"") -> None:
        if self._held is None:
            raise ResultsError(f"{self.path}: it has been closed")
        with self._writing():
            self._confirm_lock()
            if not (self._appending and self._journal):
                path = journal_path(self._target)
                if path.exists():  # the results may have been made private since a kill left it
                    restrict(path, readers_of([self._target], path.parent))
                else:
                    create_file(path, like=self._target)
                journal = Journal(path, writable=True)
                self._open.callback(journal.close)
                journal.end = self._journal.end if self._journal else 0
                self._journal, self._appending = journal, True
            if self._journal.end == 0 or self._version != schema.VERSION:  # an older fastlm may have begun it
                revision = self._file.attributes["revision"]
                self._journal.append({"kind": "journal", "revision": revision, "version": schema.VERSION})
                self._version = schema.VERSION
            start = self._journal.end
            try:
                self._apply(entry, self._journal.append(entry, data))
            except KeyboardInterrupt:  # `close` writes what is in memory, which must not be half of a change
                self._journal.end = start
                for written, offset in self._journal.entries(self._file.attributes["revision"]):
                    self._apply(written, offset)
                raise

    def _admit(self, scan_id: str, source: Source) -> None:
        """A mode that a user has widened since a scan was stored is theirs to choose, so only new content counts."""
        if source.path and not (self.has(scan_id) and self.source(scan_id).sha256 == source.sha256):
            self.restrict_to(source.path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, OutputError) as error:
            cause = getattr(error.__cause__ if isinstance(error, OutputError) else error, "strerror", None) or error
            raise ResultsError(f"{self.path}: cannot be written: {cause}. What it held is safe") from error


def write_empty(path: Path, header: Header) -> None:
    write_file(path, header, {"scans": [], "failures": []}, lambda *_: "", lambda _: {}, {}, ())


def write_results(
    path: str | os.PathLike[str],
    results: Mapping[str, Result],
    failures: Mapping[str, str] | None = None,
    header: Header | None = None,
) -> None:
    """Store results that are in memory. Without a header, the first result stands in for the template."""
    if header is None:
        if not results:
            raise ArgumentError(f"{path}: a file without results needs a header")
        first = next(iter(results.values()))
        vertices = first.dense @ first.pose[:3, :3].T + first.pose[:3, 3]
        header = Header(first.landmarks.names, StoredTemplate(first.template_id, vertices, first.triangles))
    with ResultsWriter(path, header) as writer:
        for scan_id, result in results.items():
            writer.put(scan_id, result)
        for scan_id, message in (failures or {}).items():
            writer.fail(scan_id, message)


def check_alike(stored: Header, wanted: Header, path: Path) -> None:
    """Refuse to mix results that were made in different ways."""
    differences = {
        "model": (stored.model_digest[:12], wanted.model_digest[:12]),
        "method": (stored.method, wanted.method),
        "landmark set": (stored.landmark_set, wanted.landmark_set),
        "template": (stored.template.id, wanted.template.id),
    }
    for what, (old, new) in differences.items():
        if old != new:
            raise MadeOtherwise(f"{path}: it was made with another {what} ({old}, not {new})")


def _sync_folder(folder: Path) -> None:
    """Make a rename last through a power cut, before the journal that it replaces is deleted."""
    with suppress(OSError):  # Windows, and some network file systems, cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
