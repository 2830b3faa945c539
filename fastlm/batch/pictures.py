"""A folder of pictures, one for each scan, that is kept up to date with a results file."""

import hashlib
import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL.PngImagePlugin import PngImageFile, PngInfo

from fastlm.batch.inputs import outputs_from
from fastlm.batch.store import Results, open_results
from fastlm.core.errors import FastlmError, ScanError
from fastlm.core.result import Result
from fastlm.formats import read_scan
from fastlm.formats.id_paths import paths_for
from fastlm.formats.listing import PathLike
from fastlm.parallel.workers import Crash, Workers, jobs_for

MARK = "fastlm"  # the key of the PNG text that tells a picture that is up to date


def draw_pictures(
    results: PathLike,
    ids: Iterable[str],
    folder: PathLike,
    *,
    jobs: int | None = None,
    executor: Any = None,
    progress: Callable[[int, int], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> list[str]:
    """Draw `folder/<id>.png` where it is missing or out of date, and return a message for each that cannot be."""
    faults = []
    with open_results(results) as stored:
        failures = stored.failures
        outputs = outputs_from(stored, "detect --pictures", folder=folder, overwrite=None)
        targets, waiting = paths_for(folder, (*stored, *failures), ".png"), []
        for scan_id in ids:
            if (scan_id in failures and failures[scan_id].code == "crashed") or not stored.source(scan_id).sha256:
                continue
            target, mark = targets[scan_id], _mark(stored, scan_id)
            try:
                if _read_mark(target) == mark:
                    outputs.keep(target)
                else:
                    outputs.check(target)
                    waiting.append((scan_id, mark))
            except FastlmError as error:
                faults.append(str(error))
        items = ((stored.source(scan_id).path, stored.get(scan_id), mark) for scan_id, mark in waiting)
        with Workers(jobs_for(len(waiting), jobs, executor), executor, on_compile) as workers:
            for done, (index, drawn) in enumerate(workers.unordered(_draw, items), 1):
                target = targets[waiting[index][0]]
                try:
                    if drawn is None:
                        outputs.delete(target)
                    elif isinstance(drawn, bytes):
                        outputs.write(target, drawn)
                    else:
                        faults.append(f"{target}: drawing it crashed" if isinstance(drawn, Crash) else drawn)
                except FastlmError as error:
                    faults.append(str(error))
                if progress:
                    progress(done, len(waiting))
    return faults


def _draw(_: None, item: tuple[str, Result | None, str]) -> bytes | str | None:
    """The PNG, or a fault, or None if the run has already said why there is nothing to draw."""
    from fastlm.picture.faces import picture

    path, result, mark = item
    text, file = PngInfo(), io.BytesIO()
    text.add_text(MARK, mark)
    try:
        picture(read_scan(path), result).save(file, "PNG", pnginfo=text, compress_level=1)
    except FastlmError as error:
        return None if result is None and isinstance(error, ScanError) else str(error)
    return file.getvalue()


def _mark(results: Results, scan_id: str) -> str:
    source, header = replace(results.source(scan_id), path="", stamp=""), results.header
    parts = header.model_digest, header.method, header.landmark_set, results.status(scan_id), source
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _read_mark(path: Path) -> str | None:
    with suppress(OSError, SyntaxError, ValueError), PngImageFile(path) as image:
        return image.info.get(MARK)
    return None
