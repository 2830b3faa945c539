"""The landmarks or dense points of a results file, in the formats that other tools read."""

import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from fastlm.batch.choosing import choose_scans, left_out_lines, some
from fastlm.batch.inputs import outputs_from
from fastlm.batch.store import Results, open_results
from fastlm.core.errors import ArgumentError, ResultsError
from fastlm.core.landmarks import Landmarks
from fastlm.core.result import VISIBILITIES
from fastlm.core.scan import Scan
from fastlm.core.units import parse_units
from fastlm.core.writing.outputs import Outputs
from fastlm.export.frames import frame_named, pose_in
from fastlm.export.tables import pairs_table, partners_in, subjects_table
from fastlm.formats import landmarks as sparse
from fastlm.formats.files import PathLike
from fastlm.formats.id_paths import cells_for, paths_for
from fastlm.formats.landmarks.slicer import space_of
from fastlm.formats.landmarks.tables import wide_line
from fastlm.formats.landmarks.text import point_lines
from fastlm.formats.scans.writing import MESH_WRITERS, derived_mesh, number_format
from fastlm.formats.subjects import Subjects, read_subjects
from fastlm.formats.table import csv_line, encoded
from fastlm.measuring.inputs import template_of
from fastlm.measuring.scale import settled_scale
from fastlm_kernels.arrays import Floats, Ints

# Format -> the suffix of its files. A suffix chooses the first format that has it.
ARRAY_FORMATS = {"npy": ".npy", "npz": ".npz"}
LANDMARK_FORMATS = sparse.FORMATS | ARRAY_FORMATS
MESH_FORMATS = {"ply": ".ply", "ascii-ply": ".ply", "obj": ".obj"}
DENSE_FORMATS = {"csv": ".csv", "wide-csv": ".csv", "bare-csv": ".csv"} | MESH_FORMATS | ARRAY_FORMATS
FILE_FOR_EACH_SCAN = ("bare-csv", "mrk.json", "fcsv", "pp", "ljson", *MESH_FORMATS)
SHOW_VISIBILITY = ("csv", "npz", *MESH_FORMATS)  # the long CSV only
LONG_HEADER = "scan,landmark,x,y,z,uncertainty_mm,visibility,status,mm_per_unit,scale_source\n"
MESH_COLORS = np.array([[200, 200, 200], [230, 120, 30]], np.uint8)  # of observed and of inferred points
# How a shared file starts, for the formats that people also write by hand.
OPENINGS = {"csv": LONG_HEADER.encode(), "wide-csv": b"scan,"}


@dataclass(frozen=True)
class Exported:
    """What `export_results` did."""

    path: Path  # a file, or a folder with a file for each scan
    format: str
    ids: tuple[str, ...]
    notes: tuple[str, ...]  # what someone who uses the files should know
    failed: tuple[str, ...] = ()  # the ids of whole scans that could not be written


@dataclass(frozen=True, eq=False)
class _Face:
    id: str
    points: Floats  # (P, 3)
    visibility: np.ndarray  # (P,): 0 where a point was seen
    uncertainty: Floats  # (L,)
    mm_per_unit: float
    scale_source: str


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
        writer = _Writer(stored, ids, "wide-csv" if dense and format == "csv" else format, dense, inferred, stated)
        each = format in FILE_FOR_EACH_SCAN
        folder = path if each and _is_folder(path, len(ids), formats[format]) else None
        outputs = outputs_from(stored, "export", sources=[subjects], folder=folder, overwrite=overwrite)
        sheet = None if subjects is None else read_subjects(subjects, stored)
        if not each:
            outputs.check(path, opening=OPENINGS.get(writer.format, b"").rstrip())
        if aligned:
            writer.align(scaling, component)
        elif frame:
            writer.turn(frame)
        notes = left_out_lines(stored, only_ok=only_ok) + (sheet.notes() if sheet else [])
        beside = writer.tables(pairs or bool(component), sheet)
        tables = {
            path.absolute().with_name(f"{path.absolute().stem}_{name}.csv"): text for name, text in beside.items()
        }
        for table, text in tables.items():
            outputs.check(table, content=partial(bytes, text))
        faces = writer.faces(progress or (lambda done, total: None))
        if each:
            targets = paths_for(folder, stored, formats[format]) if folder else {writer.ids[0]: path}
            for number, scan_id in enumerate(writer.ids):
                outputs.check(targets[scan_id], content=partial(writer.file_of, number))
            for face in faces:
                outputs.write(targets[face.id], writer.one_scan(face))
            if folder:
                notes += withdraw(stored, folder, [targets[other] for other in sorted({*stored} - {*writer.ids})])
        else:
            with outputs.writing(path) as temporary, temporary.open("wb") as file:
                writer.all_scans(faces, file)
        for table, text in tables.items():
            outputs.write(table, text)
            notes.append(f"Also wrote {table.name}, beside it.")
        return Exported(path, format, writer.ids, (*notes, *writer.notes()))


