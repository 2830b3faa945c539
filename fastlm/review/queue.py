"""A row for each scan of a study, kept up to date at a cost that goes with what has changed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlm.batch.choosing import rank
from fastlm.batch.store import Results
from fastlm.batch.store.work import DECISION
from fastlm_kernels.arrays import Floats


@dataclass(frozen=True)
class Row:
    """`number` and `rank` stay as they were when the scan was first seen, so that the list holds still."""

    id: str
    number: int
    rank: tuple[float, ...]
    status: str = ""
    verdict: str = ""
    note: str = ""
    headings: tuple[str, ...] = ()  # of its reasons
    corrected: bool = False
    doubtful: bool = False  # whether it has or had reasons


class Queue:
    """Call it only while the results are being read, which keeps other threads out."""

    def __init__(self) -> None:
        self._rows: dict[str, Row] = {}
        self._log: list[str] = []  # the id of each row that came, changed or went
        self._results: Results | None = None
        self._followed = 0  # how many of its changed ids have been taken in
        self._numbered = 0

    def changes(self, results: Results, since: int) -> dict[str, Any]:
        """The rows that a page lacks, if an earlier answer told it `since`."""
        self._follow(results)
        ids = dict.fromkeys(self._log[since:])
        rows = [vars(self._rows[scan_id]) for scan_id in ids if scan_id in self._rows]
        return {"rows": rows, "gone": [i for i in ids if i not in self._rows], "since": len(self._log)}

    def _follow(self, results: Results) -> None:
        doubts: dict[str, tuple[float, int]] = {}
        if results is self._results:
            ids = results.changed_ids(self._followed)
            self._followed += len(ids)
        else:  # the file has been written anew
            ids = [*self._rows, *results.failures, *results]
            self._results, self._followed = results, len(results.changed_ids(0))
            columns = results.column("uncertainty"), results.column("visibility")
            doubts = dict(zip(results, _doubts(*columns), strict=True))
        for scan_id in dict.fromkeys(ids):
            old = self._rows.pop(scan_id, None)
            if results.has(scan_id):
                self._rows[scan_id] = _filled(old or self._new(results, scan_id, doubts.get(scan_id)), results)
            if self._rows.get(scan_id) != old:
                self._log.append(scan_id)

    def _new(self, results: Results, scan_id: str, doubt: tuple[float, int] | None) -> Row:
        if doubt is None and (result := results.get(scan_id)):
            unseen = [state != "seen" for state in result.visibility.values()]
            doubt = _doubts(np.array([[*result.uncertainty.values()]]), np.array([unseen]))[0]
        self._numbered += 1
        return Row(scan_id, self._numbered, rank(results.status(scan_id), *(doubt or (0, 0))))


def _doubts(radii: Floats, unseen: np.ndarray) -> list[tuple[float, int]]:
    """Each scan's mean radius, and how many of its landmarks are not seen."""
    means = np.nan_to_num(radii).mean(axis=1).round(2)
    return [*zip(means.tolist(), np.count_nonzero(unseen, axis=1).tolist(), strict=True)]


def _filled(row: Row, results: Results) -> Row:
    decision, reasons = results.decision(row.id), results.reasons(row.id)
    return replace(
        row,
        status=results.status(row.id),
        verdict=decision.verdict if decision else "",
        note=decision.note if decision else "",
        headings=tuple(dict.fromkeys(reason.heading for reason in reasons)),
        corrected=any(act.kind != DECISION and act.value for act in results.work_on(row.id).acts),
        doubtful=row.doubtful or bool(reasons),
    )
