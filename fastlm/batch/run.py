"""Landmarking many scans into one results file, doing only what the file lacks."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from fastlm.batch.carrying import carry_work
from fastlm.batch.fingerprint import is_untouched
from fastlm.batch.fitting import Setup
from fastlm.batch.following import follow_scans
from fastlm.batch.hinting import read_hints
from fastlm.batch.job import Job, Outcome
from fastlm.batch.moving import moving_advice
from fastlm.batch.naming import name_scans
from fastlm.batch.runner import Runner, plan_job
from fastlm.batch.store import Header, ResultsWriter, StoredTemplate
from fastlm.batch.store.work import HINTS, UNITS, Work
from fastlm.batch.store.writer import MadeOtherwise
from fastlm.core.errors import ArgumentError
from fastlm.core.landmarks import Landmarks
from fastlm.core.result import EXCLUDED
from fastlm.core.scan import Scan
from fastlm.core.units import parse_units
from fastlm.core.version import __version__
from fastlm.formats import as_scan
from fastlm.formats.listing import PathLike
from fastlm.model import Model, load_model
from fastlm.parallel.workers import check_parallelism


@dataclass(frozen=True, repr=False)
class Summary:
    """How the scans of a call stand, whether it processed them or an earlier one did."""

    ok: tuple[str, ...]
    review: tuple[str, ...]
    failures: Mapping[str, str]  #: scan id to message
    processed: int  #: how many this call worked on; the others were up to date
    duplicates: list[tuple[str, ...]]  #: the groups of ids, in the whole file, whose scans have the same content
    warnings: tuple[str, ...]  #: hints and corrections that were given and not used
    renamed: Mapping[str, str]  #: scan id to the id that the scan had before this call
    excluded: tuple[str, ...] = ()  # these are in none of `ok`, `review` and `failures`

    def __repr__(self) -> str:
        excluded = f", {len(self.excluded)} excluded" if self.excluded else ""
        return f"<Summary: {len(self.ok)} ok, {len(self.review)} to review, {len(self.failures)} failed{excluded}>"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Of a run, as `detect_many` describes them."""

    jobs: int | None = None
    executor: Any = None
    units: str | float | None = None
    hints: PathLike | Landmarks | Mapping[str, Landmarks] | None = None
    retry: bool = False
    carry: PathLike | None = None
    progress: Callable[[int, int], None] | None = None
    on_failure: Callable[[str], None] | None = None
    on_compile: Callable[[], None] | None = None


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
    Landmarks for all. `carry` is a results file whose corrections, decisions, scales and hints come over.
    `executor` is an Executor, a Dask client or a scheduler's address. `progress` gets (done, total), and `on_failure`
    each failure's message. A few scans that are added to a file of over 64 MB stay in the journal beside it.
    """
    check_parallelism(jobs, executor)
    scans, folder = name_scans(paths, root, Path(output))
    setup, header = prepare(model, method, landmark_set)
    options = Options(
        jobs=jobs,
        executor=executor,
        units=units,
        hints=hints,
        retry=retry,
        carry=carry,
        progress=progress,
        on_failure=on_failure,
        on_compile=on_compile,
    )
    return run_scans(scans, folder, output, setup, header, options)


def run_scans(
    scans: Mapping[str, Any], folder: str | None, output: PathLike, setup: Setup, header: Header, options: Options
) -> Summary:
    """Bring the file up to date with these scans, whose ids start from `folder`. One job takes them in their order."""
    stated = None if options.units is None else repr(parse_units(options.units))
    carry, progress, on_failure = options.carry, options.progress, options.on_failure
    files = _files(scans)
    hints_of, warnings = read_hints(options.hints, files, setup.model)
    try:
        writer = ResultsWriter(output, replace(header, root=folder or ""), files.values(), brief=True)
    except MadeOtherwise as error:
        raise MadeOtherwise(f"{error}; {moving_advice(Path(output), folder, header, setup.model)}") from None
    with writer, Runner(writer, setup, options.jobs, options.executor, options.on_compile) as runner:
        if folder:
            writer.set_root(folder)

        def scan_of(scan_id: str) -> Path | Scan:
            return _scan(scans[scan_id])

        touched = {i for i in scans if not (writer.has(i) and is_untouched(scan_of(i), writer.source(i)))}
        writer.expect(len(touched))
        look = partial(runner.look, scan_of)
        renamed, stranded = follow_scans(writer, files, touched, look)
        touched.update(renamed.values(), renamed)
        warnings += stranded + ([] if carry is None else carry_work(carry, writer, files, look))

        def work_for(scan_id: str) -> Work:
            done = writer.work_on(scan_id)
            return done.stating(UNITS, stated).stating(HINTS, hints_of(scan_id, done))

        def job_for(scan_id: str) -> Job:
            # A failure's message names its file.
            again = (options.retry or scan_id in renamed) and scan_id not in writer
            return plan_job(writer, scan_id, scan_of(scan_id), work_for(scan_id), again)

        waiting = [scan_id for scan_id in scans if scan_id in touched or not job_for(scan_id).is_current()]
        faults: dict[str, str] = {}
        processed = 0
        if waiting:
            if progress:
                progress(0, len(waiting))
            for done, (scan_id, outcome) in enumerate(runner.run(waiting, job_for), 1):
                writer.set_work(scan_id, work_for(scan_id).bound(outcome.source))
                processed += _store(writer, scan_id, outcome)
                if outcome.fault and outcome.result is None and writer.status(scan_id) != EXCLUDED:
                    faults[scan_id] = outcome.fault
                    if on_failure:
                        on_failure(outcome.fault)
                if progress:
                    progress(done, len(waiting))
        return _summarise(writer, scans, faults, processed, warnings, renamed)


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
    header = Header(loaded.landmark_set(name).names, template, loaded.digest, path, method, name)
    return Setup(loaded, method, name, __version__), header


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
    writer: ResultsWriter,
    ids: Iterable[str],
    faults: Mapping[str, str],
    processed: int,
    warnings: list[str],
    renamed: Mapping[str, str],
) -> Summary:
    messages = writer.failures | dict(faults)
    groups: dict[str, list[str]] = {"ok": [], "review": [], "failed": [], EXCLUDED: []}
    for scan_id in sorted(ids):
        groups["failed" if scan_id in faults else writer.status(scan_id)].append(scan_id)
    ok, review, excluded = (tuple(groups[status]) for status in ("ok", "review", EXCLUDED))
    warnings += [
        f"{scan_id}: it stays excluded, although its surface has changed since; if that made it usable, undo it"
        for scan_id, decision in writer.excluded.items()
        if decision.outdated
    ]
    failures = {scan_id: messages[scan_id] for scan_id in groups["failed"]}
    return Summary(ok, review, failures, processed, writer.duplicates, (*warnings,), renamed, excluded)


def _files(scans: Mapping[str, Any]) -> dict[str, Path | None]:
    return {scan_id: path if isinstance(path := _scan(scan), Path) else None for scan_id, scan in scans.items()}


def _scan(scan: Any) -> Path | Scan:
    if isinstance(scan, Path) and scan.is_absolute():
        return scan
    return Path(os.path.abspath(scan)) if isinstance(scan, str | os.PathLike) else as_scan(scan)
