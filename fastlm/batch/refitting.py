"""Bringing a stored result into line with new work on its scan: the steps that `correct` and the editor share."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastlm.batch.fingerprint import hash_scan, is_untouched
from fastlm.batch.fitting import ANOTHER_FACE, OUTDATED, Setup, with_hidden
from fastlm.batch.job import Outcome, applying
from fastlm.batch.run import prepare
from fastlm.batch.store import Results, Source
from fastlm.batch.store.appending import Appender
from fastlm.batch.store.records import TRACKED
from fastlm.batch.store.work import HIDDEN, POINT, Work, placed, placing
from fastlm.core.errors import ArgumentError, LandmarkError, ModelError, ScanError
from fastlm.formats.listing import PathLike
from fastlm.model import Model
from fastlm_kernels.arrays import Floats


def setup_of(results: Results, model: Model | PathLike | None) -> Setup | None:
    """None if the model that made the results is no longer where it was, and none is given."""
    header = results.header
    with suppress(*(() if model else (ModelError, ArgumentError))):
        method = "auto" if header.method == TRACKED else header.method
        setup, wanted = prepare(model or header.model_path or None, method, header.landmark_set)
        if wanted.model_digest != header.model_digest:
            raise ArgumentError(f"{results.path}: it was made with another model; give that one, or none")
        return setup
    return None


def with_points(results: Results, scan_id: str, points: Mapping[str, Floats]) -> Work:
    """Whoever corrects a scan has seen it as it is now, and so confirms the corrections that its result shows."""
    result, source = results.get(scan_id), results.source(scan_id)
    shown = {name: result.landmarks[name] for name in result.manual} if result else {}
    work = results.work_on(scan_id).withdrawing([(HIDDEN, name) for name in points], source)
    return work.changed(placing({**shown, **points}, source))


def scan_file(scan_id: str, source: Source) -> Path:
    """The scan's file, if it still is what was landmarked."""
    if not source.path:
        raise ScanError(f"{scan_id}: it was given as arrays, so there is no file to refit; use detect(pinned=...)")
    path = Path(source.path)
    if not (is_untouched(path, source) or (source.sha256 and hash_scan(path) == source.sha256)):
        raise ScanError(f"{path}: it has changed or moved since it was landmarked; run fastlm detect on it first")
    return path


def store_refit(writer: Appender, scan_id: str, work: Work, outcome: Outcome) -> None:
    writer.set_work(scan_id, work.bound(outcome.source))
    if outcome.result is None:  # it had a result only by a person's help
        writer.fail(scan_id, outcome.fault, outcome.source)
    else:
        writer.put(scan_id, outcome.result, outcome.source, outcome.automatic)


def is_warped(results: Results, setup: Setup | None, scan_id: str) -> bool:
    """Whether corrections warp the stored result. Refitted alone, a tracked frame would jump from the others."""
    if setup is None:
        return True
    tracked = results.header.method == TRACKED and scan_id in results
    return tracked and not np.isnan(results.automatic(scan_id).points).any()


def warp_stored(results: Results, scan_id: str, work: Work) -> Outcome:
    """What stands in for a refit, where `is_warped` says so."""
    from fastlm.batch.warping import warped  # here, since it loads the kernels

    # With no stamp, so that a run which has the model again refits the scan.
    source, tracked = applying(work, results.source(scan_id)), results.header.method == TRACKED
    source = source if tracked else replace(source, stamp="")
    if scan_id not in results:
        return Outcome(Source(), fault=f"{scan_id}: it has no result, and its model is gone; use detect --carry first")
    acts = [act for act in work.in_force(source).values() if act.name in results.landmark_names]
    pinned, automatic = placed(act for act in acts if act.holds_on(source)), results.automatic(scan_id)
    if not pinned and np.isnan(automatic.points).any():
        return Outcome(source, fault=f"{source.path or scan_id}: no face was found without the corrections")
    try:
        hidden = json.loads(results.source(scan_id).hidden or "[]")
        result = warped(results[scan_id], automatic, pinned, scan_id, hidden, tracked)
    except LandmarkError as error:
        return Outcome(Source(), fault=str(error))
    if all(act.holds_on(source) for act in acts):
        answered = OUTDATED[POINT].code, OUTDATED[HIDDEN].code, ANOTHER_FACE.code
        reasons = tuple(reason for reason in result.reasons if reason.code not in answered)
        result = replace(result, reasons=reasons)
    return Outcome(source, with_hidden(result, source), automatic)
