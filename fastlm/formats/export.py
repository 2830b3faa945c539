"""The landmarks or dense points of a results file, in the formats that other tools read."""

import os
import sys
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from fastlm.atomic import replacing
from fastlm.errors import ArgumentError, OutputError, ResultsError
from fastlm.formats import landmarks as sparse
from fastlm.formats.files import PathLike
from fastlm.formats.landmarks.tables import wide_line
from fastlm.formats.landmarks.text import point_lines
from fastlm.formats.scans.writing import MESH_WRITERS, number_format
from fastlm.formats.table import csv_line, encoded
from fastlm.landmarks import Landmarks
from fastlm.outputs import Inputs, path_for
from fastlm.result import VISIBILITIES
from fastlm.scan import Scan
from fastlm.store import Results, open_results
from fastlm_kernels.arrays import Floats

# Format -> the suffix of its files. A suffix chooses the first format that has it.
ARRAY_FORMATS = {"npy": ".npy", "npz": ".npz"}
LANDMARK_FORMATS = sparse.FORMATS | ARRAY_FORMATS
DENSE_FORMATS = {"csv": ".csv", "wide-csv": ".csv", "bare-csv": ".csv", "ply": ".ply", "obj": ".obj"} | ARRAY_FORMATS
FILE_FOR_EACH_SCAN = ("bare-csv", "mrk.json", "fcsv", "pp", "ljson", "ply", "obj")
SHOW_VISIBILITY = ("csv", "npz", "ply", "obj")  # the long CSV only
LONG_HEADER = "scan,landmark,x,y,z,uncertainty_mm,visibility,status,mm_per_unit\n"
MESH_COLORS = np.array([[200, 200, 200], [230, 120, 30]], np.uint8)  # of observed and of inferred points
# What scans bring along. The results file does not list these inputs, and no export has such a suffix.
SIDE_FILES = (".mtl", ".bin", ".jpg", ".jpeg", ".png", ".bmp", ".ppm", ".tif", ".tiff", ".webp", ".tga", ".journal")


@dataclass(frozen=True)
class Exported:
    """What `export_results` did."""

    path: Path  # a file, or a folder with a file for each scan
    format: str
    ids: tuple[str, ...]
    notes: tuple[str, ...]  # what someone who uses the files should know


@dataclass(frozen=True, eq=False)
class _Face:
    id: str
    points: Floats  # (P, 3)
    visibility: np.ndarray  # (P,): 0 where a point was seen
    uncertainty: Floats  # (L,)
    mm_per_unit: float


