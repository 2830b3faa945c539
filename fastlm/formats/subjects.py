"""A lab's subject sheet, joined to its scans."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np

from fastlm.core.errors import ArgumentError
from fastlm.formats.files import PathLike, quote
from fastlm.formats.labels import ScanIndex
from fastlm.formats.landmarks.text import to_number
from fastlm.formats.sheets import Sheet, read_sheet, title_key
from fastlm_kernels.arrays import Floats

LISTED = 5  # examples in a note
# Not "none", which is a fair name for a treatment. In a column of numbers, that is missing too.
UNSTATED = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "missing", "?", ".", "-", "--", "\u2013", "\u2014"}
UNSTATED |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}  # a spreadsheet's errors
SEXES = {"m": "male", "f": "female"}
MISSING_CODES = (-9, -99, -999, -9999, 999, 9999, 99999)  # of SPSS and PLINK users
UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")  # as in "Age (years)"
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # or a decimal number
# Where a mark can only be for thousands: it is a space or an apostrophe, it repeats, or the other mark follows.
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[ ',.])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\u200b\ufeff]")


@dataclass(frozen=True, eq=False)
class Subjects:
    """What the sheet says about each scan, and all that did not fit."""

    path: Path
    columns: dict[str, dict[str, str]]  #: title -> scan id -> cell, for the cells that are not empty
    lines: dict[str, int]  #: scan id -> the line of its row
    strays: dict[int, str]  #: line -> the name in a row that fits no scan
    ambiguous: dict[int, str]  #: line -> the name in a row that fits several scans, and so joins none
    unlisted: tuple[str, ...]  #: the scans with no row
    duplicates: dict[str, tuple[int, ...]]  #: scan id -> the lines of its rows. Cells that disagree count as empty.

    def find(self, name: str) -> str | None:
        """The title that a name stands for, in any letter case and with or without a unit: age for "Age (years)"."""
        for spelled in (str, title_key, lambda title: title_key(UNIT.sub("", title))):
            if titles := [title for title in self.columns if spelled(title) == spelled(name)]:
                if len(titles) > 1:
                    raise ArgumentError(f"{self.path}: {name} fits both {quote(titles[0])} and {quote(titles[1])}")
                return titles[0]
        return None

    def title(self, name: str) -> str:
        """As `find`, for a column that has to be there."""
        if (title := self.find(name)) is None:
            raise ArgumentError(f"{self.path}: there is no column {quote(name)}; it has {', '.join(self.columns)}")
        return title

    def texts(self, name: str, ids: Iterable[str]) -> list[str | None]:
        """A column's cells for these scans. Those that differ only in case, spaces or a full stop get one spelling."""
        cells, spellings = self.columns[self.title(name)], dict[str, str]()
        words = SEXES if title_key(UNIT.sub("", name)) in ("sex", "gender") else {}
        keys = {cell: " ".join(_plain(cell).casefold().split()).removesuffix(".") for cell in {*cells.values()}}
        keys = {cell: words.get(key, key) for cell, key in keys.items()}
        for cell, _ in Counter(cells.values()).most_common():
            spellings.setdefault(keys[cell], cell)
        return [spellings[keys[cells[one]]] if one in cells else None for one in ids]

    def is_numeric(self, name: str) -> bool:
        """Whether a column is meant as numbers: half of its cells or more are."""
        values = [to_number(_ungrouped(cell)) for cell in self.columns[self.title(name)].values()]
        count = sum(value is not None and math.isfinite(value) for value in values)
        return count > 0 and count >= values.count(None)

    def numbers(self, name: str, ids: Iterable[str]) -> Floats:
        """A column's numbers for these scans, NaN where empty. ArgumentError for a cell that is no clear number."""
        title, values = self.title(name), {}
        cells = self.columns[title]

        def fault(one: str, cause: str) -> ArgumentError:
            return ArgumentError(f"{self.path}: line {self.lines[one]}: {quote(cells[one])} in {title} {cause}")

        digits = {one: _ungrouped(cell) for one, cell in cells.items()}
        for one, cell in digits.items():
            if (value := to_number(cell)) is None:
                raise fault(one, "is not a number; correct it, or leave the cell empty")
            values[one] = value
        unclear = [one for one, cell in digits.items() if THOUSANDS.fullmatch(cell)]
        marks = {mark for cell in digits.values() if not THOUSANDS.fullmatch(cell) for mark in ".," if mark in cell}
        for one in unclear:
            if marks != {"," if "," in digits[one] else "."} and ("," in marks or "," in digits[one]):
                raise fault(one, "may have a decimal mark or one for thousands; write it without the latter")
        usual = [value for value in values.values() if value not in MISSING_CODES and math.isfinite(value)]
        low, high = min(usual, default=-math.inf), max(usual, default=math.inf)
        for one, value in values.items():
            if value in MISSING_CODES and (value < 0 <= low or not 2 * low - high <= value <= 2 * high - low):
                raise fault(one, "looks like a code for a missing value; leave the cell empty")
        return np.array([values.get(one, np.nan) for one in ids], np.float64)

    def values(self, name: str, ids: Iterable[str]) -> Floats | list[str | None]:
        """A column as numbers if it is meant so, and otherwise as text."""
        return self.numbers(name, ids) if self.is_numeric(name) else self.texts(name, ids)

    def table(self, ids: Sequence[str], taken: Iterable[str] = ()) -> dict[str, Sequence[object]]:
        """Every column, to write beside others. A title that is `taken` gets "subject_" before it."""
        table: dict[str, Sequence[object]] = {}
        used = set(taken)
        for title, cells in self.columns.items():
            name = title
            while name in used or name in table:
                name = f"subject_{name}"
            table[name] = self.texts(title, ids)
            # Codes such as 007 stay as they are, and so does a column with a cell that is unclear.
            if not any(re.match(r"0\d|\d{16}", cell) for cell in cells.values()):
                with suppress(ArgumentError):
                    table[name] = [int(x) if x.is_integer() else x for x in self.numbers(title, ids).tolist()]
        return table

    def notes(self, names: Iterable[str] | None = None) -> list[str]:
        """A line for each kind of misfit, with the empty cells of these columns, or of all."""
        kinds = {
            "rows that name no scan": [f"line {line} {quote(name)}" for line, name in self.strays.items()],
            "rows that fit several scans, and need a folder or suffix": [
                f"line {line} {quote(name)}" for line, name in self.ambiguous.items()
            ],
            "scans with no row": list(self.unlisted),
            "scans with duplicate rows, where cells that disagree count as empty": [
                f"{one} on lines {' and '.join(map(str, lines[:LISTED]))}" for one, lines in self.duplicates.items()
            ],
        }
        for title in self.columns if names is None else map(self.title, names):
            kinds[f"empty cells in {title}"] = [one for one in self.lines if one not in self.columns[title]]
        return [f"{self.path.name}: {kind}: {some_of(found)}" for kind, found in kinds.items() if found]


