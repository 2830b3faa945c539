"""NTSYSpc's rectangular matrices, `.nts`, which Landmark Editor writes as `.dta`; and that program's `.pts`."""

import re
from itertools import groupby
from operator import itemgetter

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.formats.files import quote
from fastlm.formats.landmarks import text as shared
from fastlm.formats.landmarks.text import Specimen, fault

# The kind of matrix, its rows and its columns, each perhaps with labels; 1 and a code, if a value may be missing.
HEADER = re.compile(r"(?i)1\s+([0-9]{1,9})([LBE]?)\s+([0-9]{1,9})(L?)\s+([01])((?:\s+\S+){0,2})")
MAX_TITLE_LINES = 50
AXIS = re.compile(r"(?i)[ _.:-]?[xyz]$|^[xyz](?:[ _.:-]|(?=[0-9]))")


def parse_nts(text: str) -> list[Specimen]:
    """A row for each specimen; or, with three columns and no DIM=, the landmarks of one."""
    lines = [(number, line) for number, line in shared.numbered_lines(text) if line[0] not in "'\""]
    found = ((index, HEADER.fullmatch(line)) for index, (_, line) in enumerate(lines[:MAX_TITLE_LINES]))
    index, header = next(((index, match) for index, match in found if match), (0, None))
    if header is None:
        raise LandmarkError("is not NTS, which starts with a line such as '1 20L 90 0 DIM=3'")
    (start, _), lines = lines[index], lines[index + 1 :]
    rows, columns, labelled = int(header[1]), int(header[3]), header[2].upper()
    code, dimensions = _options(header[6].upper().split(), header[5] == "1", start)
    if dimensions not in (None, "3") or columns % 3 or not rows * columns:
        raise fault(start, "the landmarks must have three dimensions, as in '1 20L 90 0 DIM=3'")
    width = columns + (labelled in ("B", "E"))
    words = [(number, word) for number, line in lines for word in line.split()]
    # Labels may hold spaces or be numbers, so they are known by what the values leave over.
    spare, needed = len(words) - rows * width, rows * (labelled == "L") + columns * bool(header[4])
    if spare < needed:
        cause = f"the header states {rows * width + needed:,} values and labels, and there are {len(words):,}"
        raise fault(lines[-1][0] if lines else start, cause)
    above, words = words[:spare], words[spare:]
    cut = len(above) - columns * bool(header[4])
    row_labels, column_labels = _row_labels(above[:cut], rows, labelled == "L"), [word for _, word in above[cut:]]
    if row_labels is None or (above and above[-1][0] == words[0][0]):
        raise fault(start, f"the labels and values do not make {rows:,} rows of {columns:,}, as this header states")
    if width > columns:  # each row begins or ends with its label
        place = 0 if labelled == "B" else columns
        row_labels = [word for _, word in words[place::width]]
        del words[place::width]
    triples = (words[first : first + 3] for first in range(0, len(words), 3))
    points = np.array([shared.to_point([word for _, word in triple], triple[0][0]) for triple in triples])
    points[(points == code).any(axis=1)] = np.nan
    if columns == 3 and dimensions is None:
        return [("", shared.named(row_labels or None, points))]
    names = _names(column_labels)
    scans = row_labels or [""] * rows
    return [(scan, shared.named(names, one)) for scan, one in zip(scans, points.reshape(rows, -1, 3), strict=True)]


def _options(words: list[str], has_code: bool, line: int) -> tuple[float, str | None]:
    """The code for a missing value, or NaN, and what follows DIM=. They come in either order."""
    dimensions = next((word[4:] for word in words if word.startswith("DIM=")), None)
    others = [word for word in words if not word.startswith("DIM=")]
    code = shared.to_number(others[0]) if others and has_code else np.nan
    if code is None:
        raise fault(line, f"{quote(others[0])} is not a number that can stand for a missing value")
    return code, dimensions


def _row_labels(words: list[tuple[int, str]], count: int, stated: bool) -> list[str] | None:
    """Spaces separate labels, but Landmark Editor gives each its line. None if neither makes so many."""
    if not stated and all(shared.to_number(word) is not None for _, word in words):
        return None if words else []  # other words are labels, though some programs do not say so
    lines = [" ".join(word for _, word in line) for _, line in groupby(words, itemgetter(0))]
    return [word for _, word in words] if len(words) == count else lines if len(lines) == count else None


def _names(labels: list[str]) -> list[str] | None:
    """The landmarks' names, if the columns are labelled as in prn_x prn_y prn_z."""
    x, y, z = ([AXIS.sub("", label) for label in labels[axis::3]] for axis in range(3))
    return x if x and x == y == z and len(set(x)) == len(x) else None


def parse_pts(text: str) -> list[Specimen]:
    """A version, a count, and a name with x, y and z for each point."""
    lines = shared.numbered_lines(text)
    if len(lines) < 2 or not re.fullmatch(r"(?i)version\s+[0-9.,]+", lines[0][1]):
        raise LandmarkError("is not Landmark Editor's .pts, which starts with 'Version 1.0' and a count")
    count, rows = shared.to_count(lines[1][1], lines[1][0]), lines[2:]
    if len(rows) != count:
        raise fault(lines[-1][0], f"it states {count:,} landmarks, and has {len(rows):,}")
    cells = [(number, line.rsplit(None, 3)) for number, line in rows]
    points = [shared.to_point(words[1:], number) for number, words in cells]
    names = [words[0] for _, words in cells]
    # The program's own labels, such as S000, only say what kind each point is, so the points are numbered.
    generated = all(re.fullmatch(r"[SCP][0-9]+(-[0-9]+)*", name) for name in names)
    return [("", shared.named(None if generated else names, points))]
