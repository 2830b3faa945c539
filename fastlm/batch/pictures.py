"""A folder of pictures, one for each scan, that is kept up to date with a results file."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL.PngImagePlugin import PngImageFile, PngInfo

from fastlm.atomic import replacing
from fastlm.batch.job import CRASHED
from fastlm.batch.listing import PathLike
from fastlm.batch.parallel import Crash, Workers, jobs_for
from fastlm.errors import FastlmError, ScanError
from fastlm.formats import read_scan
from fastlm.outputs import path_for
from fastlm.result import Result
from fastlm.store import Results, open_results

MARK = "fastlm"  # the key of the PNG text that tells our pictures from a user's, and new from old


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
        waiting = []
        for scan_id in ids:
            if CRASHED in failures.get(scan_id, "") or not stored.source(scan_id).sha256:
                continue
            target, mark = path_for(Path(folder).absolute(), scan_id, ".png"), _mark(stored, scan_id)
            found = _read_mark(target)
            if found is None and target.exists():  # it may be the scan's texture
                faults.append(f"{target}: it is not a picture that fastlm drew, so it is left as it is")
            elif found != mark:
                waiting.append((scan_id, target, mark))
        items = ((stored.source(scan_id).path, stored.get(scan_id), *rest) for scan_id, *rest in waiting)
        with Workers(jobs_for(len(waiting), jobs, executor), executor, on_compile) as workers:
            for done, (index, fault) in enumerate(workers.unordered(_draw, items), 1):
                if fault:
                    faults.append(f"{waiting[index][1]}: drawing it crashed" if isinstance(fault, Crash) else fault)
                if progress:
                    progress(done, len(waiting))
    return faults


def _draw(_: None, item: tuple[str, Result | None, Path, str]) -> str:
    from fastlm.picture import picture

    path, result, target, mark = item
    text = PngInfo()
    text.add_text(MARK, mark)
    try:
        image = picture(read_scan(path), result)
        with replacing(target) as temporary:
            image.save(temporary, "PNG", pnginfo=text, compress_level=1)
    except FastlmError as error:
        if result is None and isinstance(error, ScanError):  # the run has already said why there is nothing to draw
            target.unlink(missing_ok=True)
            return ""
        return str(error)
    return ""


def _mark(results: Results, scan_id: str) -> str:
    source, header = replace(results.source(scan_id), path="", stamp=""), results.header
    parts = header.model_digest, header.method, header.landmark_set, results.status(scan_id), source
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _read_mark(path: Path) -> str | None:
    with suppress(OSError, SyntaxError, ValueError), PngImageFile(path) as image:
        return image.info.get(MARK)
    return None