def _plain(cell: str) -> str:
    """Without full-width forms and invisible characters."""
    return CONTROLS.sub("", unicodedata.normalize("NFKC", cell))


def _ungrouped(cell: str) -> str:
    match = GROUPED.fullmatch(cell := _plain(cell))
    return cell.replace(match["mark"], "") if match and not THOUSANDS.fullmatch(cell) else cell


def some_of(names: Sequence[str]) -> str:
    """Their number, and the first few."""
    return f"{len(names):,} ({', '.join(names[:LISTED])}{', ...' * (len(names) > LISTED)})"


def read_subjects(path: PathLike, ids: Iterable[str]) -> Subjects:
    """Join a CSV or Excel sheet to scans, by a column that names them with or without their folders and suffix."""
    path, ids = Path(path), list(ids)
    index, numbered = ScanIndex(ids), defaultdict(list)
    for scan_id in ids:
        if (stem := PureWindowsPath(scan_id).stem).isdecimal():
            numbered[stem.lstrip("0")].append(scan_id)

    @cache
    def scans_named(name: str) -> list[str]:
        spellings = (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))
        found = next(filter(None, map(index.inside, spellings)), [])
        return found or (numbered.get(name.lstrip("0"), []) if name else [])  # a spreadsheet turns 007 into 7

    sheet = read_sheet(path, lambda name: bool(scans_named(name)))
    rows: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)
    strays, ambiguous = dict[int, str](), dict[int, str]()
    for line, cells in sheet.rows:
        found = scans_named(cells[sheet.scans])
        if len(found) == 1:
            rows[found[0]].append((line, cells))
        else:
            (ambiguous if found else strays)[line] = cells[sheet.scans]
    return Subjects(
        path,
        _columns(path, sheet, rows),
        {one: own[0][0] for one, own in rows.items()},
        strays,
        ambiguous,
        tuple(one for one in ids if one not in rows),
        {one: tuple(line for line, _ in own) for one, own in rows.items() if len(own) > 1},
    )


def _columns(path: Path, sheet: Sheet, rows: dict[str, list[tuple[int, list[str]]]]) -> dict[str, dict[str, str]]:
    columns: dict[str, dict[str, str]] = {}
    for place, title in enumerate(sheet.titles):
        if not title or place == sheet.scans:
            continue  # a column with no title holds row numbers or remarks
        unstated = UNSTATED - {"-"} if any(cells[place] == "+" for _, cells in sheet.rows) else UNSTATED
        column = {}
        for scan_id, own in rows.items():
            stated = [unicodedata.normalize("NFC", row[place]) for _, row in own if row[place].lower() not in unstated]
            if len({cell.casefold() for cell in stated}) == 1:
                column[scan_id] = stated[0]
        if columns.setdefault(title, column) != column:
            raise ArgumentError(f"{path}: two columns have the title {quote(title)}")
    return columns
