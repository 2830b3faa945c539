"""Distances from results to labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fastlm.batch.choosing import choose_scans, left_out_lines
from fastlm.batch.store import Results
from fastlm.core.errors import ArgumentError, LandmarkError, ScanError
from fastlm.core.landmarks import Landmarks, unknown_name
from fastlm.evaluation.frames import FAR_OFF, OFF_SCAN, far_off, misplacement
from fastlm.evaluation.groups import read_groups
from fastlm.formats import read_scan
from fastlm.formats.files import PathLike
from fastlm.formats.labels import Labels, read_labels
from fastlm.formats.landmarks.naming import ADVICE, Names, names_file, numbers_of, read_names
from fastlm.geometry.transforms import move, scale_of
from fastlm_kernels.arrays import Bools, Floats

DOUBTFUL = 10.0  # mm: a scan whose median error is larger has either a failed fit or labels that are not its own
LISTED = 6  # names in one message


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The errors that `evaluate` found: a row for each of `ids`, and a column for each of `names`."""

    ids: tuple[str, ...]
    names: tuple[str, ...]
    errors: Floats  #: (scans, landmarks) in mm; NaN where there is no label
    classes: dict[str, str] = field(default_factory=dict)  #: the occlusion class of each result that has one
    groups: dict[str, dict[str, str]] = field(default_factory=dict)  #: a column's title -> scan id -> group
    failed: tuple[str, ...] = ()  #: scans that have labels and no result
    problems: tuple[str, ...] = ()  #: files that could not be used in full, or that look wrong
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()  #: the label files that were read
    scale_sources: tuple[str, ...] = ()  #: whether each scan's scale is "stated", "guessed" or "unknown"
    #: (scans, landmarks, 3): fastlm's points, in mm in the face frame: x to the subject's left, y up, z forwards
    automatic: Floats = field(default_factory=lambda: np.empty((0, 0, 3)))
    labelled: Floats = field(default_factory=lambda: np.empty((0, 0, 3)))  #: the same of the labels; NaN where none
    seen: Bools = field(default_factory=lambda: np.empty((0, 0), bool))  #: where fastlm's point is not inferred


