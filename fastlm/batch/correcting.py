"""Bringing back landmarks that a person moved, and refitting the scans through them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.batch.fingerprint import hash_scan
from fastlm.batch.job import Job
from fastlm.batch.labels import read_labels
from fastlm.batch.listing import PathLike
from fastlm.batch.parallel import Workers, check_parallelism, jobs_for
from fastlm.batch.run import prepare, work
from fastlm.errors import ArgumentError, FastlmError, LandmarkError, ScanError
from fastlm.landmarks import Landmarks, unknown_name
from fastlm.model import Model
from fastlm.store import Correction, Results, ResultsWriter
from fastlm.store.records import landmarks_from_text, landmarks_to_text

UNMOVED_MM = 0.05  # less than anyone drags a point, and more than two decimals lose
UNMOVED_FRACTION = 1e-5  # of a coordinate: what the six digits that MeshLab writes can lose
NO_LANDMARKS = Landmarks([], [])


@dataclass(frozen=True)
class Corrected:
    moved: Mapping[str, tuple[str, ...]]  # scan id to the landmarks that changed; none if the file had no news
    faults: tuple[str, ...]  # a message for each scan or file that was left as it was


def correct(
    results: PathLike,
    files: Iterable[PathLike] = (),
    *,
    undo: Iterable[str] = (),
    model: Model | PathLike | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: Callable[[int, int], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> Corrected:
    """Store the landmarks that differ in `files` from the results, as manual, and refit their scans through them.

    `undo` lists the ids whose corrections are withdrawn. The model is by default the one that the file names.
    """
    check_parallelism(jobs, executor)
    with ResultsWriter(results) as writer:
        header = writer.header
        setup, wanted = prepare(model or header.model_path or None, header.method, header.landmark_set)
        if wanted.model_digest != header.model_digest:
            raise ArgumentError(f"{results}: it was made with another model; give that one with --model")
        scans = {scan_id: writer.source(scan_id).path or None for scan_id in (*writer, *writer.failures)}
        labels = read_labels(files, scans, writer.landmark_names)
        given = dict(labels.found)
        for scan_id in undo:
            if scan_id not in writer.corrections or scan_id in given:
                raise ArgumentError(f"{results}: {scan_id} has no corrections to undo, or is also being corrected")
            given[scan_id] = NO_LANDMARKS
        if not given and not labels.unmatched:
            raise ArgumentError("no landmark files were given")
        faults = list(labels.unmatched.values())
        moved, planned = {}, {}
        for scan_id, landmarks in given.items():
            try:
                moved[scan_id], correction = _compare(writer, scan_id, landmarks, labels.files.get(scan_id))
                if moved[scan_id]:
                    planned[scan_id] = _job(writer, scan_id, correction)
            except FastlmError as error:
                moved.pop(scan_id, None)
                faults.append(str(error))
        with Workers(jobs_for(len(planned), jobs, executor), executor, on_compile) as workers:
            for done, (scan_id, outcome) in enumerate(work(workers, writer, setup, [*planned], planned.__getitem__), 1):
                correction = planned[scan_id].correction or Correction("", NO_LANDMARKS)
                if outcome.fault and correction.landmarks:
                    del moved[scan_id]
                    faults.append(outcome.fault)
                else:
                    writer.set_correction(scan_id, correction)
                    if outcome.result is None:  # it had a result only by its corrections
                        writer.fail(scan_id, outcome.fault, outcome.source)
                    else:
                        writer.put(scan_id, outcome.result, outcome.source, outcome.automatic)
                if progress:
                    progress(done, len(planned))
    return Corrected(moved, tuple(faults))


def _compare(
    results: Results, scan_id: str, landmarks: Landmarks, file: Path | None
) -> tuple[tuple[str, ...], Correction | None]:
    """The names of the landmarks that change, and the scan's corrections after that. No file withdraws them."""
    if file is None:
        return results.corrections[scan_id].landmarks.names, None
    sha256 = results.source(scan_id).sha256
    old = results.corrections_for(scan_id, sha256)
    # A point that lies where fastlm once put it was exported and left alone, whichever fit it came from.
    known = [old.landmarks, *map(landmarks_from_text, old.superseded)]
    superseded, mm_per_unit = old.superseded, np.inf
    if scan_id in results:
        latest = results.fitted(scan_id)
        known += [results.automatic(scan_id), latest]
        superseded = tuple(dict.fromkeys((*superseded, landmarks_to_text(latest))))
        mm_per_unit = results[scan_id].mm_per_unit
    moved = {}
    for name, point in landmarks.items():
        if np.isnan(point[0]):
            continue
        if name not in results.landmark_names:
            raise LandmarkError(f"{file}: {unknown_name(name, results.landmark_names)}")
        slack = UNMOVED_MM / mm_per_unit + UNMOVED_FRACTION * np.abs(point)
        if not any(name in other and (np.abs(other[name] - point) <= slack).all() for other in known):
            moved[name] = point
    points = {**old.landmarks, **moved}
    return tuple(moved), Correction(sha256, Landmarks(points, [*points.values()]), superseded)


def _job(results: Results, scan_id: str, correction: Correction | None) -> Job:
    source = results.source(scan_id)
    if not source.path:
        raise ScanError(f"{scan_id}: it was given as arrays, so there is no file to refit; use detect(pinned=...)")
    if not source.sha256 or hash_scan(Path(source.path)) != source.sha256:
        raise ScanError(
            f"{source.path}: it has changed or moved since it was landmarked; run fastlm detect on it first"
        )
    return Job(scan_id, Path(source.path), correction=correction, stored=source, again=True)
