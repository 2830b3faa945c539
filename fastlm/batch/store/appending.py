"""Adding to a results file's journal, which costs the same however much the file holds."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from fastlm.batch.store.journal import Entry, Journal, journal_path, mark
from fastlm.batch.store.reader import Results
from fastlm.batch.store.records import Source
from fastlm.batch.store.rows import result_arrays, result_texts, source_texts
from fastlm.batch.store.work import Work, work_entry
from fastlm.core.errors import OutputError, ResultsError
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import as_reason
from fastlm.core.result import Result
from fastlm.core.writing.access import EVERYONE, create_file, readers_of, restrict
from fastlm_schema import results as schema
from fastlm_schema.field import TEXT, SchemaError

NO_SOURCE = Source()
# A merge takes about 3 ms for each MB of the file. Up to this size, some 700 scans, nobody notices one.
QUICK_MERGE_BYTES = 64 << 20
JOURNAL_SHARE = 0.1  # of the file's size: a longer journal slows every reader, and its edits have paid for a merge


class Appender(Results):
    """Results that can be added to, by a subclass that holds the lock."""

    _target: Path  # the file itself, so that a link stays a link, and both names share one lock
    _confirm_lock: Callable[[], None]
    _appending = False  # whether the journal is open for writing
    _gathered: list[tuple[Entry, bytes]] | None = None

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

    def restrict_to(self, source: str | os.PathLike[str]) -> None:
        """Close the file and its journal to whoever may not read `source`, before data from there is added."""
        if (readers := readers_of([source], self._target.parent)) != EVERYONE:
            with self._writing():
                for path in filter(Path.exists, (self._target, journal_path(self._target))):
                    restrict(path, readers)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Store all that the block adds, or none of it. It shows only once the block has ended."""
        gathered = self._gathered = []
        try:
            yield
        finally:
            self._gathered = None
        starts = np.cumsum([0, *(len(data) for _, data in gathered)]).tolist()
        if parts := [(entry, start) for (entry, _), start in zip(gathered, starts, strict=False)]:
            self._append({"kind": "together", "parts": parts}, b"".join(data for _, data in gathered))

    def is_worth_merging(self, more: int = 0) -> bool:
        """Whether a merge is quick, or due, after so many `more` results. A file of an older format always is."""
        size = self._target.stat().st_size
        journal = (self._journal.end if self._journal else 0) + more * self._dtype.itemsize
        return size <= QUICK_MERGE_BYTES or journal > JOURNAL_SHARE * size or self._file.version < schema.VERSION

    def _sync(self) -> None:
        """Make what was added last through a power cut, and tie the file to its journal."""
        if self._appending and self._journal:
            with self._writing():
                self._journal.sync()
            mark(self._target)

    def _check_writable(self) -> None:
        if not os.access(self._target, os.W_OK):
            raise ResultsError(f"{self.path}: cannot be written: it is read-only")

    def _supersede(self, scan_id: str, keeping: Iterable[Landmarks | None] = ()) -> None:
        """Remember the landmarks of a result that is about to go: they may have been exported."""
        if rows := [fit.row() for fit in self._present_fits(scan_id) if fit.landmarks not in keeping]:
            self._append({"kind": "superseded", "id": scan_id, "fits": rows})

    def _append(self, entry: Entry, data: bytes = b"") -> None:
        if self._gathered is not None:
            return self._gathered.append((entry, data))
        with self._writing():
            self._confirm_lock()
            journal = self._journal if self._appending and self._journal else self._open_for_appending()
            if journal.end == 0 or self._version != schema.VERSION:  # an older fastlm may have begun it
                revision = self._file.attributes["revision"]
                journal.append({"kind": "journal", "revision": revision, "version": schema.VERSION})
                self._version = schema.VERSION
            start = journal.end
            try:
                self._apply(entry, journal.append(entry, data))
            except KeyboardInterrupt:  # a merge writes what is in memory, which must not be half of a change
                journal.end = start
                self._read_journal()
                raise

    def _open_for_appending(self) -> Journal:
        path = journal_path(self._target)
        if path.exists():  # the results may have been made private since a kill left it
            restrict(path, readers_of([self._target], path.parent))
        else:
            create_file(path, like=self._target)
            sync_folder(path.parent)
        journal = Journal(path, writable=True)
        self._switch_to(journal)
        self._appending = True
        return journal

    def _switch_to(self, journal: Journal | None) -> None:
        """Go on with the same journal, opened anew."""
        if journal and self._journal:
            journal.end = self._journal.end
        self._close_journal()
        self._journal, self._appending = journal, False

    def _refuse(self) -> None:
        """What stands for `_confirm_lock` while the lock is not held."""
        raise ResultsError(f"{self.path}: it has been closed")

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


def sync_folder(folder: Path) -> None:
    """Make a new name last through a power cut."""
    with suppress(OSError):  # Windows, and some network file systems, cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