def withdraw(results: Results, folder: Path, files: list[Path], kind: str = "export") -> list[str]:
    """Delete what an earlier export wrote for scans that are now left out. An edited file stays, and gets a note."""
    outputs, edited = Outputs(kind, folder=folder, results=results.path), []
    for file in files:
        try:
            outputs.delete(file)
        except ArgumentError:
            edited.append(str(file))
    return [f"Kept, because they were edited, although their scans are left out: {some(edited)}."] if edited else []


def status_notes(results: Results, ids: tuple[str, ...]) -> Iterator[str]:
    if failures := [scan_id for scan_id in results.failures if results.status(scan_id) == "failed"]:
        yield f"Left out, because they failed: {some(failures)}."
    if review := [scan_id for scan_id in ids if results.status(scan_id) == "review"]:
        yield f"Written, but marked for review: {some(review)}."


def scale_notes(doubts: dict[str, str], guessed: list[str]) -> Iterator[str]:
    """`doubts` says why the stated units do not suit a scan, and `guessed` are written in mm with no stated scale."""
    if doubts:
        yield f"--units is not used for {some(list(doubts))}: {next(iter(doubts.values()))}."
    if guessed:
        yield f"The millimetres rest on a scale that was not stated, for {some(guessed)}; state it with --units."


def _is_folder(path: Path, count: int, suffix: str) -> bool:
    """For a format with a file for each scan: a single scan may go to the file that is named."""
    if count == 1 and path.name.lower().endswith(suffix) and not os.path.isdir(path):
        return False
    if os.path.lexists(path) and not os.path.isdir(path):
        raise ArgumentError(f"{path}: is a file, and this format needs a folder, with a file for each scan")
    return True


