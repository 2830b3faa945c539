"""What the landmark formats share: lines, numbers and escaped names."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import unquote

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.formats.files import quote
from fastlm.formats.landmarks.missing import blanked
from fastlm_kernels.arrays import Floats

# A scan's id ("" if the file gives none) and its landmarks.
Specimen = tuple[str, Landmarks]
Point = tuple[float, float, float]
Row = tuple[int, list[str]]  # a line's number and its cells

MISSING: Point = (math.nan, math.nan, math.nan)
MISSING_MARKS = {
    "",
    "na",
    "nan",
    "n/a",
    "#n/a",
    "null",
    "none",
    "missing",
    "?",
    ".",
    "-",
    "--",
    "\N{EN DASH}",
    "\N{EM DASH}",
}
# Introduces the landmarks' names in a comment, where a format has no place for them.
NAMES_MARK = "fastlm:"


def fault(line: int, cause: str) -> LandmarkError:
    return LandmarkError(f"line {line}: {cause}")


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    return [(number, line) for number, raw in enumerate(text.split("\n"), 1) if (line := raw.strip())]


def csv_rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not blank lines, with stripped cells."""
    reader = csv.reader(
        io.StringIO(text.replace("\t", " ") if separator == " " else text), delimiter=separator, skipinitialspace=True
    )
    try:
        for row in reader:
            if len(row) > 1 or "".join(row).strip():
                yield reader.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise fault(reader.line_num, f"is not valid CSV: {error}") from None


def to_number(cell: str) -> float | None:
    """A finite number with a decimal point or comma, NaN for a mark of a missing value, or else None."""
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan if cell.strip().lower() in MISSING_MARKS else None
    return None if math.isinf(value) or "_" in cell else value


def to_point(cells: Sequence[str], line: int) -> Point:
    if len(cells) != 3:
        raise fault(line, f"a point needs three coordinates, not {quote(' '.join(cells))}")
    x, y, z = map(to_number, cells)
    if x is None or y is None or z is None:
        raise fault(line, f"{quote(cells[[x, y, z].index(None)])} is not a number")
    if "" in cells and not (math.isnan(x) and math.isnan(y) and math.isnan(z)):
        raise fault(line, "a coordinate is empty; for a missing point, leave all three empty")
    return x, y, z


def to_count(text: str, line: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()):
        raise fault(line, f"{quote(text)} is not a count")
    return int(text.strip())


def named(names: Iterable[str] | None, points: Sequence[Point] | Floats) -> Landmarks:
    """Landmarks in which a point with no name is called by its number, from 1, and a code such as 9999 is missing."""
    names = [""] * len(points) if names is None else names
    return Landmarks([name or str(number) for number, name in enumerate(names, 1)], blanked(points))


def point_lines(points: Floats, separator: str = " ", missing: str = "NA", number: str = "%r") -> str:
    line = separator.join([number] * 3) + "\n"
    return (line * len(points) % tuple(points.ravel().tolist())).replace("nan", missing)


def positional(value: float) -> str:
    """Every digit, and no exponent."""
    return np.format_float_positional(value, trim="0")


def escape(text: str, unsafe: re.Pattern[str]) -> str:
    """Percent-encode each match, for formats that have no quoting."""
    return unsafe.sub(
        lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode(errors="backslashreplace")), text
    )


def names_comment(landmarks: Landmarks, unsafe: re.Pattern[str]) -> str:
    return NAMES_MARK + "|".join(escape(name, unsafe) for name in landmarks.names)


def names_in(comment: str) -> list[str] | None:
    """Undo `names_comment`."""
    _, mark, names = comment.partition(NAMES_MARK)
    return [unquote(name) for name in names.split("|")] if mark else None


def same_names(specimens: Iterable[Specimen]) -> Iterable[Specimen]:
    """For the formats in which a point is known by its place alone."""
    first = None
    for scan, landmarks in specimens:
        first = landmarks.names if first is None else first
        if landmarks.names != first:
            raise LandmarkError(f"{scan} has other landmarks than the scans before it, which only the long CSV allows")
        yield scan, landmarks
