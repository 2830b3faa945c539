"""A results file as a mapping from scan id to Result, with whatever its journal adds."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from fastlm.errors import ResultsError
from fastlm.landmarks import Landmarks, unknown_name
from fastlm.result import Result
from fastlm.store.hdf_read import StoredFile
from fastlm.store.journal import Entry, Journal, journal_path
from fastlm.store.records import Correction, Source, StoredTemplate, landmarks_from_text
from fastlm.store.rows import array_dtype, result_from, source_from
from fastlm_kernels.arrays import Floats


def open_results(path: str | os.PathLike[str]) -> "Results":
    """Open a results file for reading. It shows the file as it was then, even while a run adds to it."""
    return Results(path)


class Results(Mapping[str, Result]):
    """Scan id to Result, in order of id. A result is read when it is asked for."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        # Each id's row in the file, or its entry in the journal.
        self._tables: dict[str, dict[str, int | Entry]] = {}
        self._started: set[str] = set()
        with ExitStack() as stack:
            # The journal first: if a writer merges it just now, the file that we then open has its contents.
            self._journal = self._open_journal()
            if self._journal:
                stack.callback(self._journal.close)
            self._file = StoredFile(self.path)
            stack.callback(self._file.close)
            self.header = self._file.header
            self._dtype = array_dtype(self.header)
            self._corrections = self._file.corrections()
            for table in ("scans", "failures"):
                self._tables[table] = {scan_id: row for row, scan_id in enumerate(self._file.texts(f"{table}/id"))}
            if self._journal:
                for entry, offset in self._journal.entries(self._file.attributes["revision"]):
                    self._apply(entry, offset)
            self._open = stack.pop_all()

    @property
    def landmark_names(self) -> tuple[str, ...]:
        return self.header.landmark_names

    @property
    def template(self) -> StoredTemplate:
        return self.header.template

    @property
    def failures(self) -> dict[str, str]:
        """Scan id to message, for the scans that have no result."""
        return {scan_id: self._text(scan_id, "message") for scan_id in sorted(self._tables["failures"])}

    @property
    def corrections(self) -> Mapping[str, Correction]:
        """Scan id to the landmarks that a person placed."""
        return MappingProxyType(self._corrections)

    @property
    def duplicates(self) -> list[tuple[str, ...]]:
        """The groups of ids whose scans have the same content."""
        groups = defaultdict(list)
        for scan_id in self:
            groups[self._text(scan_id, "source/sha256")].append(scan_id)
        return [tuple(ids) for digest, ids in groups.items() if digest and len(ids) > 1]

    def corrections_for(self, scan_id: str, sha256: str) -> Correction:
        """The corrections that were made on the scan with this hash, which may hold no landmarks."""
        correction = self._corrections.get(scan_id)
        return correction if correction and correction.sha256 == sha256 else Correction(sha256, Landmarks([], []))

    def has(self, scan_id: str) -> bool:
        """Whether the scan has a result or a failure."""
        return scan_id in self or scan_id in self._tables["failures"]

    def status(self, scan_id: str) -> str:
        """One of "ok", "review" and "failed", without reading the result."""
        return "failed" if scan_id in self._tables["failures"] else self._text(scan_id, "status")

    def source(self, scan_id: str) -> Source:
        """What a result or a failure was made from."""
        return source_from(partial(self._text, scan_id))

    def automatic(self, scan_id: str) -> Landmarks:
        """A scan's landmarks as they were before any correction."""
        return Landmarks(self.landmark_names, self._arrays(scan_id, ["automatic"])["automatic"])

    def fitted(self, scan_id: str) -> Landmarks:
        """A scan's landmarks as they are now, without those that a person placed."""
        result = self[scan_id]
        names = [name for name in result.landmarks if name not in result.manual]
        return Landmarks(names, [result.landmarks[name] for name in names])

    def landmark(self, name: str) -> Floats:
        """(scans, 3): one landmark on every scan, in the order of the ids."""
        if name not in self.landmark_names:
            raise KeyError(unknown_name(name, self.landmark_names))
        return self.column("landmarks", self.landmark_names.index(name))

    def column(self, name: str, index: int | slice | None = None) -> np.ndarray:
        """A numeric dataset of the `scans` table, in the order of the ids. `index` picks along its second axis."""
        within = () if index is None else (index,)
        stored = self._file.read(f"scans/{name}", (slice(None), *within))
        places = [self._tables["scans"][scan_id] for scan_id in self]
        if places == list(range(len(stored))):
            return stored
        column = np.empty((len(places), *stored.shape[1:]), stored.dtype)
        for row, place in enumerate(places):
            column[row] = stored[place] if isinstance(place, int) else self._record(place)[name][within]
        return column

    def __getitem__(self, scan_id: str) -> Result:
        return result_from(self._arrays(scan_id), partial(self._text, scan_id), self.header)

    def __contains__(self, scan_id: object) -> bool:
        return scan_id in self._tables["scans"]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._tables["scans"]))

    def __len__(self) -> int:
        return len(self._tables["scans"])

    def __repr__(self) -> str:
        return f"<Results {str(self.path)!r}: {len(self)} scans, {len(self._tables['failures'])} failures>"

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open_journal(self) -> Journal | None:
        path = journal_path(self.path.resolve())
        try:
            return Journal(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise ResultsError(f"{path}: cannot be read: {error.strerror}") from error

    def _apply(self, entry: Entry, offset: int) -> None:
        kind, scan_id = entry.pop("kind"), entry.get("id", "")
        if kind in self._tables:
            self._forget(scan_id)
            # Interned, or each of many thousand entries would hold its own copy of the names.
            self._tables[kind][scan_id] = {sys.intern(name): text for name, text in entry.items()} | {"offset": offset}
        elif kind == "started":
            self._started.add(scan_id)
        elif kind == "correction":
            self._corrections.pop(scan_id, None)
            if landmarks := landmarks_from_text(entry["landmarks"]):
                self._corrections[scan_id] = Correction(entry["sha256"], landmarks, tuple(entry["superseded"]))

    def _forget(self, scan_id: str) -> None:
        self._started.discard(scan_id)
        for table in self._tables.values():
            table.pop(scan_id, None)

    def _text(self, scan_id: str, name: str) -> str:
        table = "scans" if scan_id in self else "failures"
        place = self._tables[table][scan_id]
        return self._file.texts(f"{table}/{name}")[place] if isinstance(place, int) else place[name]

    def _arrays(self, scan_id: str, names: Iterable[str] = ()) -> Any:
        place = self._tables["scans"][scan_id]
        if isinstance(place, int):
            return {name: self._file.row(f"scans/{name}", place) for name in names or self._dtype.names or ()}
        return self._record(place)

    def _record(self, entry: Entry) -> np.void:
        assert self._journal is not None
        return np.frombuffer(self._journal.read(entry["offset"], self._dtype.itemsize), self._dtype)[0]
