"""Point clouds as rows of x, y, z and whatever follows."""

import re

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.text_clouds import MAX_TITLE_LINES, ROW, first_row, has_decimal_commas, heads_of
from fastlm.formats.files import quote
from fastlm.formats.limits import check_counts
from fastlm.formats.scans.tables import color_columns, load_rows, plain_numbers
from fastlm.formats.sources import Source

COUNT = re.compile(rb"\s*(\d{1,9})[\s;,]*")
COLOR_HEADS = ((b"r", b"g", b"b"), (b"red", b"green", b"blue"))
# A spreadsheet's #DIV/0!, #NAME? or #N/A, in any language, or the #### of a column that is too narrow.
FAILED_CELL = re.compile(rb'#(?:[^\s;,"#]{2,20}[!?]|N/?[A-Z]|##+)(?![^\s;,"])')
NUMBERS_ONLY = re.compile(rb'[-+.\deE\s;,"]*')


def read_xyz(path: Source) -> Scan:
    text = plain_numbers(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    check_counts(path, text.count(b"\n"))
    _refuse_failed_cells(text, path)
    top = text[:65536].splitlines()
    if (first := first_row(top)) is None:
        raise ScanError(f"{path}: is no point cloud: none of its first {MAX_TITLE_LINES} lines starts with x, y and z")
    row, above = top[first], next((line for line in reversed(top[:first]) if line.strip(b" \t;,")), b"")
    if any(mark in row for mark in b';,"'):
        text = text.translate(bytes.maketrans(b',;"', b".  " if has_decimal_commas(row) else b"   "))
    lines = text.splitlines()
    stated = int(match[1]) if (match := COUNT.fullmatch(above)) else 0
    # Leica's PTS may hold several clouds, each after its count.
    while stated and first + stated < len(lines) and (match := COUNT.fullmatch(lines[first + stated])):
        del lines[first + stated]
        stated += int(match[1])
    what, named = "a row of numbers as long as the first", _named_columns(heads_of(above), lines[first])
    # An empty cell shifts the later ones, which shows only if the last number is read too.
    used = named and [*named, max(named + _numeric_columns(lines[first]))]
    table = load_rows(lines[first:], range(first + 1, len(lines) + 1), path, what, usecols=used)
    table = table[:, :-1] if named else table
    if table.shape[1] < 3:
        raise ScanError(f"{path}: line {first + 1}: a point needs three numbers")
    if len(table) < stated:
        cause = f"it states {stated:,} points, and has {len(table):,}"
        raise ScanError(f"{path}: line {len(lines)}: the file is cut: {cause}")
    if named is None and table.shape[1] > 3 and len(table) > 3 and (np.diff(table[:, 0]) == 1).all():  # row numbers
        table = table[:, 1:]
    return Scan(table[:, :3], None, color_columns(table[:, 3:]), name=str(path))


def _refuse_failed_cells(text: bytes, path: Source) -> None:
    """NumPy would take one for the start of a comment, and drop its point."""
    if not FAILED_CELL.search(text):
        return
    for number, line in enumerate(text.splitlines(), 1):
        if b"#" in line:
            rest, failed = FAILED_CELL.subn(b"0", line)
            if failed and NUMBERS_ONLY.fullmatch(rest) and ROW.match(rest):
                raise ScanError(
                    f"{path}: line {number}: {quote(line)} holds a spreadsheet's error in place of a number"
                )


def _named_columns(heads: list[bytes], row: bytes) -> list[int] | None:
    """Those of x, y and z, and then those of the colour or else the later numbers, if a header names each column."""
    cells = row.split()
    if not {b"x", b"y", b"z"} <= set(heads) or len(heads) != len(cells):
        return None
    axes = [heads.index(axis) for axis in (b"x", b"y", b"z")]
    for names in COLOR_HEADS:
        if set(names) <= set(heads):
            return axes + [heads.index(name) for name in names]
    return axes + [column for column in _numeric_columns(row) if column > max(axes)]


def _numeric_columns(row: bytes) -> list[int]:
    return [column for column, cell in enumerate(row.split()) if NUMBERS_ONLY.fullmatch(cell) and cell[-1:].isdigit()]
