"""Keeping a results file in step with scans that were renamed, moved, copied or saved anew."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from fastlm.batch.store import ResultsWriter
from fastlm.batch.tracing import Look, trace


def follow_scans(
    writer: ResultsWriter, files: Mapping[str, Path | None], touched: Collection[str], look: Look
) -> tuple[dict[str, str], list[str]]:
    """Give each scan what is stored of it under other ids. `touched` are those that are new or may have changed.

    Returns the former id of each scan that has another now, and warnings.
    """
    sources = {scan_id: writer.source(scan_id) for scan_id in (*writer, *writer.failures)}
    by_case = {str(file).casefold(): file for file in files.values() if file}
    known = {*sources, *writer.work, *writer.refitted}  # a carry that was cut short leaves work that has no result
    absent = {old for old in known - files.keys() if old not in sources or _is_gone(sources[old].path, by_case)}
    unsigned = [scan_id for scan_id in files if scan_id in writer and not sources[scan_id].surface]
    at_stake = absent or writer.work or writer.refitted or any(scan_id in sources for scan_id in touched)
    if not (unsigned or absent or (touched and at_stake)):
        return {}, []

    seen = {scan_id: sources[scan_id] for scan_id in files if scan_id in sources}
    seen |= {scan_id: reading.source for scan_id, reading in look(sorted({*touched, *unsigned}), False).items()}
    for scan_id in unsigned:  # stored in format 1
        if seen[scan_id].sha256 == sources[scan_id].sha256 and seen[scan_id].surface:
            writer.set_source(scan_id, replace(sources[scan_id], surface=seen[scan_id].surface))
            writer.set_work(scan_id, writer.work_on(scan_id).bound(seen[scan_id]))

    found = trace(writer, seen, {scan_id: scan_id for scan_id in files if scan_id in known}, absent, look)
    former = {old: scan_id for old, scan_id in found.heirs.items() if old != scan_id}
    origins = {
        scan_id: olds
        for scan_id, olds in found.origins.items()
        if any(old != scan_id and (old in former or old in writer.work or old in writer.refitted) for old in olds)
    }
    moves = {scan_id: olds[-1] for scan_id, olds in origins.items() if former.get(olds[-1]) == scan_id}
    if origins:
        writer.follow(origins, moves, former)
    for scan_id in moves:
        if writer.has(scan_id):
            writer.set_source(scan_id, replace(writer.source(scan_id), path=str(files[scan_id] or "")))
    arrived = any(scan_id not in found.origins for scan_id in seen)
    stranded = sorted(old for old in absent if arrived and old not in former and old in writer.work)
    return {scan_id: old for old, scan_id in former.items()}, [
        f"{old}: its file is gone, and none of the new scans is the same; its result and the work on it stay as {old}"
        for old in stranded
    ]


def _is_gone(path: str, by_case: Mapping[str, Path]) -> bool:
    if not os.path.exists(path):
        return bool(path)
    # Where letter case does not count, a name whose case was changed still opens the file.
    namesake = by_case.get(path.casefold())
    return namesake is not None and str(namesake) != path and namesake.exists() and namesake.samefile(path)
