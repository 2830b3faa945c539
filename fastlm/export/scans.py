"""Whole scans with their textures, turned into the face frame or the Frankfort frame."""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import count, takewhile
from pathlib import Path

from fastlm.batch.choosing import choose_scans, left_out_lines, some
from fastlm.batch.fingerprint import read_landmarked
from fastlm.batch.inputs import outputs_from
from fastlm.batch.store import Results, open_results
from fastlm.core.errors import ArgumentError, LandmarkError, ResultsError, ScanError
from fastlm.core.scan import Scan
from fastlm.core.texture import IMAGE_FAULTS
from fastlm.core.units import parse_units
from fastlm.core.writing.access import common_readers, readers_of
from fastlm.export.frames import frame_named, pose_in
from fastlm.export.notes import scale_notes, status_notes, withdraw
from fastlm.export.results import Exported
from fastlm.formats.files import PathLike
from fastlm.formats.id_paths import path_for, paths_for
from fastlm.formats.scans.textured import IMAGE_SUFFIXES, textured_files
from fastlm.geometry.transforms import move
from fastlm.measuring.inputs import template_of
from fastlm.measuring.scale import settled_scale
from fastlm_kernels.arrays import Floats

KIND = "export: scans"  # not that of the dense meshes, which have the same names
FORMATS = ("obj", "ply")
TRANSFORM = ".transform.txt"
Place = Callable[[str], Path]  # from a suffix to one scan's file


def export_scans(
    results: Results | PathLike,
    folder: PathLike,
    *,
    frame: str = "face",
    format: str = "obj",
    units: str | float | None = None,
    only_ok: bool = False,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Exported:
    """Write each whole scan in mm in the frame "face" or "frankfort", as "obj" or "ply", with its texture.

    Beside each, `<id>.transform.txt` holds the 4 by 4 matrix from the scan's own coordinates to the new ones. A scan
    that is gone, or has changed since it was landmarked, is named in `failed`. The other options are those of
    `export_results`.
    """
    folder, frame, stated = Path(folder), frame_named(frame), parse_units(units)
    if format not in FORMATS:
        raise ArgumentError(f"whole scans are written as {' or '.join(FORMATS)}, not {format!r}")
    if os.path.lexists(folder) and not folder.is_dir():
        raise ArgumentError(f"{folder}: is a file, and whole scans need a folder")
    with nullcontext(results) if isinstance(results, Results) else open_results(results) as stored:
        if not stored:
            raise ResultsError(f"{stored.path}: it holds no landmarked scan")
        ids, places, template = choose_scans(stored, only_ok=only_ok), _places(folder, stored), template_of(stored)
        outputs_with = partial(outputs_from, stored, KIND, folder=folder, overwrite=overwrite)
        outputs = outputs_with()
        for scan_id in ids:
            for suffix in (f".{format}", TRANSFORM):
                outputs.check(places[scan_id](suffix))
        scales, failed, remarks = {}, {}, {}
        for done, scan_id in enumerate(ids, 1):
            scale = settled_scale(result := stored[scan_id], stated, template)
            try:
                scan, pose = read_landmarked(stored.source(scan_id)), pose_in(frame, result, scale.mm_per_unit)
                files = _files(scan, pose, format, places[scan_id], len(ids))
            except (ScanError, LandmarkError, *IMAGE_FAULTS) as error:
                failed[scan_id] = f"Not written: {scan_id}: {error}."
            else:
                # Results know only the images that detection used, and a copy of any other must be as private too.
                images = [image for image in (scan.texture.images if scan.texture else ()) if isinstance(image, Path)]
                readers = outputs.readers(places[scan_id](TRANSFORM))
                is_private = common_readers(readers, readers_of(images, folder)) != readers
                writer = outputs_with(sources=images) if is_private else outputs
                for path, content in files.items():
                    writer.check(path, content=partial(bytes, content))
                writer.write_all(files.items())
                scales[scan_id] = scale
                if said := scan.notes + (scan.texture.notes if scan.texture else ()):
                    remarks[scan_id] = said[0]
            if progress:
                progress(done, len(ids))
        stale = [path for other in sorted({*stored} - {*ids}) for path in _written(places[other])]
        notes = [*left_out_lines(stored, only_ok=only_ok), *withdraw(stored, folder, stale, KIND), *failed.values()]
        if remarks:
            notes.append(f"Written, but not whole: {some(list(remarks))}: {next(iter(remarks.values()))}.")
        doubts = {scan_id: scale.doubt for scan_id, scale in scales.items() if scale.doubt and stated is not None}
        notes += scale_notes(doubts, [scan_id for scan_id, scale in scales.items() if scale.source != "stated"])
        return Exported(folder, format, tuple(scales), (*notes, *status_notes(stored, tuple(scales))), tuple(failed))


def _files(scan: Scan, pose: Floats, format: str, place: Place, scans: int) -> dict[Path, bytes]:
    moved = Scan(move(pose, scan.vertices), scan.triangles, scan.colors, texture=scan.texture)
    matrix = b"%r %r %r %r\n" * 4 % tuple(pose.ravel().tolist())
    return {place(TRANSFORM): matrix} | textured_files(moved, format, place, scans)


def _places(folder: Path, results: Results) -> dict[str, Place]:
    return {
        scan_id: partial(path_for, folder, scan_id, twin=path != path_for(folder, scan_id, TRANSFORM))
        for scan_id, path in paths_for(folder, results, TRANSFORM).items()
    }


def _written(place: Place) -> Iterator[Path]:
    """The files that an earlier export may have written for a scan."""
    yield from map(place, (".obj", ".ply", ".mtl", TRANSFORM))
    numbered = ([place(f".{number}{suffix}") for suffix in IMAGE_SUFFIXES.values()] for number in count(1))
    for images in takewhile(lambda paths: any(map(os.path.lexists, paths)), numbered):
        yield from images
