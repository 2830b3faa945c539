"""A results file as a mapping from scan id to Result, with whatever its journal adds."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from functools import partial
from types import MappingProxyType

import numpy as np

from fastlm.batch.store.contents import Contents
from fastlm.batch.store.decisions import decision_of, outdated_reason
from fastlm.batch.store.history import StoredFit
from fastlm.batch.store.records import Correction, Source, StoredTemplate
from fastlm.batch.store.rows import failure_from, reasons_from, result_from, source_from
from fastlm.batch.store.work import DECISION, POINT, Work, placed
from fastlm.core.landmarks import Landmarks, unknown_name
from fastlm.core.reasons import Reason
from fastlm.core.result import EXCLUDED, Decision, Result, status_of
from fastlm_kernels.arrays import Floats


def open_results(path: str | os.PathLike[str]) -> "Results":
    """Open a results file for reading. It shows the file as it was then, even while a run adds to it."""
    return Results(path)


class Results(Contents, Mapping[str, Result]):
    """Scan id to Result, in order of id. A result is read when it is asked for."""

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
        return {scan_id: self.path_of(scan_id) for scan_id in (*self, *sorted(self._tables["failures"]))}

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

    def path_of(self, scan_id: str) -> str:
        """The scan's file, or nothing if it was given as arrays."""
        return self._text(scan_id, "source/path")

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

    def _present_fits(self, scan_id: str) -> list[StoredFit]:
        if scan_id not in self:
            return []
        arrays = self._arrays(scan_id, ["automatic", "landmarks", "mm_per_unit"])
        manual, scale = tuple(json.loads(self._text(scan_id, "manual"))), float(arrays["mm_per_unit"])
        fit = StoredFit(Landmarks(self.landmark_names, arrays["landmarks"]), manual, scale)
        return [StoredFit(Landmarks(self.landmark_names, arrays["automatic"]), (), scale), fit] if manual else [fit]
