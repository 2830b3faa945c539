"""From a results file to a report."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fastlm.batch.inputs import outputs_from
from fastlm.batch.store import Results
from fastlm.core.errors import ArgumentError
from fastlm.core.result import EXCLUDED
from fastlm.core.version import __version__
from fastlm.core.writing.atomic import Note
from fastlm.formats.files import PathLike, suffix_of
from fastlm.formats.table import encoded
from fastlm.parallel.workers import Crash, Workers, jobs_for
from fastlm.report.drawing import Subject, draw
from fastlm.report.gallery import Gallery
from fastlm.report.page import Entry, failure_entry, page, result_entry

SCANS_PER_JOB = 50  # a worker process takes as long to start as this many take to draw


@dataclass(frozen=True)
class Report:
    """What `write_report` wrote."""

    statuses: Counter[str]
    pictures: Path | None  #: the folder that must stay beside the page; None if the page holds its pictures
    stand_ins: dict[str, str]  #: id to cause, for the results that are shown without their scans


def write_report(
    results: Results,
    path: PathLike,
    *,
    color: bool = False,
    root: PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    executor: Any = None,
    progress: Callable[[int, int], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> Report:
    """Write a page about an open results file. The scans are read again, from below `root` if they have moved.

    An excluded scan is listed with its note, and has no picture.
    """
    if suffix_of(path, (".html", ".htm")) is None:
        raise ArgumentError(f"{path}: a report's name must end in .html")
    failures, excluded = results.failures, results.excluded
    ids = [scan_id for scan_id in (*failures, *results) if scan_id not in excluded]
    moved = [] if root is None else [Path(root, scan_id) for scan_id in ids]
    outputs = outputs_from(results, "report", sources=moved, overwrite=overwrite)
    outputs.check(path)
    note = Note(results.path)
    gallery = Gallery(Path(path), len(ids), outputs.readers(path), note)
    entries: list[Entry] = []
    waiting: list[tuple[Entry, str]] = []
    stand_ins: dict[str, str] = {}

    def subjects() -> Iterator[Subject]:
        for scan_id in ids:
            source, result = results.source(scan_id), results.get(scan_id)
            if root is not None:
                source = replace(source, path=str(Path(root).absolute() / scan_id))
            entry = result_entry(scan_id, result) if result else failure_entry(scan_id, failures[scan_id])
            entries.append(entry)
            subject = Subject(source, result)
            name = subject.name(ascii((scan_id, __version__, color)))
            entry["picture"] = gallery.find(name)
            if not entry["picture"] and (result or failures[scan_id].code != "crashed"):
                waiting.append((entry, name))
                yield subject

    with note.kept(), Workers(jobs_for(len(ids) // SCANS_PER_JOB, jobs, executor), executor, on_compile) as workers:
        for drawn, (index, outcome) in enumerate(workers.unordered(draw, subjects(), color), 1):
            jpeg, remark = (b"", "No picture: drawing it crashed") if isinstance(outcome, Crash) else outcome
            entry, name = waiting[index]
            if jpeg:
                entry["picture"] = gallery.add(name, jpeg, stand_in=bool(remark))
            if remark and entry["status"] != "failed":
                entry["warning"] = stand_ins[entry["id"]] = remark
            if progress:
                progress(len(entries) - len(waiting) + drawn, len(ids))
    outputs.write(path, encoded(page(entries, results)))
    gallery.sweep()
    statuses = Counter([*(entry["status"] for entry in entries), *[EXCLUDED] * len(excluded)])
    return Report(statuses, None if gallery.embedded else gallery.folder, stand_ins)
