"""Running jobs for a results file, whose journal notes which are in flight."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from fastlm.batch.fitting import Setup
from fastlm.batch.job import Job, Outcome, crashed, run_job
from fastlm.batch.rehearsing import Rehearsal
from fastlm.batch.store import Results, ResultsWriter
from fastlm.batch.store.history import StoredFit
from fastlm.batch.store.work import HIDDEN, POINT, Work, placed
from fastlm.batch.tracing import Reading
from fastlm.core.reasons import as_reason
from fastlm.core.scan import Scan
from fastlm.parallel.workers import Crash, Workers, available_cores, jobs_for


def plan_job(results: Results, scan_id: str, scan: Path | Scan, work: Work, again: bool) -> Job:
    """The job that brings a scan's result into line with this work."""
    names = results.landmark_names
    usable = Work(tuple(act for act in work.acts if act.kind not in (POINT, HIDDEN) or act.name in names))
    stored = results.source(scan_id) if results.has(scan_id) else None
    last_fits: dict[str, StoredFit] = {}
    if pinned := placed(usable.acts):
        for fit in results.fits(scan_id):
            used = (name for name in fit.manual if name in pinned and (fit.landmarks[name] == pinned[name]).all())
            last_fits |= dict.fromkeys(used, fit)
    return Job(scan_id, scan, usable, stored, again, last_fits)


class Runner:
    """Workers start when there is first something to do, and again only if more of them are wanted."""

    def __init__(
        self,
        writer: ResultsWriter,
        setup: Setup,
        jobs: int | None,
        executor: Any,
        on_compile: Callable[[], None] | None,
    ) -> None:
        self._writer, self._setup = writer, setup
        self._jobs, self._executor, self._on_compile = jobs, executor, on_compile
        self._rehearsal: Rehearsal | None = None
        if executor is None and (jobs or available_cores()) > 1:
            self._on_compile = self._rehearsal = Rehearsal(setup, on_compile)
        self._workers: Workers | None = None
        self._size = 0

    def run(self, ids: list[str], job_for: Callable[[str], Job]) -> Iterator[tuple[str, Outcome]]:
        """Each scan's outcome, as it is ready. Those in flight when an earlier run died go first, one by one."""
        if not ids:
            return
        workers, setup, interrupted = self._workers_for(len(ids)), self._setup, self._writer.interrupted
        suspects = [scan_id for scan_id in ids if scan_id in interrupted]
        others = [scan_id for scan_id in ids if scan_id not in interrupted]

        def started() -> Iterator[Job]:
            for scan_id in others:
                if not workers.remote:
                    self._writer.start(scan_id)
                yield job_for(scan_id)

        def settled(scan_id: str, value: Outcome | Crash) -> tuple[str, Outcome]:
            return scan_id, crashed(setup, job_for(scan_id), value.cause) if isinstance(value, Crash) else value

        if suspects:
            for scan_id, value in zip(suspects, workers.alone(run_job, map(job_for, suspects), setup), strict=True):
                yield settled(scan_id, value)
        for index, value in workers.unordered(run_job, started(), setup):
            yield settled(others[index], value)

    def look(self, scan_of: Callable[[str], Path | Scan], ids: list[str], landmarks: bool) -> dict[str, Reading]:
        """Read these scans, find their landmarks if asked to, and store nothing."""
        writer, readings = self._writer, {}
        interrupted = writer.interrupted

        def job_for(scan_id: str) -> Job:
            stored = writer.source(scan_id) if writer.has(scan_id) else None
            return Job(scan_id, scan_of(scan_id), stored=stored, again=True, read_only=not landmarks)

        for scan_id, outcome in self.run(ids, job_for):
            readings[scan_id] = Reading(outcome.source, outcome.result.landmarks if outcome.result else None)
            if scan_id not in interrupted and as_reason(outcome.fault).code != "crashed":
                writer.finish(scan_id)
        return readings

    def _workers_for(self, count: int) -> Workers:
        jobs = jobs_for(count, self._jobs, self._executor)
        if self._workers is None or (jobs or 0) > self._size:
            self.close()
            self._workers, self._size = Workers(jobs, self._executor, self._on_compile), jobs or 0
        return self._workers

    def close(self) -> None:
        if self._workers:
            self._workers.close()
        self._workers = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
        if self._rehearsal:
            self._rehearsal.close()
