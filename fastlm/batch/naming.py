"""The ids of a run's scans, which must agree with those that the results file already has."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fastlm.batch.fingerprint import hash_scan
from fastlm.batch.store import Results, open_results
from fastlm.core.errors import ArgumentError
from fastlm.formats.listing import PathLike, absolute_paths, default_root, find_scans, give_ids


def name_scans(
    scans: PathLike | Iterable[PathLike] | Mapping[str, Any], root: PathLike | None, output: Path
) -> tuple[Mapping[str, Any], str | None]:
    """Id to scan, and the root of the ids; None for it if the caller chose them."""
    if isinstance(scans, Mapping):
        if root is not None:
            raise ArgumentError("a mapping gives the ids, so it takes no root")
        if not scans:
            raise ArgumentError("no scans were given")
        for scan_id in scans:
            if not isinstance(scan_id, str) or not scan_id or "\0" in scan_id:
                raise ArgumentError(f"a scan's id must be some text, not {scan_id!r}")
        return scans, None
    given = absolute_paths(scans)
    files = find_scans(given)
    folder = default_root(given) if root is None else Path(os.path.abspath(root))
    if not output.exists():
        return give_ids(files, folder), str(folder)
    with open_results(output) as stored:
        remembered = stored.header.root
        if root is None and remembered and all(file.is_relative_to(remembered) for file in files):
            folder = Path(remembered)
        named = give_ids(files, folder)
        _check_ids(named, stored, moved=root is not None)
    return named, str(folder)


def _check_ids(named: Mapping[str, Path], stored: Results, moved: bool) -> None:
    """Refuse to store a file under a second id, or over another file's result. Files that were moved are welcome."""
    sources = {scan_id: stored.source(scan_id) for scan_id in (*stored, *stored.failures)}
    id_of = {source.path: scan_id for scan_id, source in sources.items()}
    doubtful = []
    for scan_id, path in named.items():
        source = sources.get(scan_id)
        if source is None and str(path) in id_of:
            raise ArgumentError(
                f"{stored.path}: it has {path} as {id_of[str(path)]}, and this root would make that {scan_id}; "
                "state the root that it was stored with, or write to a new file"
            )
        if source is None or source.path == str(path):
            continue
        if not source.path or os.path.exists(source.path):
            if hash_scan(path) != source.sha256:
                raise _clash(stored, scan_id, path)
        elif not moved:
            # One scan that is found again shows that the folder has moved, and is no other cohort.
            moved = hash_scan(path) == source.sha256
            doubtful.append(scan_id)
    if doubtful and not moved:
        raise _clash(stored, doubtful[0], named[doubtful[0]])


def _clash(stored: Results, scan_id: str, path: Path) -> ArgumentError:
    return ArgumentError(
        f"{stored.path}: {path} would take the id {scan_id} from another scan, "
        f"{stored.source(scan_id).path or 'which was given as arrays'}; "
        "state a root above both, or write to a new file"
    )
