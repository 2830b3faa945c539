"""Point clouds as rows of x, y, z and whatever follows."""

import re

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.text_clouds import MAX_TITLE_LINES, first_row, has_decimal_commas, heads_of
from fastlm.formats.limits import check_counts
from fastlm.formats.scans.tables import color_columns, load_rows, plain_numbers
from fastlm.formats.sources import Source
from fastlm_kernels.arrays import Floats

COUNT = re.compile(rb"\s*(\d{1,9})[\s;,]*")
COLOR_HEADS = ((b"r", b"g", b"b"), (b"red", b"green", b"blue"))


def read_xyz(path: Source) -> Scan:
    text = plain_numbers(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    check_counts(path, text.count(b"\n"))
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
    what = "a row of numbers as long as the first"
    table = load_rows(lines[first:], range(first + 1, len(lines) + 1), path, what)
    if table.shape[1] < 3:
        raise ScanError(f"{path}: line {first + 1}: a point needs three numbers")
    if len(table) < stated:
        raise ScanError(
            f"{path}: line {len(lines)}: the file is cut: it states {stated:,} points, and has {len(table):,}"
        )
    vertices, colors = _columns(table, heads_of(above))
    return Scan(vertices, None, colors, name=str(path))


def _columns(table: Floats, heads: list[bytes]) -> tuple[Floats, Floats | None]:
    """The points and their colours: by the header, if that names each column, or else in the usual order."""
    if len(heads) == table.shape[1] and {b"x", b"y", b"z"} <= set(heads):
        axes = [heads.index(axis) for axis in (b"x", b"y", b"z")]
        for names in COLOR_HEADS:
            if set(names) <= set(heads):
                return table[:, axes], table[:, [heads.index(name) for name in names]]
        return table[:, axes], color_columns(table[:, max(axes) + 1 :])
    if table.shape[1] > 3 and len(table) > 3 and (np.diff(table[:, 0]) == 1).all():  # row numbers
        table = table[:, 1:]
    return table[:, :3], color_columns(table[:, 3:])
