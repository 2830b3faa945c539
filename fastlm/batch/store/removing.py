"""Erasing scans from a results file."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from fastlm.batch.store.writer import ResultsWriter, unknown_id


@dataclass(frozen=True)
class Removed:
    path: str  # of the scan's own file, which is left alone
    twins: tuple[str, ...]  # the ids that remain and have the same content


def remove_scans(results: str | os.PathLike[str], ids: Iterable[str]) -> dict[str, Removed]:
    """Write the file anew without these scans. If one id is unknown, none is removed."""
    ids = dict.fromkeys([ids] if isinstance(ids, str) else ids)
    with ResultsWriter(results) as writer:
        for scan_id in ids:
            if not writer.has(scan_id) and scan_id not in writer.work:
                raise unknown_id(writer, scan_id, ", so nothing was removed")
        group_of = {scan_id: group for group in writer.duplicates for scan_id in group}
        removed = {}
        for scan_id in ids:
            twins = tuple(other for other in group_of.get(scan_id, ()) if other not in ids)
            removed[scan_id] = Removed(writer.source(scan_id).path if writer.has(scan_id) else "", twins)
            writer.remove(scan_id)
    return removed
