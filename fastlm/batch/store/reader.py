"""A results file as a mapping from scan id to Result, with whatever its journal adds."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from fastlm.batch.store.decisions import decision_of, outdated_reason
from fastlm.batch.store.hdf_read import StoredFile
from fastlm.batch.store.history import StoredFit
from fastlm.batch.store.journal import Entry, Journal, is_marked, journal_path
from fastlm.batch.store.migration import entries_of_version_1, work_of_version_1
from fastlm.batch.store.records import Correction, Source, StoredTemplate
from fastlm.batch.store.rows import array_dtype, failure_from, reasons_from, result_from, source_from, upgraded
from fastlm.batch.store.work import DECISION, NO_WORK, POINT, Act, Work, inherited, placed
from fastlm.core.errors import ResultsError
from fastlm.core.landmarks import Landmarks, unknown_name
from fastlm.core.reasons import Reason
from fastlm.core.result import EXCLUDED, Decision, Result, status_of
from fastlm_kernels.arrays import Floats
from fastlm_schema import results as schema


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

    @property
    def landmark_names(self) -> tuple[str, ...]:
        """The landmarks of every result, in their order."""
        return self.header.landmark_names

    @property
    def template(self) -> StoredTemplate:
        """The mesh whose rows the dense points follow."""
        return self.header.template

    @property
    def failures(self) -> dict[str, Reason]:
        """Scan id to message, for the scans that have no result."""
        return {scan_id: self.reasons(scan_id)[0] for scan_id in sorted(self._tables["failures"])}

    @property
    def decisions(self) -> dict[str, Decision]:
        """Scan id to what a person decided, for the scans that were accepted or excluded."""
        return {i: decision for i in sorted(self._work) if self.has(i) and (decision := self.decision(i))}

    @property
    def excluded(self) -> dict[str, Decision]:
        """Those of `decisions` that leave a scan out. A failed scan may be among them."""
        return {scan_id: decision for scan_id, decision in self.decisions.items() if decision.verdict == EXCLUDED}

    @property
    def corrections(self) -> Mapping[str, Correction]:
        """Scan id to the landmarks that a person placed."""
        corrections = {}
        for scan_id, work in sorted(self._work.items()):
            acts = work.in_force(self.source(scan_id) if self.has(scan_id) else Source()).values()
            if points := [act for act in acts if act.kind == POINT]:
                corrections[scan_id] = Correction(points[-1].sha256, placed(points))
        return MappingProxyType(corrections)

    @property
    def paths(self) -> dict[str, str]:
        """Scan id to the scan's file, for the results and the failures. Empty for a scan that was given as arrays."""
        return {scan_id: self._text(scan_id, "source/path") for scan_id in (*self, *sorted(self._tables["failures"]))}

    @property
    def work(self) -> Mapping[str, Work]:
        """Scan id to all that a person did to it, for the scans that have any."""
        return MappingProxyType(self._work)

    @property
    def refitted(self) -> Set[str]:
        """The ids of the scans that have earlier fits."""
        return self._superseded.keys()

    @property
    def duplicates(self) -> list[tuple[str, ...]]:
        """The groups of ids whose scans have the same content."""
        groups = defaultdict(list)
        for scan_id in self:
            groups[self._text(scan_id, "source/sha256")].append(scan_id)
        return [tuple(ids) for digest, ids in groups.items() if digest and len(ids) > 1]

    def changed_ids(self, start: int) -> list[str]:
        """The ids that the journal touches, in its order, from index `start` on. Some may have no scan."""
        return self._touched[start:]

    def work_on(self, scan_id: str) -> Work:
        return self._work.get(scan_id, NO_WORK)

    def has(self, scan_id: str) -> bool:
        """Whether the scan has a result or a failure."""
        return scan_id in self or scan_id in self._tables["failures"]

    def status(self, scan_id: str) -> str:
        """One of "ok", "review", "failed" and "excluded", without reading the result. An accepted scan is ok."""
        decision = self.decision(scan_id)
        if scan_id in self._tables["failures"]:
            return EXCLUDED if decision and decision.verdict == EXCLUDED else "failed"
        return status_of(self._text(scan_id, "reasons") != "[]", decision)

    def reasons(self, scan_id: str) -> tuple[Reason, ...]:
        """A result's reasons, without reading it, or a failure's one message."""
        text = partial(self._text, scan_id)
        if scan_id not in self:
            return (failure_from(text),)
        decision = self.decision(scan_id)
        return reasons_from(text) + ((outdated_reason(decision),) if decision and decision.outdated else ())

    def decision(self, scan_id: str) -> Decision | None:
        work = self.work_on(scan_id)
        if not any(act.kind == DECISION for act in work.acts):
            return None
        text = partial(self._text, scan_id)
        source = Source(sha256=text("source/sha256"), surface=text("source/surface"))
        if not (act := work.in_force(source).get((DECISION, ""))):
            return None
        if scan_id not in self:
            return decision_of(act, source, (), None)
        return decision_of(act, source, reasons_from(text), self._arrays(scan_id, ["pose"])["pose"])

    def scale_source(self, scan_id: str) -> str:
        """One of "stated", "guessed" and "unknown", without reading the result."""
        return self._text(scan_id, "scale_source")

    def source(self, scan_id: str) -> Source:
        """What a result or a failure was made from."""
        return source_from(partial(self._text, scan_id))

    def automatic(self, scan_id: str) -> Landmarks:
        """A scan's landmarks as they were before any correction."""
        return Landmarks(self.landmark_names, self._arrays(scan_id, ["automatic"])["automatic"])

    def fits(self, scan_id: str) -> list[StoredFit]:
        """Every set of landmarks that the scan has had, here or where it was carried from. The present one is last."""
        return [*map(StoredFit.from_row, self._superseded_rows(scan_id)), *self._present_fits(scan_id)]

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
        result = result_from(self._arrays(scan_id), partial(self._text, scan_id), self.header)
        decision = self.decision(scan_id)
        return replace(result, reasons=self.reasons(scan_id), decision=decision) if decision else result

    def __contains__(self, scan_id: object) -> bool:
        return scan_id in self._tables["scans"]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._tables["scans"]))

    def __len__(self) -> int:
        return len(self._tables["scans"])

    def __repr__(self) -> str:
        return f"<Results {str(self.path)!r}: {len(self)} scans, {len(self._tables['failures'])} failures>"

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

    def _present_fits(self, scan_id: str) -> list[StoredFit]:
        if scan_id not in self:
            return []
        arrays = self._arrays(scan_id, ["automatic", "landmarks", "mm_per_unit"])
        manual, scale = tuple(json.loads(self._text(scan_id, "manual"))), float(arrays["mm_per_unit"])
        fit = StoredFit(Landmarks(self.landmark_names, arrays["landmarks"]), manual, scale)
        return [StoredFit(Landmarks(self.landmark_names, arrays["automatic"]), (), scale), fit] if manual else [fit]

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
        table = "scans" if scan_id in self else "failures"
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
