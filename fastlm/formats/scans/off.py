"""Geomview's OFF: three counts, a table of vertices and a table of faces."""

import re
from collections.abc import Sequence

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.limits import check_counts
from fastlm.formats.scans.polygons import triangulate
from fastlm.formats.scans.tables import load_rows
from fastlm.formats.sources import Source
from fastlm_kernels.arrays import Floats, Ints

GAP = rb"(?:\s|#[^\r\n]*)*+"
HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?" + GAP + rb"(?:(?:ST)?(C)?(N)?OFF)?" + GAP + rb"(\d{1,12})[ \t]+(\d{1,12})(?!\d)[^\r\n]*"
)
MAX_CORNERS = 255  # of one polygon, as in PLY


def read_off(path: Source) -> Scan:
    text = path.read_bytes()
    if not (header := HEADER.match(text)):
        raise ScanError(f"{path}: line 1: is not OFF in text form, which starts with OFF and its counts")
    count, face_count = int(header[3]), int(header[4])
    check_counts(path, count, face_count)
    lines, first = text[header.end() :].splitlines()[1:], len(header[0].splitlines()) + 1
    numbers: Sequence[int] = range(first, first + len(lines))
    if text.find(b"#", header.end()) >= 0 or not all(map(bytes.strip, lines[: count + face_count])):
        numbers = [number for number in numbers if lines[number - first].lstrip()[:1] not in (b"", b"#")]
        lines = [lines[number - first] for number in numbers]
    if len(lines) < count + face_count:
        cause = f"it states {count:,} vertices and {face_count:,} faces, and has {len(lines):,} rows"
        raise ScanError(f"{path}: line {numbers[-1] if numbers else first - 1}: the file is cut: {cause}")
    color = 6 if header[2] else 3
    columns = (0, 1, 2, color, color + 1, color + 2) if header[1] else (0, 1, 2)
    table = load_rows(lines[:count], numbers, path, "a vertex", usecols=columns)
    faces = slice(count, count + face_count)
    triangles = _triangles(table[:, :3], lines[faces], numbers[faces], path) if face_count else None
    return Scan(table[:, :3], triangles, table[:, 3:] if header[1] else None, name=str(path))


def _triangles(vertices: Floats, lines: list[bytes], numbers: Sequence[int], path: Source) -> Ints:
    """A row holds a count, that many corners, and perhaps a colour."""
    table = load_rows(lines, numbers, path, "a face", dtype=np.int32, usecols=range(4))
    sizes = table[:, 0]
    if (sizes == 3).all():
        return table[:, 1:]
    if len(wrong := np.flatnonzero((sizes < 3) | (sizes > MAX_CORNERS))):
        raise ScanError(f"{path}: line {numbers[wrong[0]]}: a face needs 3 to {MAX_CORNERS} corners")
    polygons = []
    for size in np.unique(sizes).tolist():
        rows = np.flatnonzero(sizes == size).tolist()
        some, their_numbers = [lines[row] for row in rows], [numbers[row] for row in rows]
        corners = load_rows(some, their_numbers, path, "a face", dtype=np.int32, usecols=range(1, size + 1))
        flat, starts = corners.ravel(), np.arange(len(corners)) * size
        polygons.append(flat[triangulate(vertices, flat, starts, np.full(len(corners), size))])
    return np.vstack(polygons)
