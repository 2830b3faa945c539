"""Pairing scans with their labels and occlusion classes, and settling the landmarks' names."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.core.errors import ArgumentError, LandmarkError
from fastlm.core.landmarks import Landmarks, unknown_name
from fastlm.detection.sfam.neighbours import SCANS_PER_NEIGHBOUR
from fastlm.evaluation.errors import few, points_in_order
from fastlm.evaluation.groups import as_class, read_groups
from fastlm.formats import match_names, read_landmarks
from fastlm.formats.labels import ScanIndex, read_labels
from fastlm.formats.landmarks.missing import without_codes, without_false_origin
from fastlm.formats.landmarks.naming import ADVICE, Names, names_file, numbers_of, read_names, with_names
from fastlm.formats.listing import list_scans
from fastlm.model.features import UNOCCLUDED
from fastlm_kernels.arrays import Floats

MOST_LANDMARKS = 1000  # ten times the largest protocol in use; more points than this are a template
FEWEST_LABELS = 3  # of one name, or a quarter of the scans if that is fewer. A rarer name is taken for a slip.


@dataclass(frozen=True, eq=False)
class Case:
    """A scan to learn from."""

    id: str
    scan: Any  # a path, or whatever `as_scan` takes
    source: str  # what messages call its labels
    points: Floats  # (L, 3): NaN where a label is missing
    occlusion: str | None


@dataclass(frozen=True, eq=False)
class Gathered:
    names: tuple[str, ...]
    cases: list[Case]
    problems: list[str]
    files: list[Path]  # all that are read


def gather(scans: Any, landmarks: Any, occlusions: Any, names: Names | None = None) -> Gathered:
    """The arguments are those of `train_model`."""
    named, in_order = _named(scans)
    paths = {scan_id: scan if _is_path(scan) else None for scan_id, scan in named.items()}
    problems: list[str] = []
    tables = [path for path in (occlusions, names_file(names)) if _is_path(path)]  # they may lie among the labels
    files = [Path(path) for path in (*paths.values(), *tables) if path is not None]
    labels, sources = _labels(landmarks, paths, in_order, read_names(names), problems, files)
    problems = [why for why in problems if not any(_is_about(why, table) for table in tables)]
    labels = {scan_id: without_false_origin(one, named[scan_id]) for scan_id, one in labels.items()}
    if not labels:
        raise LandmarkError(
            "no scan has labels; name each file after its scan" + (f". {problems[0]}" if problems else "")
        )
    classes = {} if occlusions is None else _classes(occlusions, named, in_order, problems)
    protocol, points = _settled(_alike(labels, sources, problems), sources, problems)
    cases = []
    for scan_id, scan in named.items():
        if scan_id in points or scan_id in classes:
            placed = points.get(scan_id, np.full((len(protocol), 3), np.nan))
            cases.append(Case(scan_id, scan, sources.get(scan_id, scan_id), placed, classes.get(scan_id)))
        elif scan_id not in labels:
            problems.append(f"{paths[scan_id] or scan_id}: not used: it has no labels")
    return Gathered(protocol, cases, problems, files)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_about(message: str, path: Any) -> bool:
    named = message.partition(f"{Path(path).name}: ")[0] + Path(path).name
    return os.path.exists(named) and os.path.samefile(named, path)


def _named(scans: Any) -> tuple[dict[str, Any], list[str] | None]:
    """Id to scan and, if the scans were listed one by one, their ids in that order."""
    if isinstance(scans, Mapping):
        named = {str(scan_id): scan for scan_id, scan in scans.items()}
        return named, list(named)
    given = list(scans) if isinstance(scans, Iterable) and not _is_path(scans) else [scans]
    if not all(map(_is_path, given)):
        named = {f"scan {number}": scan for number, scan in enumerate(given, 1)}
        return named, list(named)
    listed = list_scans(given)
    id_of = {str(path): scan_id for scan_id, path in listed.items()}
    order = [id_of.get(os.path.abspath(path), "") for path in given]
    return dict(listed), order if sorted(order) == sorted(listed) else None


def _by_id(
    given: Any, what: str, ids: Iterable[str], in_order: list[str] | None, problems: list[str]
) -> dict[str, Any]:
    """From a mapping whose keys name scans, or a list with an item for each scan. None stands for nothing."""
    if isinstance(given, Mapping):
        index, found = ScanIndex(ids), {}
        for key, value in given.items():
            matches = index.inside(str(key))
            if len(matches) > 1 or (matches and matches[0] in found):
                raise ArgumentError(f"{what}: {key} does not name one scan of its own; use the scans' whole ids")
            if matches:
                found[matches[0]] = value
            else:
                problems.append(f"{what}: no scan is named {key}")
    elif not isinstance(given, Iterable):
        raise ArgumentError(f"{what} must be a path, a list or a mapping, not {type(given).__name__}")
    elif in_order is None:
        raise ArgumentError(f"a list of {what} needs the scans listed one by one, each once; or give a mapping by id")
    elif len(given := list(given)) != len(in_order):
        raise ArgumentError(f"there are {len(in_order)} scans, but {len(given)} {what}")
    else:
        found = dict(zip(in_order, given, strict=True))
    return {scan_id: value for scan_id, value in found.items() if value is not None}


def _labels(
    given: Any,
    paths: dict[str, Any],
    in_order: list[str] | None,
    names: tuple[str, ...] | None,
    problems: list[str],
    files: list[Path],
) -> tuple[dict[str, Landmarks], dict[str, str]]:
    """Each scan's labels, spelled as they were written, and where they came from."""
    if isinstance(given, Landmarks) or (isinstance(given, np.ndarray) and given.ndim == 2):
        given = [given]
    elif not isinstance(given, Mapping):
        given = list(given) if isinstance(given, Iterable) and not _is_path(given) else [given]
    # Scans in memory have no names for files to be matched by.
    nameless = isinstance(given, list) and all(
        scan_id.startswith("scan ") and not path for scan_id, path in paths.items()
    )
    if isinstance(given, list) and all(map(_is_path, given)) and not nameless:
        read = read_labels(given, paths, known=(), names=names)
        problems += read.unmatched.values()
        files += [*read.files.values(), *read.unmatched]
        shared = Counter(read.files.values())
        return read.found, {
            key: f"{file}: {key}" if shared[file] > 1 else str(file) for key, file in read.files.items()
        }
    labels, sources = {}, {}
    for scan_id, value in _by_id(given, "landmarks", paths, in_order, problems).items():
        sources[scan_id] = str(value) if _is_path(value) else scan_id
        if _is_path(value):
            labels[scan_id] = with_names(read_landmarks(value, known=(), scan=paths[scan_id]), names, value)
        elif isinstance(value, Mapping):
            labels[scan_id] = with_names(without_codes(Landmarks(value, list(value.values()))), names, scan_id)
        elif names and isinstance(value, list | np.ndarray):
            numbered = Landmarks(map(str, range(len(value))), value)
            labels[scan_id] = with_names(without_codes(numbered), names, scan_id)
        else:
            wanted = "Landmarks, a file, or an array with names="
            raise ArgumentError(f"{scan_id}: its labels must be {wanted}, not {type(value).__name__}")
    return labels, sources


