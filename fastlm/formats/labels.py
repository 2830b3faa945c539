"""Matching landmark files to the scans that they belong to."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fastlm.core.errors import ArgumentError, LandmarkError
from fastlm.core.landmarks import Landmarks
from fastlm.core.text_clouds import SHARED_SUFFIXES, holds_cloud
from fastlm.core.writing.seals import digest_of, read_record
from fastlm.formats import LANDMARK_SUFFIXES, SCAN_SUFFIXES, match_names, read_specimens
from fastlm.formats.files import suffix_of
from fastlm.formats.id_paths import written_names
from fastlm.formats.landmarks.missing import without_false_origin
from fastlm.formats.landmarks.naming import with_names
from fastlm.formats.listing import PathLike, walk

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Labels:
    found: dict[str, Landmarks] = field(default_factory=dict)  # by scan id
    files: dict[str, Path] = field(default_factory=dict)  # by scan id: where its landmarks were read
    unmatched: dict[Path, str] = field(default_factory=dict)  # a message for each file that was not used in full
    strays: list[Landmarks] = field(default_factory=list)  # those under a name that no scan has
    renamed: list[tuple[Path, str, Landmarks]] = field(default_factory=list)  # those whose name `owner_of` doubts


def read_labels(
    paths: PathLike | Iterable[PathLike],
    scans: Mapping[str, PathLike | None],
    known: Iterable[str],
    names: Sequence[str] | None = None,
    owner_of: Callable[[Landmarks, list[str]], str | None] | None = None,
) -> Labels:
    """The landmarks in files and folders, for `scans` (id to path), with their names spelled as in `known`.

    A file belongs to the scan that it is named after, with or without the scan's suffix and folders, or to the scans
    that it names inside. LandmarkError if a scan's file is unreadable, or if the match is not the only one.
    `names` are for the points that a file only numbers. `owner_of` gets landmarks and the ids that their name fits,
    and may know better whose they are.
    """
    index, labels, known = ScanIndex(scans), Labels(), tuple(known)
    surfaces = {os.path.abspath(path) for path in scans.values() if path and suffix_of(path, SHARED_SUFFIXES)}
    for file, name in _files([paths] if isinstance(paths, str | os.PathLike) else paths):
        if name and (os.path.abspath(file) in surfaces or (file.suffix.lower() == ".pts" and holds_cloud(file))):
            continue  # a point cloud among the labels
        candidates = index.named(file, name)
        try:
            specimens = read_specimens(file, known=known, scan=scans[candidates[0]] if candidates else None)
            if file.suffix.lower() == ".npy" and len(specimens) > 1:
                specimens = _in_order_of_id(file, specimens, scans)
        except LandmarkError as error:
            if candidates:
                raise
            labels.unmatched[file] = str(error)  # perhaps no landmark file at all, such as a README.txt
            continue
        for inner, landmarks in specimens.items():
            ids = index.inside(inner)
            if len(specimens) == 1 and candidates:
                if ids and not set(ids) & set(candidates):
                    raise LandmarkError(f"{file}: it is named after {candidates[0]}, but holds {ids[0]}")
                ids = [scan_id for scan_id in candidates if scan_id in ids] or candidates
            fitting = ids
            if owner_of and (owner := owner_of(landmarks, ids)):
                ids = [owner]
            if len(ids) > 1:
                raise LandmarkError(f"{file}: it fits both {ids[0]} and {ids[1]}; name the scan by its whole id")
            if not ids:
                labels.unmatched.setdefault(file, f"{file}: no scan is named {inner or _stem(name or file.name)}")
                labels.strays.append(landmarks)
                continue
            if names:
                landmarks = with_names(landmarks, names, f"{file}: {inner}" if len(specimens) > 1 else file)
                landmarks = Landmarks(match_names(landmarks.names, known), landmarks.points)
            landmarks = without_false_origin(landmarks, scans[ids[0]], known)
            if ids[0] not in fitting or (owner_of and labels.files.get(ids[0]) == file):
                labels.renamed.append((file, ids[0], landmarks))
                continue
            if labels.found.setdefault(ids[0], landmarks) != landmarks:
                other = labels.files[ids[0]]
                raise LandmarkError(f"{file}: {other} holds other landmarks for {ids[0]}; keep one of the two")
            labels.files.setdefault(ids[0], file)
    return labels


def _in_order_of_id(file: Path, rows: dict[str, Landmarks], ids: Collection[str]) -> dict[str, Landmarks]:
    """An array names no scans, and only an export of ours is known to follow their ids."""
    if len(rows) != len(ids) or digest_of(file, "export") not in read_record(file.parent):
        raise LandmarkError(f"{file}: it does not say whose its rows are; give a .npz with points and ids")
    return dict(zip(sorted(ids), rows.values(), strict=True))


class ScanIndex:
    """Scan ids by the names that people give them: in any letter case, without the suffix, without the folders."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = set(ids)
        self._whole: dict[Parts, list[str]] = defaultdict(list)
        self._ends: dict[Parts, list[str]] = defaultdict(list)
        self._spellings: dict[str, set[str]] = {}
        for scan_id in sorted(self._ids):
            names = {scan_id, _stem(scan_id, SCAN_SUFFIXES), *written_names(scan_id)}
            self._spellings[scan_id] = {name.replace("\\", "/") for name in names}
            for parts in {_parts(spelling) for name in names for spelling in (name, name.strip())}:  # tables strip
                self._whole[parts].append(scan_id)
                for start in range(1, len(parts)):
                    self._ends[parts[start:]].append(scan_id)

    def named(self, file: Path, name: str | None) -> list[str]:
        """The ids that fit a file. `name` is its path below the folder that was given, if one was."""
        return self._fit(_stem(os.path.abspath(file) if name is None else name), _stem(name or file.name))

    def inside(self, name: str) -> list[str]:
        """The ids that fit the name that a file gives a scan."""
        return [name] if name in self._ids else self._fit(name, name)

    def _fit(self, path: str, name: str) -> list[str]:
        parts = _parts(path)
        for start in range(len(parts)):
            if parts[start:] in self._whole:
                # Of ids that differ only in letter case or outer spaces, the one that is spelled just so.
                ids, spelled = self._whole[parts[start:]], "/".join(path.replace("\\", "/").split("/")[start:])
                return [scan_id for scan_id in ids if spelled in self._spellings[scan_id]] or ids
        return self._ends.get(_parts(name), [])


def _files(paths: Iterable[PathLike]) -> Iterator[tuple[Path, str | None]]:
    for path in map(Path, paths):
        if path.is_dir():
            for file in sorted(walk(path, LANDMARK_SUFFIXES)):
                yield file, file.relative_to(path).as_posix()
        elif path.exists():
            yield path, None
        else:
            raise ArgumentError(f"{path}: no such file or folder")


def _stem(name: str, suffixes: Iterable[str] = LANDMARK_SUFFIXES) -> str:
    return name[: len(name) - len(suffix_of(name, suffixes) or "")]


def _parts(name: str) -> Parts:
    return tuple(name.replace("\\", "/").casefold().split("/"))
