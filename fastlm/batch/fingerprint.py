"""Telling whether a scan has changed: quickly by its files' sizes and times, and surely by their contents."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from fastlm.batch.store.records import Source
from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.series import slices_in
from fastlm.core.sharing import change_time
from fastlm.formats import read_scan
from fastlm.formats.files import check_file
from fastlm.formats.limits import MAX_SCAN_BYTES


def stamp(path: Path, textures: str = "") -> str:
    """The sizes and times of a scan's file and its textures, or of a series' slices; empty if one is missing."""
    slices = _slices(path)
    try:
        states = [(file.stat(), change_time(file)) for file in slices or (path, *_images(path, textures))]
    except OSError:
        return ""
    # Tools that copy can set the time of modification, but not that of the last change of status.
    marks = " ".join(f"{state.st_size}:{state.st_mtime_ns}:{changed}" for state, changed in states)
    return hashlib.sha256(marks.encode()).hexdigest() if slices else marks


def is_untouched(scan: Path | Scan, stored: Source) -> bool:
    """Whether this is what was stored, in the same place, as far as shows without reading the scan's file."""
    if isinstance(scan, Scan):
        return not stored.path and hash_scan(scan) == stored.sha256
    return str(scan) == stored.path and bool(stored.stamp) and stored.stamp == stamp(scan, stored.textures)


def read_landmarked(source: Source) -> Scan:
    """The scan as it was landmarked. Today's points on another surface would mislead."""
    if not source.path:
        raise ScanError("it was given as arrays")
    path = Path(source.path)
    scan = read_scan(path)
    if source.sha256 and stamp(path, source.textures) != source.stamp and hash_scan(path) != source.sha256:
        raise ScanError(f"{path}: it has changed since it was landmarked")
    return scan


def hash_scan(scan: Path | Scan) -> str:
    """SHA-256; empty for a file that cannot be read."""
    if isinstance(scan, Scan):
        digest = hashlib.sha256()
        for part in (scan.vertices, scan.triangles, scan.colors, *(scan.texture.images if scan.texture else ())):
            digest.update(f"{np.shape(part) if isinstance(part, np.ndarray) else ''};".encode())
            digest.update(hash_scan(part).encode() if isinstance(part, Path) else _bytes(part))
        return digest.hexdigest()
    if slices := _slices(scan):  # whatever their names
        hashes = sorted(map(hash_scan, slices))
        return hashlib.sha256("".join(hashes).encode()).hexdigest() if all(hashes) else ""
    with suppress(OSError, ScanError):
        check_file(scan, MAX_SCAN_BYTES, ScanError)  # a pipe, or a file of any size, would never finish
        with scan.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256().hexdigest() if _is_empty(scan) else ""


def hash_textures(path: Path, images: Iterable[Path]) -> str:
    """What `Source.textures` holds for a scan that used these images."""
    hashes = {Path(os.path.relpath(image, path.parent)).as_posix(): hash_scan(image) for image in images}
    return json.dumps(hashes, sort_keys=True) if hashes else ""


def same_textures(path: Path, textures: str) -> bool:
    return hash_textures(path, _images(path, textures)) == textures


def _slices(path: Path) -> list[Path]:
    return slices_in(path) if os.path.isdir(path) else []


def _images(path: Path, textures: str) -> list[Path]:
    return [path.parent / name for name in json.loads(textures or "{}")]


def _bytes(part: np.ndarray | bytes | None) -> bytes:
    return part.tobytes() if isinstance(part, np.ndarray) else part or b""


def _is_empty(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and path.stat().st_size == 0
    return False
