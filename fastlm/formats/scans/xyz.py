"""Point clouds as rows of x, y, z and whatever follows."""

import re

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.limits import check_counts
from fastlm.formats.scans.tables import color_columns, load_rows
from fastlm.formats.sources import Source

MAX_TITLE_LINES = 50
ROW = re.compile(rb"(?i)\s*(?:(?:[-+]?[.,]?\d|nan)[^\s;,]*[\s;,]+){2}(?:[-+]?[.,]?\d|nan)")


def read_xyz(path: Source) -> Scan:
    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    check_counts(path, text.count(b"\n"))
    top = text[:65536].splitlines()[:MAX_TITLE_LINES]
    first = next((index for index, line in enumerate(top) if ROW.match(line)), None)
    if first is None:
        raise ScanError(f"{path}: none of its first {MAX_TITLE_LINES} lines starts with x, y and z")
    row = top[first]
    if b";" in row or b"," in row:
        # Between cells that something else separates, a comma is a decimal mark.
        decimal = b";" in row or (b"." not in row and len(row.split()) >= 3 and not re.search(rb",\s", row))
        text = text.translate(bytes.maketrans(b",;", b". " if decimal else b"  "))
    lines = text.splitlines()
    what = "a row of numbers as long as the first"
    table = load_rows(lines[first:], range(first + 1, len(lines) + 1), path, what)
    if table.shape[1] < 3:
        raise ScanError(f"{path}: line {first + 1}: a point needs three numbers")
    stated = top[first - 1].strip() if first else b""
    if stated.isdigit() and len(stated) < 10 and len(table) < int(stated):
        cause = f"it states {int(stated):,} points, and has {len(table):,}"
        raise ScanError(f"{path}: line {len(lines)}: the file is cut: {cause}")
    return Scan(table[:, :3], None, color_columns(table[:, 3:]), name=str(path))