def export_results(
    results: Results | PathLike,
    path: PathLike,
    *,
    format: str | None = None,
    dense: bool = False,
    inferred: bool = False,
    aligned: bool = False,
    scaling: bool = True,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Exported:
    """Write every scan's landmarks, or its dense points, in the format that is stated or that the suffix names.

    A format that holds one scan makes `path` a folder, where only `overwrite` replaces a file that differs. One with
    no place for visibility leaves unseen points missing, unless `inferred`. `aligned` gives Procrustes coordinates.
    """
    path, formats = Path(path), DENSE_FORMATS if dense else LANDMARK_FORMATS
    if not dense and (format or path.suffix[1:].lower()) in MESH_WRITERS:
        raise ArgumentError(f"{path}: a mesh is made of the dense points, so add --dense")
    if not (aligned or scaling):
        raise ArgumentError("only aligned points are scaled, so add --aligned")
    if path.suffix.lower() in SIDE_FILES and os.path.isfile(path):
        raise ArgumentError(f"{path}: it may be an input, and would be overwritten; choose another output")
    format = sparse.choose_format(path, format, formats)
    with nullcontext(results) if isinstance(results, Results) else open_results(results) as stored:
        if not stored:
            raise ResultsError(f"{stored.path}: it holds no landmarked scan")
        writer = _Writer(stored, "wide-csv" if dense and format == "csv" else format, dense, inferred)
        if aligned:
            writer.align(scaling)
        faces = writer.faces(progress or (lambda done, total: None))
        if format in FILE_FOR_EACH_SCAN:
            targets = _file_names(path, writer.ids, formats[format])
            _check_targets(writer, targets, overwrite)
            for face, target in zip(faces, targets, strict=True):
                with replacing(target) as temporary:
                    temporary.write_bytes(writer.one_scan(face))
        else:
            Inputs(stored).protect(path)
            with replacing(path) as temporary, temporary.open("wb") as file:
                writer.all_scans(faces, file)
        return Exported(path, format, writer.ids, tuple(writer.notes()))


def _file_names(folder: Path, ids: Sequence[str], suffix: str) -> list[Path]:
    if len(ids) == 1 and folder.name.lower().endswith(suffix) and not folder.is_dir():
        return [folder]
    if os.path.lexists(folder) and not folder.is_dir():
        raise ArgumentError(f"{folder}: is a file, and this format needs a folder, with a file for each scan")
    targets = [path_for(folder, scan_id, suffix) for scan_id in ids]
    name, count = Counter(str(target).casefold() for target in targets).most_common(1)[0]
    if count > 1 and sys.platform != "linux":
        raise OutputError(f"{name}: two scans, whose ids differ only in letter case, would be written there")
    return targets


def _check_targets(writer: "_Writer", targets: list[Path], overwrite: bool) -> None:
    inputs = Inputs(writer.results)
    for target in targets:
        inputs.protect(target)
    # People edit these files in place, so one that differs may hold the only copy of their work.
    for row, target in enumerate([] if overwrite else targets):
        try:
            changed = target.is_file() and target.read_bytes() != writer.one_scan(writer.face(row))
        except OSError as error:
            raise OutputError(f"{target}: cannot be read: {error.strerror or error}") from error
        if changed:
            raise ArgumentError(f"{target}: it exists with other content; choose another place, or add --overwrite")


class _Writer:
    def __init__(self, results: Results, format: str, dense: bool, inferred: bool) -> None:
        self.results, self.format, self.dense, self.inferred = results, format, dense, inferred
        self.ids = tuple(results)
        self._rows = {scan_id: row for row, scan_id in enumerate(self.ids)}
        names = ("landmarks", "visibility", "uncertainty", "mm_per_unit")
        self._columns = {name: results.column(name) for name in names}
        self._poses: Floats | None = None
        self._left_out: dict[str, str] = {}
        self._hidden: dict[str, int] = {}  # scan id -> how many of its points are written as missing

    def align(self, scaling: bool) -> None:
        from fastlm.cohort import align_results

        aligned = align_results(self.results, dense=self.dense, scaling=scaling)
        self.ids, self._poses, self._left_out = aligned.ids, aligned.poses, aligned.left_out

    def face(self, number: int) -> _Face:
        scan_id = self.ids[number]
        points, visibility, uncertainty, mm_per_unit = (c[self._rows[scan_id]] for c in self._columns.values())
        if self.dense:
            result = self.results[scan_id]
            points, visibility = result.dense, (~result.observed).view(np.uint8)
        if self._poses is not None:
            pose = self._poses[number]
            points, mm_per_unit = points @ pose[:3, :3].T + pose[:3, 3], mm_per_unit / np.linalg.norm(pose[:3, 0])
        if not (self.inferred or self.format in SHOW_VISIBILITY):
            points = np.where(visibility[:, None] == 0, points, np.nan)
            self._hidden[scan_id] = int(np.count_nonzero(visibility))
        return _Face(scan_id, points, visibility, uncertainty, float(mm_per_unit))

    def faces(self, progress: Callable[[int, int], None]) -> Iterator[_Face]:
        for number in range(len(self.ids)):
            yield self.face(number)
            progress(number + 1, len(self.ids))

    def one_scan(self, face: _Face) -> bytes:
        if self.format in MESH_WRITERS:
            colors = None if self.inferred else MESH_COLORS[face.visibility]
            return b"".join(MESH_WRITERS[self.format](Scan(face.points, self.results.template.triangles, colors)))
        if self.dense:
            return encoded(point_lines(face.points, ",", "NaN", number_format(face.points)))
        scan = self.results.source(face.id).path if self._poses is None else None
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
            file.write(encoded(csv_line(["scan", *(f"{axis}{number}" for number in numbers for axis in "xyz")])))
            file.writelines(encoded(wide_line(face.id, face.points, number_format(face.points))) for face in faces)
        else:
            specimens = ((face.id, Landmarks(self.results.landmark_names, face.points)) for face in faces)
            file.writelines(map(encoded, sparse.COHORT_WRITERS[self.format](specimens)))

    def _long_lines(self, faces: Iterator[_Face]) -> Iterator[str]:
        yield LONG_HEADER
        names = [csv_line([name])[:-1] for name in self.results.landmark_names]
        for face in faces:
            start, end = csv_line([face.id])[:-1], csv_line([self.results.status(face.id), face.mm_per_unit])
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
        if failures := self.results.failures:
            yield f"Left out, because they failed: {_some(failures)}."
        for cause in dict.fromkeys(self._left_out.values()):
            yield f"Left out: {_some([scan for scan, why in self._left_out.items() if why == cause])}: {cause}."
        if review := [scan_id for scan_id in self.ids if self.results.status(scan_id) == "review"]:
            yield f"Written, but marked for review: {_some(review)}."
        if hidden := sum(self._hidden.values()):
            yield f"Unseen points are written as missing ({hidden:,}); --inferred gives their estimates."
        if self._poses is None and len(np.unique(self._columns["mm_per_unit"])) > 1:
            yield "The scans differ in units, and each keeps its own; --aligned brings them to mm."


def _some(ids: Iterable[str]) -> str:
    ids = list(ids)
    return ", ".join(ids[:3]) + (f" and {len(ids) - 3:,} more" if len(ids) > 3 else "")
