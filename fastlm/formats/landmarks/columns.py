"""What the columns of a landmark table mean."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from fastlm.core.errors import LandmarkError
from fastlm.formats.files import quote
from fastlm.formats.landmarks.text import to_number
from fastlm.formats.table import unguard

# In order of preference.
NAME_HEADS = ("landmark", "landmarks", "landmarkname", "label", "lm", "point", "pointname", "name", "landmarkid")
SCAN_HEADS = ("scan", "scanid", "file", "filename", "specimen", "subject", "subjectid", "individual", "sample", "mesh")
UNIT = re.compile(r"(?i)[ _]?[(\[](mm|cm|m|in)[)\]]$|(?<=^[xyz])[ _](mm|cm)$")
AXIS_LAST = re.compile(r"(?is)(.*)[ _.:-]([xyz])|()([xyz])|(\d+)([xyz])")
AXIS_FIRST = re.compile(r"(?is)([xyz])(?:[ _.:-]|(?=\d))(.+)")
AXIS_JOINED = re.compile(r"(?is)(.+)([xyz])")


@dataclass(frozen=True)
class Columns:
    """Column numbers. A long table has one triple of coordinates, and a wide one has a triple for each landmark."""

    triples: dict[str, tuple[int, int, int]]
    width: int
    wide: bool = False
    name: int | None = None
    scan: int | None = None
    others: list[int] = field(default_factory=list)  # the first of these tells scans apart if names repeat
    space: str | None = None  # of a table that Slicer wrote
    defined: int | None = None  # Slicer's column that is 0 for a missing point


def from_header(row: list[str]) -> Columns | None:
    """None if this row names no coordinates."""
    letters = set("".join(row).lower())
    if not any(map(letters.issuperset, ("xyz", "lps", "ras"))):  # most rows end here, and many are tried
        return None
    cells = [UNIT.sub("", cell) if len(cell) < 200 else cell for cell in row]
    cells[0] = cells[0].lstrip("# ")  # as NumPy writes a header
    heads = {re.sub(r"[\W_]", "", cell.lower()): column for column, cell in reversed(list(enumerate(cells)))}
    name, scan = (next((heads[head] for head in known if head in heads), None) for known in (NAME_HEADS, SCAN_HEADS))
    for space in ("LPS", "RAS"):
        if all(axis in heads for axis in space.lower()) and "x" not in heads:
            x, y, z = (heads[axis] for axis in space.lower())
            return Columns({"": (x, y, z)}, len(row), name=name, space=space, defined=heads.get("defined"))
    triples, pairs = _triples(cells)
    if not triples:
        return None
    is_long = "" in triples or (len(triples) == 1 and (scan is None or name is not None))
    if is_long:
        triples = {"": triples.get("") or next(iter(triples.values()))}
    used = {name, scan, *(column for triple in triples.values() for column in triple)}
    first = min(min(triple) for triple in triples.values())
    others = [
        column for column in range(len(row)) if column not in used and (column < first or heads.get("id") == column)
    ]
    if not is_long:
        if pairs:
            raise LandmarkError(f"the header gives {quote(pairs[0])} only two of x, y and z")
        scan = next((column for column in (scan, heads.get("id"), name, *others) if column is not None), None)
        return Columns(triples, len(row), wide=True, scan=scan)
    if name is None and others:
        name = others.pop()
    return Columns(triples, len(row), name=name, scan=scan, others=others)


def _triples(cells: list[str]) -> tuple[dict[str, tuple[int, int, int]], list[str]]:
    """By the spelling that accounts for the most columns: prn_x, x_prn or x1, prnX. Also the names that lack one."""
    best: tuple[dict[str, tuple[int, int, int]], list[str]] = {}, []
    for pattern in (AXIS_LAST, AXIS_FIRST, AXIS_JOINED):
        found: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for column, cell in enumerate(cells):
            if match := pattern.fullmatch(cell):
                parts = [part for part in match.groups() if part is not None]
                axis, stem = parts if pattern is AXIS_FIRST else parts[::-1]
                found[unguard(stem.strip())].append((axis.lower(), column))
        triples = {}
        for stem, columns in found.items():
            if sorted(axis for axis, _ in columns) == ["x", "y", "z"]:
                (_, x), (_, y), (_, z) = sorted(columns)
                triples[stem] = x, y, z
        if "" in triples:
            return triples, []
        if len(triples) > len(best[0]):
            best = triples, [stem for stem, columns in found.items() if len({axis for axis, _ in columns}) == 2]
    return best


def from_data(row: list[str]) -> Columns | None:
    """For a table with no header: x y z, name x y z, or one scan a row. None if this is no such row."""
    width = len(row)
    while width > 3 and not row[width - 1]:
        width -= 1
    start = width % 3
    if width < 3 or start == 2 or not any(row[start:width]) or None in map(to_number, row[start:width]):
        return None
    if start and to_number(row[0]) is not None and any(mark in row[0] for mark in ".,"):
        return None  # a fourth coordinate, or a weight
    first = 0 if start else None
    if width <= 4:
        return Columns({"": (start, start + 1, start + 2)}, width, name=first)
    if all(cell.lstrip("+-").isdigit() for cell in row[start:width]):
        return None  # decimal commas in a table that commas separate
    triples = {str(number): (x, x + 1, x + 2) for number, x in enumerate(range(start, width, 3), 1)}
    return Columns(triples, width, wide=True, scan=first)
