"""Landmarks as CSV: long (a row for each landmark), wide (a row for each scan), or bare x, y, z."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.formats.files import quote
from fastlm.formats.landmarks import text as shared
from fastlm.formats.landmarks.columns import Columns, from_data, from_header
from fastlm.formats.landmarks.slicer import to_lps
from fastlm.formats.landmarks.text import Point, Row, Specimen, fault
from fastlm.formats.table import csv_line, unguard

SEPARATORS = "\t;,| "  # a comma after those that allow a decimal comma
MAX_TITLE_ROWS = 50
TOTALS = {"total", "totals", "grand total", "sum"}
UNITS = re.compile(r"(?i)[(\[]?(mm|cm|m|in|units?)[)\]]?")


def parse_table(text: str, named: bool = True) -> tuple[list[Specimen], bool]:
    """The specimens, and whether they are in LPS because the table is Slicer's."""
    columns, rows = _find_table(text)
    if not named:
        columns = replace(columns, name=None)
    while rows and not any(rows[-1][1]):
        rows.pop()
    if rows and any(cell.lower().rstrip(":") in TOTALS for cell in _labels(columns, rows[-1][1])):
        rows.pop()
    if columns.name is None and not columns.wide:
        for line, cells in rows:
            if not any(cells):
                raise fault(line, "this row is empty, and the points have no names: remove it, or write NA in it")
    rows = [row for row in rows if any(row[1])]
    _check_rows(columns, rows)
    specimens = _wide(columns, rows) if columns.wide else _long(columns, rows)
    if columns.space:
        specimens = [(scan, to_lps(landmarks, columns.space)) for scan, landmarks in specimens]
    return specimens, columns.space is not None


def _find_table(text: str) -> tuple[Columns, list[Row]]:
    """The columns, and the rows of data. The separator is the one that gives a header, or else a row of numbers."""
    tops = {}
    for separator in SEPARATORS:
        try:
            tops[separator] = list(islice(shared.csv_rows(text, separator), MAX_TITLE_ROWS))
        except LandmarkError:
            continue  # another separator may suit
    headers = [
        (separator, index, columns)
        for separator, top in tops.items()
        for index, (_, cells) in enumerate(top)
        # A title may mention x, y and z, but no numbers stand below those words.
        if (columns := from_header(cells)) and (separator != " " or _fits(columns, top[index + 1 : index + 3]))
    ]
    if headers:
        separator, index, columns = next(
            (header for header in headers if _fits(header[2], tops[header[0]][header[1] + 1 : header[1] + 3])),
            headers[0],
        )
        rows = list(islice(shared.csv_rows(text, separator), index + 1, None))
        if rows and all(map(UNITS.fullmatch, _coordinates(columns, rows[0][1]) or [""])):
            del rows[0]
        elif rows and set(rows[0][1]) == {"", "-"} and not any(_labels(columns, rows[0][1])):
            del rows[0]  # a row of units that gives none
        return columns, rows
    damaged: Row = (0, [])
    for separator, top in tops.items():
        for index, (line, cells) in enumerate(top):
            if columns := from_data(cells):
                return columns, list(islice(shared.csv_rows(text, separator), index, None))
            if sum(shared.to_number(cell) is not None for cell in cells if cell) > (len(cells) == 1 and index == 0):
                damaged = max(damaged, (line, cells), key=lambda row: len(row[1]))
                break  # a damaged row must not pass for a title; a count on the first line may
    if damaged[1]:
        cause = "is neither a header with x, y and z nor three numbers (with or without a name)"
        raise fault(damaged[0], f"{quote(' | '.join(damaged[1]))} {cause}")
    raise LandmarkError("found neither a header with x, y and z columns nor rows of x, y, z (with or without a name)")


def _coordinates(columns: Columns, cells: list[str]) -> list[str]:
    return [cells[column] for triple in columns.triples.values() for column in triple if column < len(cells)]


def _labels(columns: Columns, cells: list[str]) -> list[str]:
    return [cells[column] for column in (0, columns.name, columns.scan) if column is not None and column < len(cells)]


