"""Landmarking many scans into one results file, doing only what the file lacks."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import fastlm
from fastlm.batch.job import Job, Outcome, Setup, crashed, run_job
from fastlm.batch.listing import PathLike
from fastlm.batch.naming import name_scans
from fastlm.batch.parallel import Crash, Workers, check_parallelism, jobs_for
from fastlm.errors import ArgumentError
from fastlm.formats import as_scan
from fastlm.landmarks import Landmarks
from fastlm.model import Model, load_model
from fastlm.scan import Scan
from fastlm.store import Header, ResultsWriter, StoredTemplate
from fastlm.store.records import landmarks_to_text
from fastlm.units import parse_units


@dataclass(frozen=True, repr=False)
class Summary:
    """How the scans of a call stand, whether it processed them or an earlier one did."""

    ok: tuple[str, ...]
    review: tuple[str, ...]
    failures: Mapping[str, str]  # scan id to message
    processed: int  # how many this call worked on; the others were up to date
    duplicates: list[tuple[str, ...]]  # the groups of ids, in the whole file, whose scans have the same content
    warnings: tuple[str, ...]  # hints and corrections that were given and not used

    def __repr__(self) -> str:
        return f"<Summary: {len(self.ok)} ok, {len(self.review)} to review, {len(self.failures)} failed>"


def detect_many(
    paths: PathLike | Iterable[PathLike] | Mapping[str, Any],
    output: PathLike,
    jobs: int | None = None,
    executor: Any = None,
    *,
    model: Model | PathLike | None = None,
    method: str = "auto",
    units: str | float | None = None,
    hints: PathLike | Landmarks | Mapping[str, Landmarks] | None = None,
    landmark_set: str | None = None,
    root: PathLike | None = None,
    retry: bool = False,
    carry: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
    on_failure: Callable[[str], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> Summary:
    """Landmark files, folders, or a mapping from id to path or Scan, and store the results in `output`.

    Only what is new, changed or interrupted is done, and with `retry` the failures too. A scan that fails raises
    nothing: it is recorded. `hints` is a folder or table of landmarks, a mapping from id to Landmarks, or the same
    Landmarks for all. `carry` is a results file whose corrections are brought over. `executor` is an Executor, a
    Dask client or a scheduler's address. `progress` gets (done, total), and `on_failure` each failure's message.
    """
    check_parallelism(jobs, executor)
    stated = None if units is None else repr(parse_units(units))
    scans, folder = name_scans(paths, root, Path(output))
    setup, header = prepare(model, method, landmark_set)
    hints_of, warnings = _read_hints(hints, scans, setup.model)
    with ResultsWriter(output, replace(header, root=folder or "")) as writer:
        if folder:
            writer.set_root(folder)
        if carry is not None:
            from fastlm.batch.carrying import carry_corrections

            warnings += carry_corrections(carry, writer, _files(scans))

        def job_for(scan_id: str) -> Job:
            stored = writer.source(scan_id) if writer.has(scan_id) else None
            again = retry and scan_id not in writer
            correction = writer.corrections.get(scan_id)
            return Job(scan_id, _scan(scans[scan_id]), stated, hints_of(scan_id), correction, stored, again)

        waiting = [scan_id for scan_id in scans if not job_for(scan_id).is_done()]
        faults: dict[str, str] = {}
        processed = 0
        if waiting:
            with Workers(jobs_for(len(waiting), jobs, executor), executor, on_compile) as workers:
                if progress:
                    progress(0, len(waiting))
                for done, (scan_id, outcome) in enumerate(work(workers, writer, setup, waiting, job_for), 1):
                    processed += _store(writer, scan_id, outcome)
                    if outcome.fault and outcome.result is None:
                        faults[scan_id] = outcome.fault
                        if on_failure:
                            on_failure(outcome.fault)
                    if progress:
                        progress(done, len(waiting))
        return _summarise(writer, scans, faults, processed, warnings)


def prepare(model: Model | PathLike | None, method: str, landmark_set: str | None) -> tuple[Setup, Header]:
    """Load the model and check the options: what the workers need, and what the results file remembers."""
    path = os.path.abspath(model) if isinstance(model, str | os.PathLike) else ""
    if not (path or model is None or isinstance(model, Model)):
        raise ArgumentError(f"model must be a Model or a path, not {type(model).__name__}")
    loaded = model if isinstance(model, Model) else load_model(model)
    loaded.check_options(method, landmark_set)
    name = landmark_set or next(iter(loaded.landmark_sets))
    mesh = loaded.output_template
    template = StoredTemplate(mesh.id, mesh.vertices, mesh.triangles, mesh.mirror)
    header = Header(loaded.anchors(name).names, template, loaded.digest, path, method, name)
    return Setup(loaded, method, name, fastlm.__version__), header


def work(
    workers: Workers, writer: ResultsWriter, setup: Setup, ids: list[str], job_for: Callable[[str], Job]
) -> Iterator[tuple[str, Outcome]]:
    """Each scan's outcome, as it is ready. Those in flight when an earlier run died go first, one by one."""
    interrupted = writer.interrupted
    suspects = [scan_id for scan_id in ids if scan_id in interrupted]
    others = [scan_id for scan_id in ids if scan_id not in interrupted]

    def started() -> Iterator[Job]:
        for scan_id in others:
            if not workers.remote:
                writer.start(scan_id)
            yield job_for(scan_id)

    def settled(scan_id: str, value: Outcome | Crash) -> tuple[str, Outcome]:
        return scan_id, crashed(setup, job_for(scan_id), value.cause) if isinstance(value, Crash) else value

    if suspects:
        for scan_id, value in zip(suspects, workers.alone(run_job, map(job_for, suspects), setup), strict=True):
            yield settled(scan_id, value)
    for index, value in workers.unordered(run_job, started(), setup):
        yield settled(others[index], value)


