"""Writing a mesh or a point cloud."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from fastlm.core.errors import ArgumentError
from fastlm.core.scan import Scan, is_far_out
from fastlm.core.writing.atomic import replacing
from fastlm.core.writing.seals import BLANK_SEAL
from fastlm.formats.files import PathLike, suffix_of
from fastlm_kernels.arrays import Floats

ROWS_AT_ONCE = 50_000  # bounds the memory that formatting takes


def write_scan(scan: Scan, path: PathLike) -> None:
    """Write vertices, triangles and vertex colours as binary PLY or as OBJ. Textures are left out."""
    pieces = MESH_WRITERS[mesh_format(path)](scan)
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(pieces)


def derived_mesh(scan: Scan, format: str) -> bytes:
    """The file of a mesh that fastlm has computed. Its seal keeps it from being taken for a person's scan."""
    return b"".join(MESH_WRITERS[format](scan, BLANK_SEAL))


def mesh_format(path: PathLike) -> str:
    suffix = suffix_of(path, (".ply", ".obj"))
    if suffix is None:
        raise ArgumentError(f"{path}: a scan is written as .ply or .obj")
    return suffix[1:]


def _comments(scan: Scan, first: str) -> list[str]:
    """3D Slicer takes a mesh for LPS unless a comment says otherwise."""
    return [line for line in (first, "SPACE=RAS" * (scan.space == "RAS")) if line]


def _format_ply(scan: Scan, comment: str = "", text: bool = False) -> Iterator[bytes]:
    kind, dtype = ("double", "<f8") if is_far_out(scan.vertices) else ("float", "<f4")
    encoding = "ascii" if text else "binary_little_endian"
    header = ["ply", f"format {encoding} 1.0", *(f"comment {line}" for line in _comments(scan, comment))]
    header += [f"element vertex {len(scan.vertices)}", *(f"property {kind} {axis}" for axis in "xyz")]
    columns = [scan.vertices.astype(dtype).view(np.uint8)]
    if scan.colors is not None:
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        columns.append(scan.colors)
    if scan.triangles is not None:
        header += [f"element face {len(scan.triangles)}", "property list uchar int vertex_indices"]
    yield "\n".join([*header, "end_header\n"]).encode()
    if text:
        yield from _text_ply_rows(scan)
        return
    yield np.hstack(columns).tobytes()
    if scan.triangles is not None:
        faces = np.empty(len(scan.triangles), "u1,V12")
        faces["f0"], faces["f1"] = 3, scan.triangles.astype("<i4").view("V12")[:, 0]
        yield faces.tobytes()


def _text_ply_rows(scan: Scan) -> Iterator[bytes]:
    position = b" ".join([number_format(scan.vertices).encode()] * 3)
    if scan.colors is None:
        yield from _format_rows(position + b"\n", scan.vertices)
    else:
        yield from _format_rows(position + b" %d %d %d\n", np.hstack([scan.vertices, scan.colors]))
    if scan.triangles is not None:
        yield from _format_rows(b"3 %d %d %d\n", scan.triangles)


def _format_obj(scan: Scan, comment: str = "") -> Iterator[bytes]:
    yield from (f"# {line}\n".encode() for line in _comments(scan, comment))
    position = b"v" + 3 * (b" " + number_format(scan.vertices).encode())
    if scan.colors is None:
        yield from _format_rows(position + b"\n", scan.vertices)
    else:
        yield from _format_rows(position + b" %.3f %.3f %.3f\n", np.hstack([scan.vertices, scan.colors / 255]))
    if scan.triangles is not None:
        yield from _format_rows(b"f %d %d %d\n", scan.triangles + 1)


def _format_rows(line: bytes, rows: np.ndarray) -> Iterator[bytes]:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        block = rows[start : start + ROWS_AT_ONCE]
        yield line * len(block) % tuple(block.ravel().tolist())


MESH_WRITERS: dict[str, Callable[..., Iterator[bytes]]] = {
    "ply": _format_ply,
    "ascii-ply": partial(_format_ply, text=True),
    "obj": _format_obj,
}


def number_format(points: Floats) -> str:
    """Enough digits for a millionth of the points' extent."""
    return "%.17g" if is_far_out(points) else "%.9g"
