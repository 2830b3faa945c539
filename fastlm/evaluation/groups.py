"""Tables that put scans in groups, such as expressions or occlusion classes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fastlm.core.errors import LandmarkError
from fastlm.formats.files import PathLike, check_file, naming_faults, quote
from fastlm.formats.labels import ScanIndex
from fastlm.formats.landmarks.tables import SEPARATORS
from fastlm.formats.landmarks.text import Row, csv_rows
from fastlm.formats.limits import MAX_LANDMARK_BYTES
from fastlm.formats.table import unguard
from fastlm.model.features import UNOCCLUDED

SAMPLED_ROWS = 2000  # enough to tell which column names the scans
SCAN_TITLES = {"scan", "id", "file", "filename", "file name", "scan id", "scan_id", "name", "path"}
UNSTATED = {"", "na", "n/a", "#n/a", "nan", "?"}
CLASS_SPELLINGS = {
    **dict.fromkeys(("none", "no", "bare", "clear", "not occluded", "non-occluded"), UNOCCLUDED),
    **dict.fromkeys(("glass", "eyeglasses", "spectacles"), "glasses"),
    "eyes": "eye",
}


@dataclass(frozen=True)
class Groups:
    columns: dict[str, dict[str, str]]  # title -> scan id -> group, in lower case
    problems: tuple[str, ...]  # rows that name no scan


def as_class(group: str) -> str:
    """The usual spelling of an occlusion class."""
    group = " ".join(group.casefold().split())
    return CLASS_SPELLINGS.get(group, group)


def read_groups(path: PathLike, ids: Iterable[str]) -> Groups:
    """A table with a column of scans, named as label files are, and one or more of groups. A header is optional."""
    path, index = Path(path), ScanIndex(ids)
    check_file(path, MAX_LANDMARK_BYTES, LandmarkError)
    with naming_faults(path):
        return _groups(path, *_find_scans(path.read_text(encoding="utf-8-sig"), index), index)


def _find_scans(text: str, index: ScanIndex) -> tuple[list[Row], int]:
    """The rows, by the separator that lets a column name the most scans, and that column."""
    choices = []
    for separator in SEPARATORS:
        try:
            rows = [(line, [unguard(cell) for cell in cells]) for line, cells in csv_rows(text, separator)]
        except LandmarkError:
            continue  # another separator may suit
        rows = [row for row in rows if any(row[1])]
        counts: dict[int, float] = {}
        for _, cells in rows[:SAMPLED_ROWS]:
            for column, cell in enumerate(cells if len(cells) > 1 else ()):
                # A title settles it where row numbers look like scans too.
                counts[column] = counts.get(column, 0) + bool(index.inside(cell)) + (cell.lower() in SCAN_TITLES) / 2
        choices += [(count, rows, column) for column, count in counts.items() if count >= 1]
    if not choices:
        raise LandmarkError("no column names any of the scans; it needs one of scans and one of groups")
    return max(choices, key=lambda choice: choice[0])[1:]


def _groups(path: Path, rows: list[Row], scans: int, index: ScanIndex) -> Groups:
    width = max(len(cells) for _, cells in rows)
    rows = [(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    titles, start = _header(rows, scans, index)
    columns: dict[int, dict[str, str]] = {column: {} for column in range(width) if column != scans}
    problems = []
    for line, cells in rows[start:]:
        ids = index.inside(cells[scans])
        if len(ids) > 1:
            raise LandmarkError(f"line {line}: {quote(cells[scans])} fits both {ids[0]} and {ids[1]}")
        if not ids:
            problems.append(f"{path}: line {line}: no scan is named {quote(cells[scans])}")
        for column, groups in columns.items():
            group = " ".join(cells[column].casefold().split())
            if ids and group not in UNSTATED and groups.setdefault(ids[0], group) != group:
                raise LandmarkError(f"line {line}: {ids[0]} is both {quote(groups[ids[0]])} and {quote(group)}")
    # Beside a header, a column with no title holds row numbers or remarks.
    kept = [column for column, groups in columns.items() if groups and (titles[column] or not any(titles))]
    if not kept:
        raise LandmarkError("it gives no scan a group")
    named = {titles[column] or ("group" if len(kept) == 1 else f"column {column + 1}"): column for column in kept}
    if len(named) < len(kept):
        raise LandmarkError("two columns have one title")
    return Groups({title: columns[column] for title, column in named.items()}, tuple(problems))


def _header(rows: list[Row], scans: int, index: ScanIndex) -> tuple[list[str], int]:
    """The titles, which are empty if there are none, and the first row of data."""
    first = next((number for number, (_, cells) in enumerate(rows) if index.inside(cells[scans])), len(rows))
    above = [number for number in range(first) if sum(map(bool, rows[number][1])) > 1]
    titled = [number for number in above if rows[number][1][scans].lower() in SCAN_TITLES]
    values = {cell.casefold() for _, cells in rows[first:] for cell in cells if cell}
    # A row of data whose scan is missing shares a group with the rows below it.
    untitled = [number for number in above if not values & {cell.casefold() for cell in rows[number][1]}]
    if header := titled[-1:] or untitled[:1]:
        return [cell.casefold() for cell in rows[header[0]][1]], header[0] + 1
    return [""] * len(rows[0][1]), above[0] if above else first
