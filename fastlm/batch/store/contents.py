"""What a results file holds once its journal has been played over it."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from fastlm.batch.store.hdf_read import StoredFile
from fastlm.batch.store.journal import Entry, Journal, is_marked, journal_path
from fastlm.batch.store.migration import entries_of_version_1, work_of_version_1
from fastlm.batch.store.rows import array_dtype, upgraded
from fastlm.batch.store.work import NO_WORK, Act, Work, inherited
from fastlm.core.errors import ResultsError
from fastlm_schema import results as schema


class Contents:
    """Where each id's texts, numbers, work and earlier fits lie, in the file or in the journal."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        # Each id's row in the file, or its entry in the journal.
        self._tables: dict[str, dict[str, int | Entry]] = {}
        self._started: set[str] = set()
        self._touched: list[str] = []
        marked = is_marked(self.path)
        with ExitStack() as stack:
            # The journal first: if a writer merges it just now, the file that we then open has its contents.
            self._journal = self._open_journal()
            stack.callback(self._close_journal)
            self._file = StoredFile(self.path)
            stack.callback(self._file.close)
            self.header = self._file.header
            self._dtype = array_dtype(self.header)
            self._version = self._file.version  # of the journal's entries, until one of them says otherwise
            self._followed = 0  # the offset of the last entry that changed ids
            for table in ("scans", "failures"):
                self._tables[table] = {scan_id: row for row, scan_id in enumerate(self._file.texts(f"{table}/id"))}
            self._read_journal()
            if marked and not (self._journal and self._journal.end) and is_marked(self.path):
                raise ResultsError(
                    f"{path}: its latest edits are in a journal, which must lie beside it as "
                    f"{journal_path(self.path).name}; if that is lost, run fastlm merge --journal-lost on it"
                )
            self._open = stack.pop_all()

    def work_on(self, scan_id: str) -> Work:
        return self._work.get(scan_id, NO_WORK)

    def close(self) -> None:
        """Close the file, as the end of a `with` block does."""
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open_journal(self) -> Journal | None:
        path = journal_path(Path(os.path.realpath(self.path)))
        try:
            return Journal(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise ResultsError(f"{path}: cannot be read: {error.strerror}") from error

    def _read_journal(self) -> None:
        """Take in the entries that have not been yet."""
        if self._journal:
            for entry, offset in self._journal.entries(self._file.attributes["revision"]):
                self._apply(entry, offset)

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()

    @cached_property
    def _work(self) -> dict[str, Work]:
        if self._file.version == 1:
            return work_of_version_1(self._file)
        acts = defaultdict(list)
        for row in zip(*(self._file.texts(f"work/{name}") for name in schema.WORK), strict=True):
            acts[row[0]].append(Act(*row[1:]))
        return {scan_id: Work(tuple(done)) for scan_id, done in acts.items()}

    @cached_property
    def _superseded(self) -> dict[str, list[int | Entry]]:
        """Each id's earlier fits: their rows in the file, or themselves."""
        places: dict[str, list[int | Entry]] = {}
        for row, scan_id in enumerate(self._file.texts("superseded/id")):
            places.setdefault(scan_id, []).append(row)
        return places

    def _superseded_rows(self, scan_id: str) -> list[Entry]:
        """Each fit once, where it last came."""
        places = self._superseded.get(scan_id, ())
        rows = [self._file.values("superseded", place) if isinstance(place, int) else place for place in places]
        return [*{row["landmarks"]: row for row in reversed(rows)}.values()][::-1]

    def _apply(self, entry: Entry, offset: int) -> None:
        """Take in a journal's entry. To do so twice in a row does no harm."""
        if entry["kind"] == "journal":
            self._version = entry.get("version", 1)
            if self._version > schema.VERSION:
                raise ResultsError(f"{self.path}: its journal is newer than this fastlm reads; upgrade fastlm")
        elif self._version == 1:
            for current in entries_of_version_1(entry, self.work_on(entry["id"])):
                self._apply_current(current, offset)
        else:
            self._apply_current(entry, offset)

    def _apply_current(self, entry: Entry, offset: int) -> None:
        kind, scan_id = entry["kind"], entry.get("id", "")
        self._touched += [*entry["origins"], *entry["moves"], *entry["gone"]] if kind == "follow" else [scan_id]
        if kind in self._tables:
            self._forget(scan_id)
            # Interned, or each of many thousand entries would hold its own copy of the names.
            texts = {sys.intern(name): text for name, text in entry.items()}
            self._tables[kind][scan_id] = texts | {"offset": offset, "version": self._version}
        elif kind == "together":
            for part, start in entry["parts"]:
                self._apply_current(part, offset + start)
        elif kind == "started":
            self._started.add(scan_id)
        elif kind == "finished":
            self._started.discard(scan_id)
        elif kind == "work":
            acts, dropped = [Act(**act) for act in entry["acts"]], map(tuple, entry["dropped"])
            if work := self.work_on(scan_id).changed(acts, dropped):
                self._work[scan_id] = work
            else:
                self._work.pop(scan_id, None)
        elif kind == "superseded" and entry["fits"]:
            self._superseded.setdefault(scan_id, []).extend(entry["fits"])
        elif kind == "follow" and offset != self._followed:
            self._follow(entry["origins"], entry["moves"], set(entry["gone"]), offset)

    def _follow(self, origins: dict[str, list[str]], moves: dict[str, str], gone: set[str], offset: int) -> None:
        """All at once, since two scans may have swapped their names."""

        def kept(table: dict[str, Any], replaced: Iterable[str]) -> dict[str, Any]:
            dropped = gone.union(replaced)
            return {scan_id: value for scan_id, value in table.items() if scan_id not in dropped}

        tables = {
            name: kept(table, moves) | {scan_id: table[old] for scan_id, old in moves.items() if old in table}
            for name, table in self._tables.items()
        }
        work, superseded = kept(self._work, origins), kept(self._superseded, origins)
        for scan_id, olds in origins.items():
            if together := inherited([*map(self.work_on, olds)]):
                work[scan_id] = together
            if fits := [fit for old in olds for fit in self._superseded.get(old, ())]:
                superseded[scan_id] = fits
        vars(self).update(_tables=tables, _work=work, _superseded=superseded, _followed=offset)

    def _forget(self, scan_id: str) -> None:
        self._started.discard(scan_id)
        for table in self._tables.values():
            table.pop(scan_id, None)

    def _text(self, scan_id: str, name: str) -> str:
        table = "scans" if scan_id in self._tables["scans"] else "failures"
        place = self._tables[table][scan_id]
        if name == "id":  # the row may have been stored under another
            return scan_id
        if isinstance(place, int):
            return self._file.text(f"{table}/{name}", place)
        return place[name] if name in place else schema.GROUPS[table][name].default

    def _arrays(self, scan_id: str, names: Iterable[str] = ()) -> Any:
        place = self._tables["scans"][scan_id]
        if isinstance(place, int):
            return {name: self._file.row(f"scans/{name}", place) for name in names or self._dtype.names or ()}
        return self._record(place)

    def _record(self, entry: Entry) -> np.void:
        assert self._journal is not None
        dtype = self._dtype if entry["version"] == schema.VERSION else array_dtype(self.header, entry["version"])
        record = np.frombuffer(self._journal.read(entry["offset"], dtype.itemsize), dtype)[0]
        return record if dtype == self._dtype else upgraded(record, self._dtype)