def evaluate(
    results: Results,
    labels: PathLike | Iterable[PathLike],
    groups: PathLike | None = None,
    *,
    names: Names | None = None,
    only_ok: bool = False,
) -> Evaluation:
    """Compare the automatic landmarks, as they were before any correction, with label files or folders of them.

    `names` are for labels that have none, as in a TPS file: a list in the points' order, or a file that holds it.
    Excluded scans are left out, and with `only_ok` those to review.
    """
    if not isinstance(results, Results):
        raise ArgumentError(f"results must be a file opened with fastlm.open_results, not {type(results).__name__}")
    scans = {scan_id: results.source(scan_id).path or None for scan_id in (*results, *results.failures)}
    grouped = None if groups is None else read_groups(groups, scans)
    read = read_labels(labels, scans, results.landmark_names, read_names(names))
    tables = [Path(path) for path in (groups, names_file(names)) if path]  # they may lie among the labels
    problems = [why for file, why in read.unmatched.items() if not any(map(file.samefile, tables))]
    if not read.found:
        raise LandmarkError(
            f"no label file belongs to a scan of {results.path}" + (f"; {problems[0]}" if problems else "")
        )
    foreign = _foreign(read, results.landmark_names)
    problems += (*dict.fromkeys(foreign.values()), *(grouped.problems if grouped else ()))
    rows, classes, sources, pairs, seen = {}, {}, [], [], []
    chosen = choose_scans(results, only_ok=only_ok)
    for scan_id in chosen:
        if scan_id not in read.found and not grouped:
            continue
        result = results[scan_id]
        if result.occlusion_class:
            classes[scan_id] = result.occlusion_class
        if scan_id not in read.found or scan_id in foreign:
            continue
        given, placed = read.found[scan_id], results.automatic(scan_id)
        truth = points_in_order(given, placed.names)
        errors = np.linalg.norm(placed.points - truth, axis=1) * result.mm_per_unit
        if np.isnan(errors).all():
            problems.append(f"{read.files[scan_id]}: it places none of the results' landmarks on {scan_id}")
            continue
        # Leaving out a failed fit would flatter the figures, so only the scan itself can disown its labels.
        doubtful, far = np.nanmedian(errors) > DOUBTFUL, errors > FAR_OFF
        vertices = _vertices(scans[scan_id]) if doubtful or far.any() else []
        if doubtful and vertices and (fault := misplacement(given.points, vertices[0], result.mm_per_unit)):
            problems.append(f"{read.files[scan_id]}: not used for {scan_id}: {fault}")
            continue
        if vertices or not doubtful:  # a sound fit stands in for a scan that has moved
            far[far] = far_off(truth[far], [result.dense, *vertices], result.mm_per_unit)
            if far.any():
                strays = few(np.array(placed.names)[far].tolist())
                problems.append(f"{read.files[scan_id]}: left out for {scan_id}: {strays}: {OFF_SCAN}")
                errors[far] = np.nan
        if np.isnan(errors).all():
            continue
        if np.nanmedian(errors) > DOUBTFUL:
            problems.append(
                f"{read.files[scan_id]}: counted, but {np.nanmedian(errors):,.0f} mm from the result for {scan_id}"
            )
        rows[scan_id] = errors
        sources.append(result.scale_source)
        both = np.array([placed.points, np.where(np.isnan(errors)[:, None], np.nan, truth)])
        pairs.append(move(result.pose, both) * (result.mm_per_unit / scale_of(result.pose)))
        seen.append([result.visibility[name] == "seen" for name in placed.names])
    if not rows:
        raise LandmarkError(problems[-1] if problems else f"{results.path}: every scan that has labels has failed")
    table = np.array(list(rows.values()))
    used = np.isfinite(table).any(axis=0)
    notes = _strangers(
        {key: one for key, one in read.found.items() if key not in foreign}, read.files, results.landmark_names
    )
    notes += left_out_lines(results, only_ok=only_ok)
    if unlabelled := [scan_id for scan_id in chosen if scan_id not in read.found]:
        notes.append(f"{len(unlabelled):,} scans have no labels, the first being {unlabelled[0]}")
    if unscaled := sources.count("unknown"):
        notes.append(f"{unscaled:,} scans have no known unit, so their errors are for a face of average size")
    return Evaluation(
        tuple(rows),
        tuple(name for name, kept in zip(results.landmark_names, used, strict=True) if kept),
        table[:, used],
        classes,
        grouped.columns if grouped else {},
        tuple(scan_id for scan_id in results.failures if scan_id in read.found and results.status(scan_id) == "failed"),
        tuple(problems),
        tuple(notes),
        (*read.files.values(), *read.unmatched, *tables),
        tuple(sources),
        np.array(pairs)[:, 0, used],
        np.array(pairs)[:, 1, used],
        np.array(seen)[:, used],
    )


def points_in_order(labels: Landmarks, names: Iterable[str]) -> Floats:
    """(L, 3), with NaN for a name that the labels lack."""
    points = dict(labels.items())
    return np.array([points.get(name, [np.nan] * 3) for name in names])


def few(names: Sequence[str]) -> str:
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED} more" if len(names) > LISTED else "")


def _vertices(path: str | None) -> list[Floats]:
    """The scan's vertices, or nothing if it has moved."""
    with suppress(ScanError):
        return [read_scan(path).vertices] if path else []
    return []


def _foreign(labels: Labels, known: tuple[str, ...]) -> dict[str, str]:
    """Scan id to message, for labels that share no name with the results. LandmarkError if all are such."""
    faults = {}
    for scan_id, one in labels.found.items():
        if set(known).isdisjoint(one.names):
            cause = f"none of its names ({few(one.names)}) is among the results' ({few(known)})"
            if numbers_of(one.names):
                cause = f"its {len(one)} points have numbers and no names; {ADVICE}"
            faults[scan_id] = f"{labels.files[scan_id]}: {cause}"
    if len(faults) == len(labels.found):
        raise LandmarkError(f"no labels can be compared; {next(iter(faults.values()))}")
    return faults


def _strangers(found: dict[str, Landmarks], files: dict[str, Path], known: tuple[str, ...]) -> list[str]:
    """A note for each name that the results lack."""
    pairs = [(name, files[scan_id]) for scan_id, labels in found.items() for name in labels if name not in known]
    counts, first = Counter(name for name, _ in pairs), dict(reversed(pairs))
    return [
        f"{first[name]}{f' and {count - 1:,} more' if count > 1 else ''}: not compared: {unknown_name(name, known)}"
        for name, count in counts.items()
    ]
