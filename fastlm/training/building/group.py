"""The scans of a build: which of them are still in, and running a task over them."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastlm.core.errors import ArgumentError, ModelError
from fastlm.formats import as_scan
from fastlm.formats.listing import list_scans
from fastlm.parallel.workers import Crash, Workers
from fastlm.training.building.tasks import Job, Survey, attempt

FEWEST_SCANS = 5  # a mean of fewer is little more than one of them


def with_ids(scans: Any) -> Mapping[str, Any]:
    """Id to scan. Files get the ids that `detect_many` gives them, and other scans their place in the list, from 0."""
    if isinstance(scans, Mapping):
        if not all(isinstance(scan_id, str) and scan_id for scan_id in scans):
            raise ArgumentError("each scan's id must be some text")
        return scans
    listed = list(scans) if isinstance(scans, Iterable) and not isinstance(scans, str) else [scans]
    if all(isinstance(scan, str | os.PathLike) for scan in listed):
        return list_scans(listed)
    return {str(place): scan for place, scan in enumerate(listed)}


def require(usable: int, given: int, reasons: Iterable[str] = ()) -> None:
    if usable < FEWEST_SCANS:
        count = f"only {given} were given" if usable == given else f"only {usable} of the {given} given are usable"
        example = next((f" ({reason})" for reason in reasons), "")
        raise ModelError(f"a model needs at least {FEWEST_SCANS} usable scans, and {count}{example}")


@dataclass
class Group:
    scans: Mapping[str, Any]
    workers: Workers
    progress: Callable[[], None]  # called for each scan that a task finishes
    on_failure: Callable[[str], None]
    surveys: dict[str, Survey] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # id to reason

    def run(
        self, task: Callable[[Any, Job], Any], ids: list[str], shared: Any = None, *, final: bool
    ) -> dict[str, Any]:
        """Id to value, in the order of `ids`, for the scans on which the task succeeds.

        A `final` failure leaves its scan out of the model. After any other, the scan gets another chance.
        """
        values, reasons = {}, {}
        for index, value in self.workers.unordered(attempt, map(self._job, ids), (task, shared)):
            scan_id = ids[index]
            if isinstance(value, Crash):
                value = f"{self._job(scan_id).name}: it crashed the process that worked on it ({value.cause})"
            if not isinstance(value, str):
                values[scan_id] = value
            else:
                reasons[scan_id] = value
                if final:
                    self.left_out[scan_id] = value
                    self.on_failure(value)
            self.progress()
        if len(values) < (FEWEST_SCANS if final else 1):
            for reason in () if final else reasons.values():
                self.on_failure(reason)
            require(len(values), len(self.scans), reasons.values())
        return {scan_id: values[scan_id] for scan_id in ids if scan_id in values}

    def _job(self, scan_id: str) -> Job:
        scan = self.scans[scan_id]
        if isinstance(scan, str | os.PathLike):
            return Job(os.path.abspath(scan), Path(os.path.abspath(scan)), self.surveys.get(scan_id))
        return Job(f"scan {scan_id}", as_scan(scan), self.surveys.get(scan_id))
