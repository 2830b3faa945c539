"""Which files are DICOM slices. A folder that holds some is one scan."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
MARK, MARK_AT = b"DICM", 128
# Many scanners give no suffix, or end a name in a number, as in IM0001, I.001 and MR.1.3.12.2.1107.
_NO_SUFFIX = re.compile(r"[^.]+|.+\.\d+")


def slices_in(folder: Path) -> list[Path]:
    """The DICOM files directly in a folder, in order of name. Only one of each pattern of names is opened.

    A file that is named like the slices is one of them, so that a damaged slice is reported and not passed over.
    """
    names = sorted(_possible_slices(folder))
    patterns = [re.sub(r"\d+", "0", name) for name in names]
    known: set[str] = set()
    for name, pattern in zip(names, patterns, strict=True):
        if pattern not in known and is_dicom(folder / name):
            known.add(pattern)
    return [folder / name for name, pattern in zip(names, patterns, strict=True) if pattern in known]


def is_series(path: Path) -> bool:
    """Whether this is a folder with DICOM files directly in it."""
    return any(is_dicom(path / name) for name in _possible_slices(path))


def is_dicom(file: Path) -> bool:
    return file.name.lower().endswith(DICOM_SUFFIXES) or has_dicom_mark(file)


def has_dicom_mark(file: Path) -> bool:
    with suppress(OSError, ValueError):
        if file.is_file():  # a pipe would never answer
            with file.open("rb") as stream:
                return stream.read(MARK_AT + len(MARK))[MARK_AT:] == MARK
    return False


def may_be_slice(name: str) -> bool:
    """By its name alone. A DICOMDIR is a disc's table of contents."""
    if name.startswith(".") or name.upper() == "DICOMDIR":
        return False
    return name.lower().endswith(DICOM_SUFFIXES) or _NO_SUFFIX.fullmatch(name) is not None


def _possible_slices(folder: Path) -> Iterator[str]:
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        yield from (entry.name for entry in entries if may_be_slice(entry.name) and not os.path.isdir(entry))