def _alike(labels: dict[str, Landmarks], sources: dict[str, str], problems: list[str]) -> dict[str, Landmarks]:
    """The labels that have names or, if none has, all: a number cannot be matched with a name."""
    known = {name for one in labels.values() if not numbers_of(one.names) for name in one}
    numbered = {key: sources[key] for key, one in labels.items() if numbers_of(one.names) and known.isdisjoint(one)}
    cause = f"its points have numbers and no names; {ADVICE}"
    if len(numbered) == len(labels):
        problems.append(f"the labels have no names, so no standard measure applies to the model's points; {ADVICE}")
        return labels
    if 2 * len(numbered) >= len(labels):
        raise LandmarkError(f"only some labels have names; {next(iter(numbered.values()))}: {cause}")
    problems += [f"{source}: not used: {cause}" for source in numbered.values()]
    return {scan_id: one for scan_id, one in labels.items() if scan_id not in numbered}


def _settled(
    labels: dict[str, Landmarks], sources: dict[str, str], problems: list[str]
) -> tuple[tuple[str, ...], dict[str, Floats]]:
    """The protocol's names, each in its commonest spelling, and each scan's points in that order."""
    spellings: dict[tuple[str, ...], tuple[str, ...]] = {}
    known: dict[str, None] = {}
    for written, _ in Counter(one.names for one in labels.values()).most_common():
        spellings[written] = match_names(written, known)
        known |= dict.fromkeys(spellings[written])
        if len(known) > MOST_LANDMARKS:
            raise LandmarkError(f"the labels have more than the limit of {MOST_LANDMARKS:,} names")
    labels = {scan_id: Landmarks(spellings[one.names], one.points) for scan_id, one in labels.items()}
    placed = Counter(name for one in labels.values() for name, point in one.items() if np.isfinite(point[0]))
    names = tuple(name for name in known if placed[name] >= min(FEWEST_LABELS, len(labels) // 4 + 1))
    if not names:
        raise LandmarkError("no landmark is placed on enough scans; use the same names in every file")
    if never := [name for name in known if not placed[name]]:
        problems.append(f"no scan has a label for {few(never)}, so the model has none")
    usual = [name for name in names if 2 * placed[name] > len(labels)]
    points = {}
    for scan_id, one in labels.items():
        rare = [name for name, point in one.items() if name not in names and np.isfinite(point[0])]
        absent = [name for name in usual if name not in one]
        if rare:
            hint = unknown_name(rare[0], names).partition(";")[2]
            problems.append(
                f"{sources[scan_id]}: too few other scans have {few(rare)}, which is not used{hint and ';'}{hint}"
            )
        if absent:
            problems.append(f"{sources[scan_id]}: it lacks {few(absent)}; the rest is used")
        row = points_in_order(one, names)
        if np.isfinite(row).any():
            points[scan_id] = row
        elif not absent:
            problems.append(f"{sources[scan_id]}: not used: every label is missing")
    return names, points


def _classes(given: Any, ids: Iterable[str], in_order: list[str] | None, problems: list[str]) -> dict[str, str]:
    if _is_path(given):
        table = read_groups(given, ids)
        problems += table.problems
        titles = (
            [title for title in table.columns if "occlu" in title]
            or [title for title in table.columns if "class" in title]
            or list(table.columns)
        )
        if len(titles) > 1:
            raise LandmarkError(f"{given}: it has the columns {few(titles)}; give one the title occlusion")
        stated = table.columns[titles[0]]
    else:
        stated = _by_id(given, "occlusions", ids, in_order, problems)
    classes = {scan_id: as_class(str(name)) for scan_id, name in stated.items()}
    if UNOCCLUDED not in classes.values():
        classes = dict.fromkeys(ids, UNOCCLUDED) | classes
    counts = Counter(classes.values())
    if len(counts) < 2 or min(counts.values()) < SCANS_PER_NEIGHBOUR:
        tally = few([f"{name}: {count}" for name, count in reversed(counts.most_common())])
        source = given if _is_path(given) else "occlusions"
        raise LandmarkError(
            f"{source}: it needs two or more classes, each of {SCANS_PER_NEIGHBOUR} or more scans, and has {tally}"
        )
    return classes