def _fits(columns: Columns, rows: list[Row]) -> bool:
    found = (_coordinates(columns, cells) for _, cells in rows)
    return any(len(cells) == 3 * len(columns.triples) and None not in map(shared.to_number, cells) for cells in found)


def _check_rows(columns: Columns, rows: list[Row]) -> None:
    needed = 1 + max(columns.name or 0, columns.scan or 0, *columns.others, *map(max, columns.triples.values()))
    marks: dict[str, tuple[int, str]] = {}
    for line, cells in rows:
        if len(cells) < needed or any(cells[columns.width :]):
            hint = "; a decimal comma needs quotes or another separator" if len(cells) > columns.width else ""
            raise fault(
                line, f"{quote(' '.join(cells))} has {len(cells)} fields, and the table has {columns.width}{hint}"
            )
        coordinates = [cell for cell in _coordinates(columns, cells) if cell != "."]  # SAS's missing value
        joined = "".join(coordinates)
        for mark in ".,":
            if mark in joined and mark not in marks:
                marks[mark] = line, next(cell for cell in coordinates if mark in cell)
    if len(marks) == 2:
        (line, comma), (other, point) = marks[","], marks["."]
        raise fault(
            line, f"{quote(comma)} has a comma and {quote(point)} on line {other} a point: use one decimal mark"
        )


def _text(cell: str) -> str:
    return unicodedata.normalize("NFC", unguard(cell))


def _wide(columns: Columns, rows: list[Row]) -> list[Specimen]:
    specimens = []
    for line, cells in rows:
        points = [shared.to_point([cells[column] for column in triple], line) for triple in columns.triples.values()]
        scan = "" if columns.scan is None else unguard(cells[columns.scan])
        specimens.append((scan, shared.named(columns.triples, points)))
    return specimens


def _long(columns: Columns, rows: list[Row]) -> list[Specimen]:
    scan_column = columns.scan
    if scan_column is None and columns.name is not None and len({cells[columns.name] for _, cells in rows}) < len(rows):
        # An unknown column that is not a row number is then what tells the scans apart.
        repeating = (column for column in columns.others if len({cells[column] for _, cells in rows}) < len(rows))
        scan_column = next(repeating, None)
    scans: dict[str, dict[str, Point]] = {}
    scan = ""
    for line, cells in rows:
        if scan_column is not None:
            scan = unguard(cells[scan_column]) or scan  # people write an id once, beside its first row
        points = scans.setdefault(scan, {})
        name = str(len(points) + 1) if columns.name is None else _text(cells[columns.name])
        if not name or name in points:
            raise fault(line, f"the landmark {quote(name)} is given twice" if name else "the landmark has no name")
        if columns.defined is not None and cells[columns.defined : columns.defined + 1] == ["0"]:
            points[name] = shared.MISSING
        else:
            points[name] = shared.to_point([cells[column] for column in columns.triples[""]], line)
    return [(scan, shared.named(points, list(points.values()))) for scan, points in scans.items()]


def format_long(landmarks: Landmarks) -> Iterator[str]:
    yield "landmark,x,y,z\n"
    yield from (csv_line([name, *point.tolist()]) for name, point in landmarks.items())


def format_bare(landmarks: Landmarks) -> Iterator[str]:
    yield shared.point_lines(landmarks.points, ",", "NaN")  # which MATLAB, NumPy and R all read


def format_wide(specimens: Iterable[Specimen]) -> Iterator[str]:
    for row, (scan, landmarks) in enumerate(shared.same_names(specimens)):
        if row == 0:
            yield csv_line(["scan", *(f"{name}_{axis}" for name in landmarks.names for axis in "xyz")])
        yield wide_line(scan, landmarks.points, "%r")


def wide_line(scan: str, points: np.ndarray, number: str) -> str:
    numbers = f",{number}" * points.size % tuple(points.ravel().tolist())
    return csv_line([scan])[:-1] + numbers.replace("nan", "NA") + "\n"
