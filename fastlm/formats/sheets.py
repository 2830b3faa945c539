"""Finding the table about scans in a CSV file or a workbook: its separator or worksheet, header and column of scans."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from fastlm.core.errors import ArgumentError, LandmarkError
from fastlm.formats.files import check_file, naming_faults, quote
from fastlm.formats.landmarks.tables import SEPARATORS
from fastlm.formats.landmarks.text import Row, csv_rows, to_number
from fastlm.formats.table import unguard

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_SHEET_BYTES = 2**26  # 50,000 subjects with 150 columns
MAX_CELLS = 20_000_000
SAMPLED_ROWS = 200  # rows that name a scan: enough to tell which column does
# In order of preference, as `title_key` spells them.
SCAN_TITLES = ("scan", "scanid", "scanname", "file", "filename", "path", "mesh", "id", "specimen", "name")
PERSON_TITLES = tuple(
    word + end
    for word in ("person", "subject", "participant", "patient", "individual")
    for end in ("", "id", "no", "number", "code")
)


@dataclass(frozen=True)
class Sheet:
    titles: list[str]
    rows: list[Row]  # those below the header, each as wide as it
    scans: int  # the column that names them


def title_key(title: str) -> str:
    """What is left of a title without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", title.casefold())


def read_sheet(path: Path, is_scan: Callable[[str], bool], *, several: bool = False) -> Sheet:
    """The table with a column that names the most scans, or with `several`. ArgumentError names the file."""
    check_file(path, MAX_SHEET_BYTES, ArgumentError)
    try:
        with naming_faults(path):
            tables = _worksheets(path) if path.suffix.lower() in WORKBOOKS else _splits(path.read_text("utf-8-sig"))
            return _best([[row for row in rows if any(row[1])] for rows in tables], is_scan, several)
    except LandmarkError as error:
        raise ArgumentError(str(error)) from None


def _splits(text: str) -> Iterator[list[Row]]:
    for separator in filter(text.__contains__, SEPARATORS):
        with suppress(LandmarkError):  # another separator may suit
            yield [(line, [unguard(cell) for cell in cells]) for line, cells in csv_rows(text, separator)]


def _worksheets(path: Path) -> Iterator[list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
                if (size := (sheet.total_height + 1) * (sheet.total_width + 1)) > MAX_CELLS:
                    raise LandmarkError(f"{quote(sheet.name)} spans {size:,} cells, and the limit is {MAX_CELLS:,}")
                cells = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
                # A cell that is merged downwards, such as a group's name, holds for each of its rows.
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in cells[top + 1 : bottom + 1]:
                        row[left : left + 1] = cells[top][left : left + 1]
                yield list(enumerate(cells, 1))
    except CalamineError as error:
        raise LandmarkError(f"it is no readable workbook: {error}") from None


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # the digits that a spreadsheet keeps
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.isoformat() if isinstance(cell, date) else str(cell).strip()


def _best(tables: list[list[Row]], is_scan: Callable[[str], bool], several: bool) -> Sheet:
    choices = []
    for rows in tables:
        for column, (first, count) in _matches(rows, is_scan).items():
            choices.append((count, rows, column, _header(rows, first, column)))
    if not choices:
        raise LandmarkError("no column names any of the scans; it needs one with their file names, and one more")
    # Row numbers and ages look like scans that are named by numbers, so a title counts for more than a few matches.
    most, known = max(choice[0] for choice in choices), (*SCAN_TITLES, *PERSON_TITLES)
    ranked = []
    for count, rows, column, header in choices:
        if header is not None and 2 * count >= most:
            title = title_key(rows[header][1][column])
            place = known.index(title) if title in known else len(known)
            ranked.append(((title in known, bool(title), count, -place), rows, column, header))
    if not ranked:
        raise LandmarkError("it needs a row of titles above the first scan, such as scan, age, sex")
    ranked.sort(key=lambda choice: choice[0], reverse=True)
    rank, rows, column, header = ranked[0]
    sheet = _below(rows, header, column)
    for other_rank, other_rows, other, _ in [] if several else ranked[1:]:
        if other_rank == rank and other_rows is rows and any(row[column] != row[other] for _, row in sheet.rows):
            titles = f"{quote(sheet.titles[column])} and {quote(sheet.titles[other])}"
            raise LandmarkError(f"both {titles} could name the scans; give the right one the title scan")
    return sheet


def _matches(rows: list[Row], is_scan: Callable[[str], bool]) -> dict[int, tuple[int, int]]:
    """For each column that names a scan: the first row that does, and how many scans a sample of the rows names."""
    firsts: dict[int, int] = {}
    names: dict[int, set[str]] = {}
    for number, (_, cells) in enumerate(rows):
        for column, cell in enumerate(cells if len(cells) > 1 else ()):
            if cell and is_scan(cell):
                firsts.setdefault(column, number)
                names.setdefault(column, set()).add(cell)
        if any(len(found) >= SAMPLED_ROWS for found in names.values()):
            break
    return {column: (first, len(names[column])) for column, first in firsts.items()}


def _header(rows: list[Row], first: int, column: int) -> int | None:
    """The row of titles above row `first`. A caption is narrower, and a row of data has numbers or shared values."""
    above = [number for number in range(first) if len(rows[number][1]) > column and sum(map(bool, rows[number][1])) > 1]
    titled = [number for number in above if title_key(rows[number][1][column]) in (*SCAN_TITLES, *PERSON_TITLES)]
    tops = [rows[number][1] for number in above]
    below = {pair for _, cells in rows[first : first + SAMPLED_ROWS] if cells not in tops for pair in enumerate(cells)}
    wordy = [
        number
        for number in above
        if not any(cell and (place, cell) in below for place, cell in enumerate(rows[number][1]))
        and to_number(rows[number][1][column] or "untitled") is None
    ]
    return max(titled[::-1] or wordy, key=lambda number: sum(map(bool, rows[number][1])), default=None)


def _below(rows: list[Row], header: int, column: int) -> Sheet:
    titles = [" ".join(title.split()) for title in rows[header][1]]
    body = []
    for line, cells in rows[header + 1 :]:
        if any(cells[len(titles) :]):
            cause = "a decimal comma needs quotes or another separator"
            raise LandmarkError(f"line {line}: it has {len(cells)} fields, and the header has {len(titles)}; {cause}")
        if cells != rows[header][1]:  # tables that were joined repeat their header
            body.append((line, (cells + [""] * len(titles))[: len(titles)]))
    return Sheet(titles, body, column)
