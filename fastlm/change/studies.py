"""Comparing many pairs of a results file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from fastlm.batch.refitting import scan_file
from fastlm.batch.store import Results, Source, StoredTemplate
from fastlm.change.comparison import Stable, compare_results, stable_mask
from fastlm.change.surface import Surface
from fastlm.change.tables import COLUMNS, Row, cells, rows_of
from fastlm.core.errors import ArgumentError, FastlmError
from fastlm.core.result import EXCLUDED, Result
from fastlm.formats import read_scan
from fastlm.formats.files import PathLike, quote
from fastlm.formats.labels import ScanIndex
from fastlm.formats.sheets import read_sheet, title_key
from fastlm.measuring.definitions import possible_measures
from fastlm.measuring.regions import REGIONS
from fastlm.parallel.workers import Workers, jobs_for
from fastlm_kernels.arrays import Bools

EARLIER = ("before", "pre", "preop", "baseline", "first", "t0")
LATER = ("after", "post", "postop", "followup", "second", "t1")
PAIRS_PER_JOB = 10  # a worker process takes as long to start as this many take to compare


@dataclass(frozen=True)
class ListedPair:
    before: str  # an id or, if there is a fault, what the table says
    after: str
    others: tuple[str, ...]  # the rest of its row, such as the patient
    fault: str = ""


def read_pairs(path: PathLike, results: Results) -> tuple[list[str], list[ListedPair]]:
    """(the titles of the other columns, the pairs) of a CSV or Excel sheet with the columns before and after."""
    named = cache(ScanIndex([*results, *results.failures]).inside)
    sheet = read_sheet(Path(path), lambda name: bool(named(name)), several=True)
    keys = [title_key(title).removeprefix("scan").removesuffix("scan") for title in sheet.titles]
    found = [[column for column, key in enumerate(keys) if key in titles] for titles in (EARLIER, LATER)]
    if [len(columns) for columns in found] != [1, 1]:
        raise ArgumentError(f"{path}: it needs one column before and one after; it has {', '.join(sheet.titles)}")
    ends = [columns[0] for columns in found]
    others = [column for column, title in enumerate(sheet.titles) if title and column not in ends]
    pairs = []
    for line, row in sheet.rows:
        names, faults = [row[column] for column in ends], []
        for side, name in enumerate(names):
            if len(ids := named(name) if name else []) == 1:
                names[side] = ids[0]
            else:
                faults.append(f"{path}: line {line}: {quote(name)} fits {'several scans' if ids else 'no scan'}")
        if not faults and names[0] == names[1]:
            faults.append(f"{path}: line {line}: before and after are the same scan")
        pairs.append(ListedPair(names[0], names[1], tuple(row[column] for column in others), "; ".join(faults)))
    return [sheet.titles[column] for column in others], pairs


def study_header(titles: list[str]) -> list[str]:
    return [*COLUMNS, *(f"subject_{title}" if title in COLUMNS else title for title in titles)]


def compare_pairs(
    results: Results,
    pairs: list[ListedPair],
    *,
    stable: Stable = None,
    measures: PathLike | None = None,
    jobs: int | None = None,
    executor: Any = None,
    on_compile: Callable[[], None] | None = None,
) -> Iterator[tuple[ListedPair, Row, list[list[object]]]]:
    """For each pair, in order: itself, its status and reason, and its rows under `study_header`.

    A pair that fails, or has an excluded scan, has one row that says so.
    """
    possible_measures(results.landmark_names, measures, True, REGIONS)  # so that a fault is one error, and at once
    shared = _Shared(results.template, stable_mask(stable, results.template), measures)
    with Workers(jobs_for(len(pairs) // PAIRS_PER_JOB, jobs, executor), executor, on_compile) as workers:
        outcomes = workers.map(_compare, (_task(results, pair) for pair in pairs), shared)
        for pair, rows in zip(pairs, outcomes, strict=True):
            yield pair, rows[0], [[*cells(row, pair.before, pair.after), *pair.others] for row in rows]


@dataclass(frozen=True, eq=False)
class _Shared:
    template: StoredTemplate
    stable: Bools | None
    measures: PathLike | None


_Task = tuple[Result, Result, tuple[Source, Source], tuple[str, str]] | Row


def _task(results: Results, pair: ListedPair) -> _Task:
    if pair.fault:
        return {"status": "failed", "reason": pair.fault}
    for scan_id in (pair.before, pair.after):
        if results.status(scan_id) == EXCLUDED:
            return {"status": EXCLUDED, "reason": f"{scan_id} is excluded"}
        if scan_id not in results:
            return {"status": "failed", "reason": f"{scan_id} has no result"}
    sources = results.source(pair.before), results.source(pair.after)
    return results[pair.before], results[pair.after], sources, (pair.before, pair.after)


def _compare(shared: _Shared, task: _Task) -> list[Row]:
    if isinstance(task, dict):
        return [task]
    before, after, sources, names = task

    def surface(side: int) -> Surface:
        return Surface.of(read_scan(scan_file(names[side], sources[side])), (before, after)[side], names[side])

    try:
        change = compare_results(before, after, lambda: surface(0), surface(1), shared.template, shared.stable, names)
        return rows_of(change, shared.measures)
    except FastlmError as error:
        return [{"status": "failed", "reason": str(error)}]
