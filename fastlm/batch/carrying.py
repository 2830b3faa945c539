"""Bringing corrections over from another results file."""

from collections.abc import Mapping
from pathlib import Path

from fastlm.batch.fingerprint import hash_scan
from fastlm.batch.listing import PathLike
from fastlm.landmarks import Landmarks
from fastlm.store import Correction, ResultsWriter, open_results
from fastlm.store.records import landmarks_to_text


def carry_corrections(path: PathLike, writer: ResultsWriter, scans: Mapping[str, Path | None]) -> list[str]:
    """Add the corrections for `scans` (id to path), and return a warning for each that has no place.

    Where both files have a correction, the writer's holds.
    """
    id_of = {str(file): scan_id for scan_id, file in scans.items() if file}
    warnings = []
    with open_results(path) as old:
        for old_id, correction in old.corrections.items():
            scan_id = id_of.get(old.source(old_id).path if old.has(old_id) else "", old_id)
            if scan_id not in scans:
                warnings.append(f"{path}: the corrections of {old_id} are not carried: it is not among these scans")
                continue
            if (file := scans[scan_id]) and hash_scan(file) != correction.sha256:
                warnings.append(f"{path}: the corrections of {old_id} are not carried: {file} is no longer that scan")
                continue
            points = {name: point for name, point in correction.landmarks.items() if name in writer.landmark_names}
            if lost := [name for name in correction.landmarks if name not in points]:
                warnings.append(f"{path}: {old_id}: not carried, as this landmark set lacks them: {' '.join(lost)}")
            own = writer.corrections_for(scan_id, correction.sha256)
            if all(name in own.landmarks for name in points):
                continue
            points |= own.landmarks
            fits = [old.automatic(old_id), old.fitted(old_id)] if old_id in old else []
            fits += [writer.fitted(scan_id)] if scan_id in writer else []
            superseded = dict.fromkeys((*own.superseded, *correction.superseded, *map(landmarks_to_text, fits)))
            writer.set_correction(
                scan_id, Correction(own.sha256, Landmarks(points, [*points.values()]), (*superseded,))
            )
    return warnings
