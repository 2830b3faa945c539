"""The landmarks or dense points of a results file, in the formats that other tools read."""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fastlm.batch.choosing import choose_scans, left_out_lines
from fastlm.batch.inputs import outputs_from
from fastlm.batch.store import Results, open_results
from fastlm.core.errors import ArgumentError, ResultsError
from fastlm.core.units import parse_units
from fastlm.export.encoding import OPENINGS, Encoder
from fastlm.export.faces import Face, Faces
from fastlm.export.frames import frame_named
from fastlm.export.notes import withdraw
from fastlm.formats import landmarks as sparse
from fastlm.formats.files import PathLike
from fastlm.formats.id_paths import paths_for
from fastlm.formats.scans.writing import MESH_WRITERS
from fastlm.formats.subjects import read_subjects

# Format -> the suffix of its files. A suffix chooses the first format that has it.
ARRAY_FORMATS = {"npy": ".npy", "npz": ".npz"}
LANDMARK_FORMATS = sparse.FORMATS | ARRAY_FORMATS
MESH_FORMATS = {"ply": ".ply", "ascii-ply": ".ply", "obj": ".obj"}
DENSE_FORMATS = {"csv": ".csv", "wide-csv": ".csv", "bare-csv": ".csv"} | MESH_FORMATS | ARRAY_FORMATS
FILE_FOR_EACH_SCAN = ("bare-csv", "mrk.json", "fcsv", "pp", "ljson", *MESH_FORMATS)
SHOW_VISIBILITY = ("csv", "npz", *MESH_FORMATS)  # the long CSV only


@dataclass(frozen=True)
class Exported:
    """What `export_results` did."""

    path: Path  # a file, or a folder with a file for each scan
    format: str
    ids: tuple[str, ...]
    notes: tuple[str, ...]  # what someone who uses the files should know
    failed: tuple[str, ...] = ()  # the ids of whole scans that could not be written


def export_results(
    results: Results | PathLike,
    path: PathLike,
    *,
    format: str | None = None,
    dense: bool = False,
    inferred: bool = False,
    frame: str | None = None,
    aligned: bool = False,
    symmetric: bool = False,
    asymmetric: bool = False,
    pairs: bool = False,
    subjects: PathLike | None = None,
    scaling: bool = True,
    units: str | float | None = None,
    only_ok: bool = False,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Exported:
    """Write every scan's landmarks, or its dense points, in the format that is stated or that the suffix names.

    A format that holds one scan makes `path` a folder. One with no place for visibility leaves unseen points missing,
    unless `inferred`. `aligned` gives Procrustes coordinates. `units` serves the scans that were detected with none.
    `frame` gives each face's points in mm in its own "face" or "frankfort" frame, as `export_scans` does its scan.
    `symmetric` and `asymmetric` give that component of them, and with `pairs` add the table of left and right points.
    The columns of the sheet `subjects` are added to a CSV table, and go into a table beside any other format.
    Excluded scans are left out, and with `only_ok` those to review.
    Only `overwrite` replaces a file that is not an unedited export.
    """
    path, formats = Path(path), DENSE_FORMATS if dense else LANDMARK_FORMATS
    if not dense and (format or path.suffix[1:].lower()) in MESH_WRITERS:
        raise ArgumentError(f"{path}: a mesh is made of the dense points, so add --dense")
    if symmetric and asymmetric:
        raise ArgumentError("a file holds one component, so choose --symmetric or --asymmetric")
    component = "symmetric" if symmetric else "asymmetric" if asymmetric else None
    aligned |= bool(component)
    if aligned and frame:
        raise ArgumentError("aligned points share the frame of their mean, so choose --aligned or --frame")
    frame = frame and frame_named(frame)
    if not (aligned or scaling):
        raise ArgumentError("only aligned points are scaled, so add --aligned")
    format, stated = sparse.choose_format(path, format, formats), parse_units(units)
    with nullcontext(results) if isinstance(results, Results) else open_results(results) as stored:
        if not stored:
            raise ResultsError(f"{stored.path}: it holds no landmarked scan")
        ids = choose_scans(stored, only_ok=only_ok)
        layout = "wide-csv" if dense and format == "csv" else format
        faces = Faces(stored, ids, dense, not (inferred or layout in SHOW_VISIBILITY), stated)
        each = format in FILE_FOR_EACH_SCAN
        folder = path if each and _is_folder(path, len(ids), formats[format]) else None
        outputs = outputs_from(stored, "export", sources=[subjects], folder=folder, overwrite=overwrite)
        sheet = None if subjects is None else read_subjects(subjects, stored)
        if not each:
            outputs.check(path, opening=OPENINGS.get(layout, b"").rstrip())
        if aligned:
            faces.align(scaling, component)
        elif frame:
            faces.turn(frame)
        notes = left_out_lines(stored, only_ok=only_ok) + (sheet.notes() if sheet else [])
        encoder = Encoder(faces, layout, inferred)
        beside = encoder.tables(pairs or bool(component), sheet)
        tables = {
            path.absolute().with_name(f"{path.absolute().stem}_{name}.csv"): text for name, text in beside.items()
        }
        for table, text in tables.items():
            outputs.check(table, content=partial(bytes, text))

        def file_of(number: int) -> bytes:
            return encoder.one_scan(faces[number])

        if each:
            targets = paths_for(folder, stored, formats[format]) if folder else {faces.ids[0]: path}
            for number, scan_id in enumerate(faces.ids):
                outputs.check(targets[scan_id], content=partial(file_of, number))
            outputs.write_all((targets[face.id], encoder.one_scan(face)) for face in _counted(faces, progress))
            if folder:
                notes += withdraw(stored, folder, [targets[other] for other in sorted({*stored} - {*faces.ids})])
        else:
            with outputs.writing(path) as temporary, temporary.open("wb") as file:
                encoder.all_scans(_counted(faces, progress), file)
        for table, text in tables.items():
            outputs.write(table, text)
            notes.append(f"Also wrote {table.name}, beside it.")
        return Exported(path, format, faces.ids, (*notes, *faces.notes()))


def _counted(faces: Faces, progress: Callable[[int, int], None] | None) -> Iterator[Face]:
    for number in range(len(faces)):
        yield faces[number]
        if progress:
            progress(number + 1, len(faces))


def _is_folder(path: Path, count: int, suffix: str) -> bool:
    """For a format with a file for each scan: a single scan may go to the file that is named."""
    if count == 1 and path.name.lower().endswith(suffix) and not os.path.isdir(path):
        return False
    if os.path.lexists(path) and not os.path.isdir(path):
        raise ArgumentError(f"{path}: is a file, and this format needs a folder, with a file for each scan")
    return True
