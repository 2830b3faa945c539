"""Finding the scans in folders, and giving each an id."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from fastlm.core.errors import ArgumentError
from fastlm.core.series import DICOM_SUFFIXES, is_series, may_be_slice
from fastlm.core.text_clouds import SHARED_SUFFIXES, holds_cloud
from fastlm.core.writing.irreplaceable import SURFACE_SUFFIXES
from fastlm.core.writing.seals import read_seal
from fastlm.formats import SCAN_SUFFIXES
from fastlm.formats.files import suffix_of

PathLike = str | os.PathLike[str]
Value = TypeVar("Value")
# Read only where no other scan has the same name, and the first of these before the others.
SECOND_CHOICES = (".usdz", ".usdc", ".usd", ".usda", ".drc", ".pcd", *SHARED_SUFFIXES)


def list_scans(paths: PathLike | Iterable[PathLike], root: PathLike | None = None) -> dict[str, Path]:
    """Id to absolute path, in order of id, for the files given and the scans in and below the folders given."""
    given = absolute_paths(paths)
    return give_ids(find_scans(given), default_root(given) if root is None else Path(os.path.abspath(root)))


def in_natural_order(by_id: Mapping[str, Value]) -> dict[str, Value]:
    """Sorted as people count: frame_2 before frame_10, in any letter case."""

    def key(scan_id: str) -> tuple[list[int | str], str]:
        parts = re.split(r"(\d+)", scan_id.casefold())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)], scan_id

    return {scan_id: by_id[scan_id] for scan_id in sorted(by_id, key=key)}


def absolute_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Links stay as they are, so that a folder of links to scans names them as the user sees them."""
    try:
        given = [os.path.abspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    except TypeError:
        raise ArgumentError("scans must be paths, or a mapping from id to path or Scan") from None
    if not given:
        raise ArgumentError("no scans were given")
    if not any(map(os.path.lexists, given)):
        raise ArgumentError(f"{given[0]}: no such file or folder")
    return [Path(path) for path in given]


def default_root(given: Iterable[Path]) -> Path:
    """The folder given, or the deepest one that holds all that was given. A DICOM series counts as a file."""
    try:
        return Path(os.path.commonpath([path if _holds_scans(path) else path.parent for path in given]))
    except ValueError:
        raise ArgumentError("the scans lie on different drives; give them in separate runs") from None


def _holds_scans(path: Path) -> bool:
    return os.path.isdir(path) and not (is_series(path) and _scans_in(path) == [path])


def find_scans(given: list[Path]) -> list[Path]:
    """Each file once. A file that was named counts whatever it is, so that it is reported if it is no scan."""
    found = dict.fromkeys(scan for path in given for scan in (_scans_in(path) if os.path.isdir(path) else [path]))
    if not found:
        if derived := next((file for path in given for file in walk(path, SCAN_SUFFIXES) if _is_derived(file)), None):
            raise ArgumentError(
                f"{given[0]}: no scans were found, only meshes that fastlm wrote, such as {derived.name}; "
                "to take those for scans, name the files"
            )
        raise ArgumentError(f"{given[0]}: no scans were found; fastlm reads {' '.join(sorted(SCAN_SUFFIXES))}")
    return list(found)


def _scans_in(folder: Path) -> list[Path]:
    """The scans in and below a folder. Those in a format that is not read are among them, so that they are reported."""
    series: list[Path] = []
    found = sorted(walk(folder, SURFACE_SUFFIXES, series=series))
    files = [file for file in found if not _is_derived(file) and not suffix_of(file, DICOM_SUFFIXES)]
    scans = [file for file in files if suffix_of(file, SCAN_SUFFIXES) and not suffix_of(file, SECOND_CHOICES)]
    # A scanner's own file often lies beside the mesh that was made from it, and is then no further person.
    captures = {*map(_capture, scans), *((file.parent, file.name.casefold()) for file in scans)}
    others = [file for file in files if _capture(file) not in captures]
    others = [file for file in others if not suffix_of(file, SHARED_SUFFIXES) or holds_cloud(file)]
    return scans + series + list({_capture(file): file for file in sorted(others, key=_rank)}.values())


def _rank(file: Path) -> int:
    """Among the files of one capture, the highest is its scan."""
    suffix = suffix_of(file, SECOND_CHOICES)
    return len(SECOND_CHOICES) - SECOND_CHOICES.index(suffix) if suffix else 0


def _capture(file: Path) -> tuple[Path, str]:
    suffix = suffix_of(file, SURFACE_SUFFIXES) or ""
    return file.parent, file.name.casefold().removesuffix(suffix)


def _is_derived(file: Path) -> bool:
    return file.suffix.lower() in (".ply", ".obj") and os.path.isfile(file) and read_seal(file) is not None


def give_ids(files: Iterable[Path], root: Path) -> dict[str, Path]:
    scans: dict[str, Path] = {}
    for path in files:
        if not path.is_relative_to(root) or (path == root and not is_series(path)):
            raise ArgumentError(f"{path} is not below the root, {root}")
        # An id is valid UTF-8 even where the file's name is not.
        relative = path.relative_to(root).as_posix() if path != root else path.name or "series"  # a disc has no name
        scan_id = relative.encode("utf-8", "backslashreplace").decode()
        if scans.setdefault(scan_id, path) != path:
            raise ArgumentError(f"{scans[scan_id]} and {path} would both have the id {scan_id}")
    return dict(sorted(scans.items()))


def walk(
    folder: Path, suffixes: Collection[str], above: tuple[str, ...] = (), series: list[Path] | None = None
) -> Iterator[Path]:
    """The files with these suffixes in and below a folder, hidden ones aside. `series` gathers the DICOM folders."""
    real = os.path.realpath(folder)
    if real in above:  # a link back to a folder that we are in
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        if folder.name in ("lost+found", "System Volume Information", "$RECYCLE.BIN"):  # at the top of any disk
            return
        raise ArgumentError(f"{folder}: the folder cannot be read: {error.strerror}") from error
    if series is not None and any(may_be_slice(entry.name) for entry in entries) and is_series(folder):
        series.append(folder)
    for entry in entries:
        if entry.name.startswith("."):  # among them macOS's "._face.obj", which is no scan
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # the latter raises at a loop of links
            yield from walk(folder / entry.name, suffixes, (*above, real), series)
        elif suffix_of(entry.name, suffixes):
            yield folder / entry.name
