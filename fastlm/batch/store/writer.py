"""Adding to a results file, and taking from it."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from fastlm.batch.store.appending import Appender, sync_folder
from fastlm.batch.store.hdf_write import write_file
from fastlm.batch.store.history import StoredFit
from fastlm.batch.store.journal import journal_path, unmark
from fastlm.batch.store.lock import sole_writer
from fastlm.batch.store.reader import Results
from fastlm.batch.store.records import Header, StoredTemplate
from fastlm.batch.store.rows import reason_codes, reasons_from
from fastlm.core.errors import ArgumentError, OutputError, ResultsError
from fastlm.core.result import Result
from fastlm.core.sharing import InUse, delete_file, finish_replacing
from fastlm.core.writing.access import EVERYONE, create_folder, readers_of
from fastlm.core.writing.atomic import leftovers, naming_failure, remove_noted, replacing, short_name


class Mismatch(ResultsError, ArgumentError):
    """A call that does not fit the results file."""


class MadeOtherwise(Mismatch):
    """Results that were made with another model or other options than the file's."""


class ResultsWriter(Appender):
    """The one writer of a results file, which reads as `Results` does. Close it to merge its journal into the file.

    With a header it makes the file, or checks that the file was made the same way. Without one, the file must exist.
    The file is closed to whoever may not read a scan that is added to it. `sources` are the files that a new one will
    be filled from, so that it is private from the start. With `brief`, a large file is neither read through
    nor merged for a few changes, which stay in its journal.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        header: Header | None = None,
        sources: Iterable[Path | None] = (),
        *,
        brief: bool = False,
    ) -> None:
        self.path = Path(path)
        self._target = Path(os.path.realpath(path))
        self._changed, self._erasing, self._brief = False, False, brief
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
            self._check_writable()
            if header is not None:
                check_alike(self.header, header, self.path)
            if not brief:
                self._file.verify()
            for leftover in leftovers(self._target.parent).get(short_name(self._target), ()):
                leftover.unlink()
            self._held: ExitStack | None = stack.pop_all()

    @property
    def interrupted(self) -> frozenset[str]:
        """The scans that were started and never finished."""
        return frozenset(self._started)

    def expect(self, count: int) -> None:
        """If so many new results will lead to a merge, read the file through, so that damage shows before the work."""
        if self.is_worth_merging(count):
            self._file.verify()

    def start(self, scan_id: str) -> None:
        """Note that work on a scan begins, so that the next writer knows what may have ended this one."""
        self._append({"kind": "started", "id": scan_id})

    def finish(self, scan_id: str) -> None:
        """Note that the work which `start` announced has ended with nothing to store."""
        if scan_id in self._started:
            self._append({"kind": "finished", "id": scan_id})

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
            held.callback(setattr, self, "_confirm_lock", self._refuse)
            if self._brief:
                self._sync()
                if not (self._changed or self.is_worth_merging()):
                    return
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
        sync_folder(self._target.parent)

    def _merged_text(self, scan_id: str, name: str) -> str:
        """With what fastlm works out on reading, for other programs to read."""
        if name == "status":
            return self.status(scan_id)
        if name == "code":
            return self.reasons(scan_id)[0].code
        text = self._text(scan_id, name)
        return reason_codes(reasons_from(partial(self._text, scan_id))) if name == "reason_codes" and not text else text


def unknown_id(results: Results, scan_id: str, outcome: str = "") -> Mismatch:
    near = get_close_matches(str(scan_id), results.paths, cutoff=0.5)
    matches = f"; near matches: {', '.join(near)}" if near else ""
    return Mismatch(f"{results.path}: no scan has the id {scan_id}{outcome}{matches}")


def merge_journal(path: str | os.PathLike[str], *, lost: bool = False) -> None:
    """Write the file anew with what its journal holds. If that is `lost`, make the file readable without it."""
    if lost:
        with naming_failure(Path(path)):
            unmark(Path(path))
    ResultsWriter(path).close()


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
