"""STL, through pyvista-stl, which joins the corners that coincide. NumPy takes the files that it would misread."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyvista_stl

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.files import line_number
from fastlm.formats.limits import check_counts
from fastlm.formats.scans.tables import load_rows
from fastlm.formats.sources import Source, size_of

HEADER_BYTES = 84
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
TEXT_START = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*solid")
IN_NUMBERS = b"0123456789+-.eE \t\r\n"
PLAIN_LOOP = b"outer loop vertex vertex vertex endloop".translate(None, IN_NUMBERS)


def read_stl(path: Source) -> Scan:
    with path.open("rb") as file:
        head = file.read(512)
    # Some binary files start with "solid" too, but a count below the limit always holds a byte that text does not.
    if TEXT_START.match(head) and min(head[80:], default=9) >= 9:
        return _read_text(path)
    count, size = int.from_bytes(head[80:HEADER_BYTES], "little"), size_of(path)
    check_counts(path, 0, count)
    needed = HEADER_BYTES + count * FACET.itemsize
    if size < needed:
        raise ScanError(f"{path}: byte {size:,}: the file is cut: its {count:,} triangles need {needed:,} bytes")
    if size >= needed + FACET.itemsize:
        raise ScanError(f"{path}: byte {needed:,}: it goes on after the {count:,} triangles that its header states")
    if size == needed and (scan := _by_library(path, count)):
        return scan
    return _joined(np.frombuffer(path.read_bytes(), FACET, count, HEADER_BYTES)["corners"].reshape(-1, 3), path)


def _read_text(path: Source) -> Scan:
    text = path.read_bytes()
    if b"endsolid" not in text[-512:].lower():
        raise ScanError(f"{path}: line {line_number(text, len(text))}: the file is cut: it ends without 'endsolid'")
    # The library takes a word for 0 and a decimal comma for an end, so it gets only files whose loops hold neither.
    words = text.translate(None, IN_NUMBERS).lower()
    count = words.count(b"facet".translate(None, IN_NUMBERS)) // 2
    check_counts(path, 0, count)
    if words.count(PLAIN_LOOP) == count and (scan := _by_library(path, count)):
        return scan
    lines, numbers, corners = [], [], 0
    for number, line in enumerate(text.lower().replace(b",", b".").splitlines(), 1):
        if (line := line.strip()).startswith(b"vertex"):
            lines.append(line)
            numbers.append(number)
            corners += 1
        elif line.startswith((b"endfacet", b"endsolid")):
            if corners != (3 if line.startswith(b"endfacet") else 0):
                raise ScanError(f"{path}: line {number}: a facet needs three vertices, and 'endfacet' after them")
            corners = 0
    lines = lines[: len(lines) - corners]
    return _joined(load_rows(lines, numbers, path, "a vertex", usecols=(1, 2, 3)).reshape(-1, 3), path)


def _by_library(path: Source, count: int) -> Scan | None:
    if not isinstance(path, Path):
        return None
    with suppress(RuntimeError, TypeError):
        vertices, triangles = pyvista_stl.read(path)
        if len(triangles) == count:
            return Scan(vertices, triangles, name=str(path))
    return None


def _joined(corners: np.ndarray, path: Source) -> Scan:
    corners = np.ascontiguousarray(corners)
    _, firsts, rows = np.unique(corners.view(f"V{3 * corners.itemsize}"), return_index=True, return_inverse=True)
    return Scan(corners[firsts], rows.reshape(-1, 3), name=str(path))
