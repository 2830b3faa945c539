"""Telling a point cloud in a text file from the notes, tables and landmarks that have the same suffixes."""

import os
import re
from contextlib import suppress
from pathlib import Path

SHARED_SUFFIXES = (".asc", ".txt", ".pts")
MAX_TITLE_LINES = 50
MIN_POINTS = 1000  # a face at 4 mm between points has more, and landmark protocols have fewer
MAX_COLUMNS = 16  # a position, a normal, a colour and a few scalars
HEAD_BYTES = 2**18  # holds MIN_POINTS of the longest rows
_NUMBER = rb'"?[-+]?(?:[.,]?\d|nan)'
ROW = re.compile(rb"(?i)\s*(?:" + _NUMBER + rb"[^\s;,]*[\s;,]+){2}" + _NUMBER)
_CELL = re.compile(rb'[^\s;,"]+')
_NUMERIC = re.compile(rb"[^a-zA-Z0-9]*[0-9][^a-df-zA-DF-Z]*")
_UNIT = re.compile(rb"\([^()]*\)|\[[^][]*\]")
_X_HEAD = re.compile(rb"(?<![a-z])x|(?:pos|coord)[a-z]*x")
# Above the rows of a table of landmarks, of Morphologika, or of an elevation grid.
_OTHER_TITLE = re.compile(rb"(?i)\W*(landmarks?|lm|specimen|individuals|rawpoints|ncols)\b")


def first_row(lines: list[bytes]) -> int | None:
    """The index of the first row of numbers, if only a title stands above it."""
    first = next((index for index, line in enumerate(lines[:MAX_TITLE_LINES]) if ROW.match(line)), None)
    while first and _is_damaged_row(lines[first - 1], lines[first]):  # which must not pass for a title
        first -= 1
    return first


def _is_damaged_row(line: bytes, below: bytes) -> bool:
    cells, width = _CELL.findall(line), len(_CELL.findall(below))
    numbers = sum(bool(_NUMERIC.fullmatch(cell)) for cell in cells)
    return abs(len(cells) - width) <= 1 and numbers >= max(width - 1, 2) and not line.startswith((b"# ", b"//"))


def has_decimal_commas(row: bytes) -> bool:
    """Between cells that something else separates, a comma is a decimal mark."""
    return b";" in row or (b"." not in row and len(row.split()) >= 3 and not re.search(rb",\s", row))


def heads_of(line: bytes) -> list[bytes]:
    """The names in a line above the rows, in lower case and without units: CloudCompare writes //X Y Z."""
    return _CELL.findall(_UNIT.sub(b"", line.lower()).translate(None, b"/#"))


def holds_cloud(path: Path) -> bool:
    """Whether a file starts with many short rows of numbers that nothing calls other than x, y and z."""
    head = b""
    with suppress(OSError):
        if os.path.isfile(path):  # a pipe would never answer
            with path.open("rb") as file:
                head = file.read(HEAD_BYTES)
    lines = [line for line in head.removeprefix(b"\xef\xbb\xbf").splitlines() if line.strip(b" \t;,")]
    if (first := first_row(lines)) is None:
        return False
    rows, above = lines[first : first + MIN_POINTS], lines[first - 1] if first else b""
    if _is_other_table(rows[0], above) or _OTHER_TITLE.match(lines[0]):
        return False
    stated = above.strip().isdigit() and len(above.strip()) >= len(str(MIN_POINTS))  # so a cut file is reported
    # A few damaged rows must not hide a scan, which would then be left out without a word.
    return (stated or len(rows) == MIN_POINTS) and sum(bool(ROW.match(row)) for row in rows) > 0.9 * len(rows)


def _is_other_table(row: bytes, above: bytes) -> bool:
    """Whether the first row is too long for a point, or has a header that calls its columns something else."""
    width = len(_CELL.findall(row.replace(b",", b".") if has_decimal_commas(row) else row))
    heads = heads_of(above)
    if len(heads) != width or above.lstrip().startswith(b"#"):
        return width > MAX_COLUMNS
    return not any(map(_X_HEAD.search, heads)) or any(map(_OTHER_TITLE.match, heads)) or width > MAX_COLUMNS