def _store(writer: ResultsWriter, scan_id: str, outcome: Outcome) -> bool:
    """Whether the outcome was new."""
    if outcome.result is not None:
        writer.put(scan_id, outcome.result, outcome.source, outcome.automatic)
    elif not outcome.fault:
        if outcome.source != writer.source(scan_id):
            writer.set_source(scan_id, outcome.source)
        return False
    elif outcome.source.sha256 or scan_id not in writer:  # a file that is out of reach today keeps its result
        writer.fail(scan_id, outcome.fault, outcome.source)
    return True


def _summarise(
    writer: ResultsWriter, ids: Iterable[str], faults: Mapping[str, str], processed: int, warnings: list[str]
) -> Summary:
    messages = writer.failures | dict(faults)
    groups: dict[str, list[str]] = {"ok": [], "review": [], "failed": []}
    for scan_id in sorted(ids):
        groups["failed" if scan_id in messages else writer.status(scan_id)].append(scan_id)
    failures = {scan_id: messages[scan_id] for scan_id in groups["failed"]}
    return Summary(tuple(groups["ok"]), tuple(groups["review"]), failures, processed, writer.duplicates, (*warnings,))


def _read_hints(hints: Any, scans: Mapping[str, Any], model: Model) -> tuple[Callable[[str], str | None], list[str]]:
    """A function from id to `Job.hints`, and a warning for each file that was not used."""
    if hints is None or isinstance(hints, Landmarks):
        return lambda _: None if hints is None else landmarks_to_text(hints), []
    warnings = []
    if isinstance(hints, str | os.PathLike):
        from fastlm.batch.labels import read_labels

        known = {name for anchors in model.landmark_sets.values() for name in anchors.names}
        labels = read_labels(hints, _files(scans), known)
        if not labels.found and not labels.unmatched:
            warnings.append(f"{hints}: it holds no landmark files")
        hints = labels.found
        warnings += [f"not used as hints: {message}" for message in labels.unmatched.values()]
    if not isinstance(hints, Mapping) or not all(isinstance(value, Landmarks) for value in hints.values()):
        raise ArgumentError("hints must be a path, Landmarks, or a mapping from scan id to Landmarks")
    warnings += [f"not used as hints: no scan has the id {scan_id}" for scan_id in hints if scan_id not in scans]
    return lambda scan_id: landmarks_to_text(hints.get(scan_id)), warnings


def _files(scans: Mapping[str, Any]) -> dict[str, Path | None]:
    return {scan_id: path if isinstance(path := _scan(scan), Path) else None for scan_id, scan in scans.items()}


def _scan(scan: Any) -> Path | Scan:
    if isinstance(scan, Path) and scan.is_absolute():
        return scan
    return Path(os.path.abspath(scan)) if isinstance(scan, str | os.PathLike) else as_scan(scan)
