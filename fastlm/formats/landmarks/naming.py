"""Names for points that a file only numbers."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from fastlm.core.errors import ArgumentError, LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.formats.files import PathLike, check_file, naming_faults, quote
from fastlm.formats.landmarks import read_specimens
from fastlm.formats.landmarks.columns import NAME_HEADS
from fastlm.formats.limits import MAX_LANDMARK_BYTES
from fastlm.formats.names import STANDARD_NAMES, match_names

Names = PathLike | Iterable[str]
ADVICE = "give their names in order with --names (names= in Python), as in --names n,prn,sn or --names names.txt"
SERIAL = re.compile(r"(?s)(.*?)([0-9]{1,9})")  # 1, LM1, and Slicer's F-1


def names_file(given: Names | None) -> Path | None:
    """The file that holds the names, if they were given as one."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.isfile(given)):
        return Path(given)
    if isinstance(given, str) and "," not in given and re.search(r"[\\/]|\.\w+$", given):
        raise ArgumentError(f"{given}: no such file of names")
    return None


def read_names(given: Names | None) -> tuple[str, ...] | None:
    """From a list, text with commas, a file that lists them, or a landmark file whose points have names."""
    if given is None:
        return None
    if file := names_file(given):
        names = _from_file(file)
    elif isinstance(given, str):
        names = [name.strip() for name in given.split(",")]
    elif not isinstance(given, Iterable) or isinstance(given, set | frozenset):
        raise ArgumentError(f"names must be a list in the points' order, or a file, not {type(given).__name__}")
    else:
        names = list(given)
    if not names or not all(isinstance(name, str) and name for name in names):
        raise ArgumentError(f"{file or 'names'}: each point needs a name, as text")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ArgumentError(f"{file or 'names'}: {quote(name)} is given twice")
    return tuple(names)


def _from_file(path: Path) -> list[str]:
    check_file(path, MAX_LANDMARK_BYTES, ArgumentError)
    with suppress(LandmarkError):  # then it is a plain list
        names = next(iter(read_specimens(path, known=()).values())).names
        if numbers_of(names):
            raise ArgumentError(f"{path}: its points have no names either")
        return list(names)
    with naming_faults(path):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    rows = [[name for cell in re.split("[,;\t]", line) if (name := cell.strip(' "'))] for line in lines]
    rows = [row for row in rows if row]
    if len(rows) > 1 and max(map(len, rows)) > 1:
        raise ArgumentError(f"{path}: it must hold one name a line, or one line of names, and nothing else")
    cells = [name for row in rows for name in row]
    return cells[1:] if cells and cells[0].lower() in (*NAME_HEADS, "names") else cells


def numbers_of(names: Sequence[str]) -> list[int]:
    """The points' numbers, if that is all that these names give; or else none."""
    matches = [match for name in names if (match := SERIAL.fullmatch(name))]
    if len(matches) < len(names) or len({match[1] for match in matches}) != 1:
        return []
    return [] if match_names(names[:1])[0] in STANDARD_NAMES else [int(match[2]) for match in matches]  # ibug_1


def with_names(landmarks: Landmarks, names: Sequence[str] | None, source: object) -> Landmarks:
    """Numbered points under these names. Points that have names keep them."""
    numbers = numbers_of(landmarks.names)
    if names is None or not numbers:
        return landmarks
    if len(numbers) != len(names):
        raise LandmarkError(
            f"{source}: it has {len(numbers)} points, but {len(names)} names were given; "
            "each point needs a name, and a missing one a row of NA"
        )
    first = min(*numbers, 1)
    if sorted(numbers) != list(range(first, first + len(names))):
        raise LandmarkError(f"{source}: its points are not numbered 1 to {len(names)}, so their order is not known")
    return Landmarks([names[number - first] for number in numbers], landmarks.points)
