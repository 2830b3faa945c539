"""Bringing back landmarks that a person moved, and refitting the scans through them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

from fastlm.batch.edits import Owners, find_edits
from fastlm.batch.fitting import check_near
from fastlm.batch.job import Job, Outcome
from fastlm.batch.refitting import is_warped, scan_file, setup_of, store_refit, warp_stored, with_points
from fastlm.batch.runner import Runner, plan_job
from fastlm.batch.store import Results, ResultsWriter, Source
from fastlm.batch.store.work import POINT, Work, placed
from fastlm.core.errors import ArgumentError, LandmarkError, ScanError
from fastlm.core.landmarks import Landmarks, unknown_name
from fastlm.formats.labels import read_labels
from fastlm.formats.listing import PathLike
from fastlm.model import Model
from fastlm.parallel.workers import check_parallelism
from fastlm_kernels.arrays import Floats


@dataclass(frozen=True)
class Corrected:
    moved: Mapping[str, tuple[str, ...]]  # scan id to the landmarks that changed; none if the file had no news
    faults: tuple[str, ...]  # a message for each scan or file that was left as it was
    warped: bool = False  # whether the model was not at hand, so that the results were warped and not refitted


def correct(
    results: PathLike,
    files: Iterable[PathLike] = (),
    *,
    undo: Iterable[str] = (),
    all_mine: bool = False,
    model: Model | PathLike | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: Callable[[int, int], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> Corrected:
    """Store the landmarks that a person moved in `files`, as manual, and refit their scans through them.

    `undo` lists the ids whose corrections are withdrawn. `all_mine` takes a file even if its points look like those
    of another fit. The model is by default the one that the file names.
    """
    check_parallelism(jobs, executor)
    with ResultsWriter(results, brief=True) as writer:
        setup = setup_of(writer, model)
        scans = {scan_id: path or None for scan_id, path in writer.paths.items()}
        labels = read_labels(files, scans, writer.landmark_names, owner_of=Owners(writer).of)
        given = [*labels.renamed, *((labels.files[scan_id], scan_id, found) for scan_id, found in labels.found.items())]
        undo, corrections, named = [*undo], writer.corrections if undo else {}, {scan_id for _, scan_id, _ in given}
        for scan_id in undo:
            if scan_id not in corrections or scan_id not in scans or scan_id in named:
                raise ArgumentError(f"{results}: {scan_id} has no corrections to undo, or is also being corrected")
        if not (undo or given or labels.unmatched):
            raise ArgumentError("no landmark files were given")
        edits, faults = _gather_edits(writer, given, all_mine)
        faults[:0] = labels.unmatched.values()
        works = {scan_id: with_points(writer, scan_id, points) for scan_id, points in edits.items() if points}
        works |= {scan_id: writer.work_on(scan_id).without(POINT) for scan_id in undo}
        moved = {scan_id: tuple(points) for scan_id, points in edits.items()}
        moved |= {scan_id: corrections[scan_id].landmarks.names for scan_id in undo}

        def store(outcomes: Iterable[tuple[str, Outcome]]) -> None:
            for done, (scan_id, outcome) in enumerate(outcomes, 1):
                if outcome.fault and (scan_id not in undo or not outcome.source.sha256):
                    del moved[scan_id]
                    faults.append(outcome.fault)
                else:
                    with writer.together():
                        store_refit(writer, scan_id, works[scan_id], outcome)
                if progress:
                    progress(done, len(works))

        refitted = {scan_id: work for scan_id, work in works.items() if not is_warped(writer, setup, scan_id)}
        warps = ((one, warp_stored(writer, one, work)) for one, work in works.items() if one not in refitted)
        if setup is None:
            store(warps)
        else:
            with Runner(writer, setup, jobs, executor, on_compile) as runner:
                store(chain(warps, _refit(runner, writer, refitted)))
    return Corrected(moved, tuple(faults), setup is None)


def _gather_edits(
    results: Results, given: Iterable[tuple[Path, str, Landmarks]], all_mine: bool
) -> tuple[dict[str, dict[str, Floats]], list[str]]:
    """Scan id to the points that a person moved, and a message for each file that is not used."""
    edits: dict[str, dict[str, Floats]] = {}
    faults = []
    for file, scan_id, landmarks in given:
        standing = placed(results.work_on(scan_id).in_force(results.source(scan_id)).values())
        found = find_edits(landmarks, results.fits(scan_id), standing)
        try:
            if unknown := [name for name in found.moved if name not in results.landmark_names]:
                raise LandmarkError(f"{file}: {unknown_name(unknown[0], results.landmark_names)}")
            if found.foreign and not all_mine:
                _refuse_another_fit(results, scan_id, found.moved, file)
            edits[scan_id] = edits.get(scan_id, {}) | found.moved
        except LandmarkError as error:
            faults.append(str(error))
    return edits, faults


def _refuse_another_fit(results: Results, scan_id: str, moved: Mapping[str, Floats], file: Path) -> NoReturn:
    advice = "if a person placed them all on this scan, add --all-mine"
    if result := results.get(scan_id):
        try:
            check_near(Landmarks(moved, [*moved.values()]), result.dense, result.mm_per_unit, f"{file}: {scan_id}")
        except LandmarkError as error:  # or else the stored result has missed the face
            raise LandmarkError(f"{error} Or {advice}") from None
    raise LandmarkError(
        f"{file}: {len(moved)} points of {scan_id} differ as those of another fit do; if they were exported from "
        f"other results, use detect --carry, or {advice}"
    )


def _refit(runner: Runner, results: Results, works: Mapping[str, Work]) -> Iterator[tuple[str, Outcome]]:
    planned: dict[str, Job] = {}
    for scan_id, work in works.items():
        try:
            planned[scan_id] = plan_job(results, scan_id, scan_file(scan_id, results.source(scan_id)), work, again=True)
        except ScanError as error:
            yield scan_id, Outcome(Source(), fault=str(error))
    yield from runner.run([*planned], planned.__getitem__)
