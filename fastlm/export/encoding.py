"""Exported points as the bytes of each format."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np

from fastlm.core.landmarks import Landmarks
from fastlm.core.result import VISIBILITIES
from fastlm.core.scan import Scan
from fastlm.export.faces import Face, Faces
from fastlm.export.tables import pairs_table, partners_in, subjects_table
from fastlm.formats import landmarks as sparse
from fastlm.formats.id_paths import cells_for
from fastlm.formats.landmarks.slicer import space_of
from fastlm.formats.landmarks.tables import wide_line
from fastlm.formats.landmarks.text import point_lines
from fastlm.formats.scans.writing import MESH_WRITERS, derived_mesh, number_format
from fastlm.formats.subjects import Subjects
from fastlm.formats.table import csv_line, encoded

LONG_HEADER = "scan,landmark,x,y,z,uncertainty_mm,visibility,status,mm_per_unit,scale_source\n"
MESH_COLORS = np.array([[200, 200, 200], [230, 120, 30]], np.uint8)  # of observed and of inferred points
# How a shared file starts, for the formats that people also write by hand.
OPENINGS = {"csv": LONG_HEADER.encode(), "wide-csv": b"scan,"}


class Encoder:
    """`plain` meshes get no colours to tell inferred points by."""

    def __init__(self, faces: Faces, format: str, plain: bool) -> None:
        self.results, self.ids, self.dense, self._is_moved = faces.results, faces.ids, faces.dense, faces.is_moved
        self.format, self._plain = format, plain
        self._cells = cells_for(self.ids) if format in OPENINGS else {one: one for one in self.ids}
        self._endings: dict[str | None, str] = {}  # what a sheet adds to each scan's lines, and to the header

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

    def one_scan(self, face: Face) -> bytes:
        scan = None if self._is_moved else self.results.path_of(face.id)
        if self.format in MESH_WRITERS:
            colors = None if self._plain else MESH_COLORS.take(face.visibility, axis=0)
            mesh = Scan(face.points, self.results.template.triangles, colors, space=space_of(scan or None))
            return derived_mesh(mesh, self.format, len(self.ids))
        if self.dense:
            return encoded(point_lines(face.points, ",", "NaN", number_format(face.points)))
        landmarks = Landmarks(self.results.landmark_names, face.points)
        return encoded("".join(sparse.format_landmarks(landmarks, self.format, face.id, scan or None)))

    def all_scans(self, faces: Iterator[Face], file: IO[bytes]) -> None:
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

    def _long_lines(self, faces: Iterator[Face]) -> Iterator[str]:
        yield self._ended(LONG_HEADER)
        names = [csv_line([name])[:-1] for name in self.results.landmark_names]
        for face in faces:
            start = csv_line([self._cells[face.id]])[:-1]
            end = self._ended(csv_line([self.results.status(face.id), face.mm_per_unit, face.scale_source]), face.id)
            numbers = np.column_stack([face.points, face.uncertainty]).ravel().tolist()
            lines = ("%r,%r,%r,%.7g\n" * len(names) % tuple(numbers)).replace("nan", "").splitlines()
            rows = zip(names, lines, face.visibility.tolist(), strict=True)
            yield "".join(f"{start},{name},{line},{VISIBILITIES[code]},{end}" for name, line, code in rows)

    def _write_points(self, faces: Iterable[Face], file: IO[bytes]) -> list[Face]:
        """One (scans, P, 3) array, a scan at a time. Returns the faces without their points."""
        count = len(self.results.template.vertices if self.dense else self.results.landmark_names)
        header = {"descr": "<f8", "fortran_order": False, "shape": (len(self.ids), count, 3)}
        np.lib.format.write_array_header_1_0(file, header)
        written = []
        for face in faces:
            file.write(face.points.astype("<f8").tobytes())
            written.append(replace(face, points=np.empty((0, 3))))
        return written

    def _write_archive(self, faces: Iterable[Face], file: IO[bytes]) -> None:
        import zipfile  # slow to load

        with zipfile.ZipFile(file, "w") as archive:
            with archive.open("points.npy", "w", force_zip64=True) as member:
                faces = self._write_points(faces, member)
            visibility = np.array([face.visibility for face in faces])
            arrays: dict[str, Any] = {
                "ids": self.ids,
                "status": [self.results.status(scan_id) for scan_id in self.ids],
                "mm_per_unit": [face.mm_per_unit for face in faces],
                "scale_source": [face.scale_source for face in faces],
            }
            if self.dense:
                arrays |= {"observed": visibility == 0, "triangles": self.results.template.triangles}
            else:
                arrays |= {"names": self.results.landmark_names, "visibility": np.array(VISIBILITIES)[visibility]}
                arrays |= {"uncertainty_mm": [face.uncertainty for face in faces]}
            for name, values in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, values)
