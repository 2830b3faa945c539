"""Writing a mesh or a point cloud."""

from typing import BinaryIO

import numpy as np

from fastlm.atomic import replacing
from fastlm.errors import ArgumentError
from fastlm.formats.files import PathLike, suffix_of
from fastlm.scan import Scan

ROWS_AT_ONCE = 50_000  # bounds the memory that formatting takes


def write_scan(scan: Scan, path: PathLike) -> None:
    """Write vertices, triangles and vertex colours as binary PLY or as OBJ. Textures are left out."""
    suffix = suffix_of(path, (".ply", ".obj"))
    if suffix is None:
        raise ArgumentError(f"{path}: a scan is written as .ply or .obj")
    with replacing(path) as temporary, temporary.open("wb") as file:
        (_write_ply if suffix == ".ply" else _write_obj)(scan, file)


def _write_ply(scan: Scan, file: BinaryIO) -> None:
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(scan.vertices)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    columns = [scan.vertices.astype("<f4").view(np.uint8)]
    if scan.colors is not None:
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        columns.append(scan.colors)
    blocks = [np.hstack(columns)]
    if scan.triangles is not None:
        header += [f"element face {len(scan.triangles)}", "property list uchar int vertex_indices"]
        corners = np.full((len(scan.triangles), 1), 3, np.uint8)
        blocks.append(np.hstack([corners, scan.triangles.astype("<i4").view(np.uint8)]))
    file.write("\n".join([*header, "end_header\n"]).encode())
    for block in blocks:
        file.write(block.data)


def _write_obj(scan: Scan, file: BinaryIO) -> None:
    if scan.colors is None:
        _write_rows(file, b"v %.9g %.9g %.9g\n", scan.vertices)
    else:
        _write_rows(file, b"v %.9g %.9g %.9g %.4f %.4f %.4f\n", np.hstack([scan.vertices, scan.colors / 255]))
    if scan.triangles is not None:
        _write_rows(file, b"f %d %d %d\n", scan.triangles + 1)


def _write_rows(file: BinaryIO, line: bytes, rows: np.ndarray) -> None:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        block = rows[start : start + ROWS_AT_ONCE]
        file.write(line * len(block) % tuple(block.ravel().tolist()))
