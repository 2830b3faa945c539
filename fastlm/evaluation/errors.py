"""Distances from results to labels."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fastlm.batch.labels import read_labels
from fastlm.errors import LandmarkError, ScanError
from fastlm.evaluation.frames import misplacement
from fastlm.evaluation.groups import read_groups
from fastlm.formats import read_scan
from fastlm.formats.files import PathLike
from fastlm.landmarks import Landmarks, unknown_name
from fastlm.store import Results
from fastlm_kernels.arrays import Floats

DOUBTFUL = 10.0  # mm: a scan whose median error is larger has either a failed fit or labels that are not its own


@dataclass(frozen=True, eq=False)
class Evaluation:
    ids: tuple[str, ...]
    names: tuple[str, ...]
    errors: Floats  # (scans, landmarks) in mm; NaN where there is no label
    classes: dict[str, str] = field(default_factory=dict)  # the occlusion class of each result that has one
    groups: dict[str, dict[str, str]] = field(default_factory=dict)  # a column's title -> scan id -> group
    failed: tuple[str, ...] = ()  # scans that have labels and no result
    problems: tuple[str, ...] = ()  # files that could not be used in full, or that look wrong
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()  # the label files that were read


def evaluate(results: Results, labels: PathLike | Iterable[PathLike], groups: PathLike | None = None) -> Evaluation:
    """Compare the automatic landmarks, as they were before any correction, with label files or folders of them."""
    scans = {scan_id: results.source(scan_id).path or None for scan_id in (*results, *results.failures)}
    grouped = None if groups is None else read_groups(groups, scans)
    read = read_labels(labels, scans, results.landmark_names)
    problems = [why for file, why in read.unmatched.items() if groups is None or not os.path.samefile(file, groups)]
    if not read.found:
        raise LandmarkError(
            f"no label file belongs to a scan of {results.path}" + (f"; {problems[0]}" if problems else "")
        )
    problems += grouped.problems if grouped else ()
    rows, classes, unscaled = {}, {}, 0
    for scan_id in results:
        if scan_id not in read.found and not grouped:
            continue
        result = results[scan_id]
        if result.occlusion_class:
            classes[scan_id] = result.occlusion_class
        if scan_id not in read.found:
            continue
        given, placed = read.found[scan_id], results.automatic(scan_id)
        truth = points_in_order(given, placed.names)
        errors = np.linalg.norm(placed.points - truth, axis=1) * result.mm_per_unit
        if np.isnan(errors).all():
            problems.append(f"{read.files[scan_id]}: it places none of the results' landmarks on {scan_id}")
            continue
        if np.nanmedian(errors) > DOUBTFUL:
            # Leaving out a failed fit would flatter the figures, so only the scan itself can disown the labels.
            if fault := _misplaced(given, scans[scan_id], result.mm_per_unit):
                problems.append(f"{read.files[scan_id]}: not used for {scan_id}: {fault}")
                continue
            problems.append(
                f"{read.files[scan_id]}: counted, but {np.nanmedian(errors):,.0f} mm from the result for {scan_id}"
            )
        rows[scan_id] = errors
        unscaled += result.scale_source == "unknown"
    if not rows:
        raise LandmarkError(problems[-1] if problems else f"{results.path}: every scan that has labels has failed")
    table = np.array(list(rows.values()))
    used = np.isfinite(table).any(axis=0)
    notes = _strangers(read.found, read.files, results.landmark_names)
    if unlabelled := [scan_id for scan_id in results if scan_id not in read.found]:
        notes.append(f"{len(unlabelled):,} scans have no labels, the first being {unlabelled[0]}")
    if unscaled:
        notes.append(f"{unscaled:,} scans have no known unit, so their errors are for a face of average size")
    return Evaluation(
        tuple(rows),
        tuple(name for name, kept in zip(results.landmark_names, used, strict=True) if kept),
        table[:, used],
        classes,
        grouped.columns if grouped else {},
        tuple(scan_id for scan_id in results.failures if scan_id in read.found),
        tuple(problems),
        tuple(notes),
        (*read.files.values(), *read.unmatched),
    )


def points_in_order(labels: Landmarks, names: Iterable[str]) -> Floats:
    """(L, 3), with NaN for a name that the labels lack."""
    points = dict(labels.items())
    return np.array([points.get(name, [np.nan] * 3) for name in names])


def _misplaced(labels: Landmarks, path: str | None, mm_per_unit: float) -> str | None:
    with suppress(ScanError):  # the scan has moved
        return misplacement(labels.points, read_scan(path).vertices, mm_per_unit) if path else None
    return None


def _strangers(found: dict[str, Landmarks], files: dict[str, Path], known: tuple[str, ...]) -> list[str]:
    """A note for each name that the results lack."""
    pairs = [(name, files[scan_id]) for scan_id, labels in found.items() for name in labels if name not in known]
    counts, first = Counter(name for name, _ in pairs), dict(reversed(pairs))
    return [
        f"{first[name]}{f' and {count - 1:,} more' if count > 1 else ''}: not compared: {unknown_name(name, known)}"
        for name, count in counts.items()
    ]
