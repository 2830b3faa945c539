"""Reading and writing landmark files."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from fastlm.core.errors import ArgumentError, LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.formats.files import PathLike, check_file, naming_faults, quote, suffix_of
from fastlm.formats.landmarks import arrays, bosphorus, ljson, meshlab, morphologika, nts, slicer, tables, tps
from fastlm.formats.landmarks.text import Specimen
from fastlm.formats.limits import MAX_LANDMARK_BYTES
from fastlm.formats.names import STANDARD_NAMES, match_names
from fastlm.formats.table import text_file

LANDMARK_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".mrk.json", ".json", ".fcsv", ".pp", ".tps", ".morphologika", ".ljson"),
    *(".bnd", ".lm3", ".pts", ".dta", ".nts", ".npy", ".npz"),
)
# Format -> the suffix of its files. A suffix chooses the first format that has it.
FORMATS = {
    "csv": ".csv",
    "wide-csv": ".csv",
    "bare-csv": ".csv",
    "mrk.json": ".mrk.json",
    "fcsv": ".fcsv",
    "pp": ".pp",
    "tps": ".tps",
    "morphologika": ".txt",
    "ljson": ".ljson",
}
# The formats that hold any number of scans.
COHORT_WRITERS: dict[str, Callable[[Iterable[Specimen]], Iterator[str]]] = {
    "wide-csv": tables.format_wide,
    "tps": tps.format_tps,
    "morphologika": morphologika.format_morphologika,
}
SLICER_WRITERS = {"mrk.json": slicer.format_markups, "fcsv": slicer.format_fcsv}
PLAIN_WRITERS = {
    "csv": tables.format_long,
    "bare-csv": tables.format_bare,
    "pp": meshlab.format_pp,
    "ljson": ljson.format_ljson,
}


def read_landmarks(path: PathLike, *, known: Iterable[str] = STANDARD_NAMES, scan: PathLike | None = None) -> Landmarks:
    """The landmarks of one scan. The keywords are those of `read_specimens`."""
    specimens = read_specimens(path, known=known, scan=scan)
    if len(specimens) > 1:
        raise LandmarkError(f"{path}: it holds {len(specimens)} scans; fastlm.formats.read_specimens reads them all")
    return next(iter(specimens.values()))


def read_specimens(
    path: PathLike, *, known: Iterable[str] = STANDARD_NAMES, scan: PathLike | None = None
) -> dict[str, Landmarks]:
    """Scan id -> landmarks. The id is "" for a single scan that the file does not name.

    Names are spelled as in `known` where they match; `known=()` leaves all as written. `scan` is the path of the scan
    that the points belong to, which matters only if Slicer wrote them and that scan's header says SPACE=RAS.
    """
    path = Path(path)
    check_file(path, MAX_LANDMARK_BYTES, LandmarkError)
    suffix = suffix_of(path, LANDMARK_SUFFIXES)
    if suffix is None:
        raise LandmarkError(
            f"{path}: the suffix names no landmark format; these are read: {' '.join(LANDMARK_SUFFIXES)}"
        )
    with naming_faults(path):
        if suffix in (".npy", ".npz"):
            specimens, in_lps = arrays.read_arrays(path), False
        else:
            specimens, in_lps = parse(path.read_text(encoding="utf-8-sig"), suffix)
        space = slicer.space_of(scan) if in_lps else "LPS"
    known = tuple(known)
    spelled = cache(lambda names: match_names(names, known))
    found: dict[str, Landmarks] = {}
    for number, (name, landmarks) in enumerate(specimens, 1):
        name = name or (str(number) if len(specimens) > 1 else "")
        if name in found:
            raise LandmarkError(f"{path}: the scan {quote(name)} is given twice")
        found[name] = slicer.to_lps(Landmarks(spelled(landmarks.names), landmarks.points), space)
    return found


def parse(text: str, suffix: str) -> tuple[list[Specimen], bool]:
    """The specimens in a file's text, and whether they are in Slicer's LPS."""
    in_lps = suffix in (".mrk.json", ".json", ".fcsv")
    if suffix in (".mrk.json", ".json"):
        specimens = _from_json(text, slicer.parse_markups, "Slicer markups")
    elif suffix == ".ljson":
        specimens = _from_json(text, ljson.parse_ljson, "LJSON")
    elif suffix == ".fcsv":
        specimens = slicer.parse_fcsv(text)
    elif suffix == ".pp":
        specimens = meshlab.parse_pp(text)
    elif suffix == ".tps":
        specimens = tps.parse_tps(text)
    elif suffix in (".nts", ".dta"):
        specimens = nts.parse_nts(text)
    elif suffix == ".pts":
        specimens = nts.parse_pts(text)
    elif suffix == ".lm3":
        specimens = bosphorus.parse_lm3(text)
    elif suffix == ".morphologika" or (suffix == ".txt" and morphologika.is_morphologika(text)):
        specimens = morphologika.parse_morphologika(text)
    else:  # BU-3DFE's .bnd is a table too: vertex number, x, y, z
        specimens, in_lps = tables.parse_table(text, named=suffix != ".bnd")
    if not any(len(landmarks) for _, landmarks in specimens):
        raise LandmarkError("it holds no landmarks")
    return specimens, in_lps


def _from_json(text: str, interpret: Callable[[Any], list[Specimen]], kind: str) -> list[Specimen]:
    try:
        return interpret(json.loads(text))
    except json.JSONDecodeError as error:
        raise LandmarkError(f"line {error.lineno}: is not valid JSON: {error.msg}") from None
    except KeyError as error:
        raise LandmarkError(f"is not {kind}: the key {error} is missing") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise LandmarkError(f"is not {kind}: a value has the wrong form: {error}") from None


def choose_format(path: PathLike, format: str | None, formats: Mapping[str, str]) -> str:
    """The stated format, or else the one that the suffix names."""
    if format is None:
        name = Path(path).name.lower()
        format = next((key for key, suffix in formats.items() if name.endswith((suffix, f".{key}"))), None)
        if format is None:
            raise ArgumentError(
                f"{path}: the suffix names no format that is written; state one of {', '.join(formats)}"
            )
    if format not in formats:
        raise ArgumentError(f"the format must be one of {', '.join(formats)}, not {format!r}")
    return format


def write_landmarks(
    landmarks: Mapping[str, ArrayLike], path: PathLike, *, format: str | None = None, scan: PathLike | None = None
) -> None:
    """Write the landmarks of one scan, in the format that is stated or that the suffix names.

    `scan` is the path of the scan that they belong to. It gives the id, where the format has one, and Slicer's space.
    """
    format = choose_format(path, format, FORMATS)
    if not isinstance(landmarks, Mapping):
        raise ArgumentError(f"landmarks must map names to points, and {type(landmarks).__name__} does not")
    if not isinstance(landmarks, Landmarks):
        landmarks = Landmarks(landmarks, list(landmarks.values()))  # type: ignore[arg-type]
    with text_file(path) as file:
        file.writelines(format_landmarks(landmarks, format, Path(scan).name if scan else Path(path).stem, scan))


def format_landmarks(landmarks: Landmarks, format: str, scan_id: str, scan: PathLike | None) -> Iterator[str]:
    """The text of a file that holds one scan."""
    if format in COHORT_WRITERS:
        return COHORT_WRITERS[format]([(scan_id, landmarks)])
    if format in SLICER_WRITERS:
        return SLICER_WRITERS[format](landmarks, slicer.space_of(scan))
    return PLAIN_WRITERS[format](landmarks)
