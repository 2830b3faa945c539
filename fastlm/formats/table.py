"""CSV in which text stays text."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import numpy as np

from fastlm.core.writing.atomic import replacing
from fastlm.formats.files import PathLike

ODD_CHARACTERS = "backslashreplace"  # a file name that is not valid in its encoding reaches Python with surrogates
# Where a spreadsheet may start a cell: some split lines at semicolons or tabs, whatever the quotes say.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"(?='*+[ \"]*+[=+\-@])"
_FLOATS, _INTEGERS = (float, np.floating), (int, np.integer)
_SIGNS = frozenset("=+-@")  # that start a formula
_UNGUARDED = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA)


def guard(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would take for a formula."""
    return text if _SIGNS.isdisjoint(text) else _UNGUARDED.sub(r"\1'", text)


def unguard(text: str) -> str:
    """Undo `guard`."""
    return _GUARDED.sub(r"\1", text) if "'" in text else text


@contextmanager
def text_file(path: PathLike) -> Iterator[TextIO]:
    """A UTF-8 file that replaces `path` if the block ends well."""
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8", errors=ODD_CHARACTERS, newline="") as file,
    ):
        yield file


def encoded(text: str) -> bytes:
    """As `text_file` writes it."""
    return text.encode("utf-8", ODD_CHARACTERS)


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table, row by row. Text is guarded, numbers keep every digit, and None and NaN are empty."""
    with text_file(path) as file:
        file.write(csv_line(header))
        file.writelines(_lines(rows))


class _Echo:
    """A file for csv.writer that hands each line back."""

    @staticmethod
    def write(line: str) -> str:
        return line


def csv_line(row: Iterable[object]) -> str:
    """One guarded row, with its line feed."""
    return next(_lines([row]))


def _lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    # The writer quotes only the line breaks that are in its terminator.
    write = csv.writer(_Echo, lineterminator="\r\n").writerow
    return (write(map(_cell, row))[:-2] + "\n" for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, _FLOATS):
        return None if math.isnan(value) else value
    return value if value is None or isinstance(value, _INTEGERS) else guard(str(value))