class _Writer:
    def __init__(
        self, results: Results, ids: tuple[str, ...], format: str, dense: bool, inferred: bool, stated: float | None
    ) -> None:
        self.results, self.format, self.dense, self.inferred = results, format, dense, inferred
        self.ids = ids
        self._cells = cells_for(self.ids) if format in OPENINGS else {one: one for one in self.ids}
        self._rows = {scan_id: row for row, scan_id in enumerate(self.ids)}
        names = ("landmarks", "visibility", "uncertainty", "mm_per_unit")
        chosen = [scan_id in self._rows for scan_id in results]
        self._columns = {name: results.column(name)[chosen] for name in names}
        self._stated, self._sources = stated, [results.scale_source(scan_id) for scan_id in self.ids]
        self._doubts: dict[str, str] = {}  # scan id -> why the stated units are not used
        if stated is not None:
            self._restate(stated)
        self._poses: Floats | None = None
        self._component: Callable[[Floats], Floats] | None = None
        self._partners: Ints | None = None
        self._endings: dict[str | None, str] = {}  # what a sheet adds to each scan's lines, and to the header
        self._left_out: dict[str, str] = {}
        self._hidden: dict[str, int] = {}  # scan id -> how many of its points are written as missing

    def _restate(self, stated: float) -> None:
        template = template_of(self.results)
        for row, scan_id in enumerate(self.ids):
            scale = settled_scale(self.results[scan_id], stated, template)
            self._columns["uncertainty"][row] *= scale.mm_per_unit / self._columns["mm_per_unit"][row]
            self._columns["mm_per_unit"][row], self._sources[row] = scale.mm_per_unit, scale.source
            if scale.doubt:
                self._doubts[scan_id] = scale.doubt

    def align(self, scaling: bool, component: str | None) -> None:
        from fastlm.cohort import align_results
        from fastlm.cohort.symmetry import symmetry_of

        aligned = align_results(self.results, self.ids, dense=self.dense, scaling=scaling, units=self._stated)
        self.ids, self._poses, self._left_out = aligned.ids, aligned.poses, aligned.left_out
        if component:
            found = symmetry_of(aligned, partners_in(self.results, self.ids, self.dense)[0])
            self._poses, self._partners, self._component = found.poses, found.partners, getattr(found, component)

    def turn(self, frame: str) -> None:
        scales = zip(self.ids, self._columns["mm_per_unit"], strict=True)
        self._poses = np.array([pose_in(frame, self.results[scan_id], scale) for scan_id, scale in scales])

    def tables(self, pairs: bool, sheet: Subjects | None) -> dict[str, bytes]:
        """Those that go beside the points, by name. A CSV table takes the sheet's columns itself."""
        tables, names = {}, None if self.dense else self.results.landmark_names
        if pairs:
            tables["pairs"] = pairs_table(*partners_in(self.results, self.ids, self.dense), names)
        if sheet and self.format in OPENINGS:
            columns = sheet.table(self.ids, LONG_HEADER.strip().split(","))
            rows = zip((None, *self.ids), (columns, *zip(*columns.values(), strict=True)), strict=False)
            self._endings = {scan_id: csv_line(["", *row])[:-1] for scan_id, row in rows if columns}
        elif sheet:
            tables["subjects"] = subjects_table(self.ids, sheet.table(self.ids, ["scan"]))
        return tables

    def _ended(self, line: str, scan_id: str | None = None) -> str:
        return f"{line[:-1]}{self._endings[scan_id]}\n" if self._endings else line

    def face(self, number: int) -> _Face:
        scan_id = self.ids[number]
        points, visibility, uncertainty, mm_per_unit = (c[self._rows[scan_id]] for c in self._columns.values())
        if self.dense:
            result = self.results[scan_id]
            points, visibility = result.dense, (~result.observed).view(np.uint8)
        if self._poses is not None:
            pose = self._poses[number]
            points, mm_per_unit = points @ pose[:3, :3].T + pose[:3, 3], mm_per_unit / np.linalg.norm(pose[:3, 0])
        if self._component and self._partners is not None:  # a point is then only as well seen as its twin
            points, visibility = self._component(points), np.maximum(visibility, visibility[self._partners])
        if not (self.inferred or self.format in SHOW_VISIBILITY):
            points = np.where(visibility[:, None] == 0, points, np.nan)
            self._hidden[scan_id] = int(np.count_nonzero(visibility))
        return _Face(scan_id, points, visibility, uncertainty, float(mm_per_unit), self._sources[self._rows[scan_id]])

    def faces(self, progress: Callable[[int, int], None]) -> Iterator[_Face]:
        for number in range(len(self.ids)):
            yield self.face(number)
            progress(number + 1, len(self.ids))

    def file_of(self, number: int) -> bytes:
        return self.one_scan(self.face(number))

    def one_scan(self, face: _Face) -> bytes:
        scan = self.results.source(face.id).path if self._poses is None else None
        if self.format in MESH_WRITERS:
            colors = None if self.inferred else MESH_COLORS.take(face.visibility, axis=0)
            mesh = Scan(face.points, self.results.template.triangles, colors, space=space_of(scan or None))
            return derived_mesh(mesh, self.format, len(self.ids))
        if self.dense:
            return encoded(point_lines(face.points, ",", "NaN", number_format(face.points)))
        landmarks = Landmarks(self.results.landmark_names, face.points)
        return encoded("".join(sparse.format_landmarks(landmarks, self.format, face.id, scan or None)))

    def all_scans(self, faces: Iterator[_Face], file: IO[bytes]) -> None:
        if self.format == "npy":
            self._write_points(faces, file)
        elif self.format == "npz":
            self._write_archive(faces, file)
        elif self.format == "csv":
            file.writelines(map(encoded, self._long_lines(faces)))
        elif self.dense:
            numbers = range(1, len(self.results.template.vertices) + 1)
            file.write(encoded(self._ended(csv_line(["scan", *(f"{axis}{one}" for one in numbers for axis in "xyz")]))))
            for face in faces:
                line = wide_line(self._cells[face.id], face.points, number_format(face.points))
                file.write(encoded(self._ended(line, face.id)))
        else:
            specimens = ((self._cells[face.id], Landmarks(self.results.landmark_names, face.points)) for face in faces)
            lines = sparse.COHORT_WRITERS[self.format](specimens)
            file.writelines(map(encoded, map(self._ended, lines, (None, *self.ids)) if self._endings else lines))

    def _long_lines(self, faces: Iterator[_Face]) -> Iterator[str]:
        yield self._ended(LONG_HEADER)
        names = [csv_line([name])[:-1] for name in self.results.landmark_names]
        for face in faces:
            start = csv_line([self._cells[face.id]])[:-1]
            end = self._ended(csv_line([self.results.status(face.id), face.mm_per_unit, face.scale_source]), face.id)
            numbers = np.column_stack([face.points, face.uncertainty]).ravel().tolist()
            lines = ("%r,%r,%r,%.7g\n" * len(names) % tuple(numbers)).replace("nan", "").splitlines()
            rows = zip(names, lines, face.visibility.tolist(), strict=True)
            yield "".join(f"{start},{name},{line},{VISIBILITIES[code]},{end}" for name, line, code in rows)

    def _write_points(self, faces: Iterable[_Face], file: IO[bytes]) -> np.ndarray:
        """One (scans, P, 3) array, a scan at a time. Returns the visibility."""
        count = len(self.results.template.vertices if self.dense else self.results.landmark_names)
        header = {"descr": "<f8", "fortran_order": False, "shape": (len(self.ids), count, 3)}
        np.lib.format.write_array_header_1_0(file, header)
        visibility = np.empty((len(self.ids), count), np.uint8)
        for number, face in enumerate(faces):
            file.write(face.points.astype("<f8").tobytes())
            visibility[number] = face.visibility
        return visibility

    def _write_archive(self, faces: Iterable[_Face], file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            with archive.open("points.npy", "w", force_zip64=True) as member:
                visibility = self._write_points(faces, member)
            rows = [self._rows[scan_id] for scan_id in self.ids]
            scales = 1 if self._poses is None else np.linalg.norm(self._poses[:, :3, 0], axis=1)
            arrays = {
                "ids": self.ids,
                "status": [self.results.status(scan_id) for scan_id in self.ids],
                "mm_per_unit": self._columns["mm_per_unit"][rows] / scales,
                "scale_source": [self._sources[row] for row in rows],
            }
            if self.dense:
                arrays |= {"observed": visibility == 0, "triangles": self.results.template.triangles}
            else:
                arrays |= {"names": self.results.landmark_names, "visibility": np.array(VISIBILITIES)[visibility]}
                arrays |= {"uncertainty_mm": self._columns["uncertainty"][rows]}
            for name, values in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, values)

    def notes(self) -> Iterator[str]:
        yield from status_notes(self.results, self.ids)
        for cause in dict.fromkeys(self._left_out.values()):
            yield f"Left out: {some([scan for scan, why in self._left_out.items() if why == cause])}: {cause}."
        in_mm = self._poses is not None
        guessed = [one for one in self.ids if in_mm and self._sources[self._rows[one]] != "stated"]
        yield from scale_notes({one: self._doubts[one] for one in self.ids if one in self._doubts}, guessed)
        if hidden := sum(self._hidden.values()):
            yield f"Unseen points are written as missing ({hidden:,}); --inferred gives their estimates."
        if not in_mm and len(np.unique(self._columns["mm_per_unit"])) > 1:
            yield "The scans differ in units, and each keeps its own; --aligned brings them to mm."
