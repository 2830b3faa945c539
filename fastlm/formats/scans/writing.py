"""Writing a mesh or a point cloud."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial

import numpy as np

from fastlm.core.errors import ArgumentError
from fastlm.core.scan import Scan, is_far_out
from fastlm.core.writing.atomic import replacing
from fastlm.core.writing.seals import BLANK_SEAL
from fastlm.formats.files import PathLike, suffix_of
from fastlm.formats.scans import digits
from fastlm.formats.table import encoded
from fastlm_kernels.arrays import Bytes, Floats, Ints

KEPT_TRIANGLES = 50_000  # the text of so many is kept, since every dense mesh of a study has the same


def write_scan(scan: Scan, path: PathLike) -> None:
    """Write vertices, triangles and vertex colours as binary PLY or as OBJ. Textures are left out."""
    pieces = MESH_WRITERS[mesh_format(path)](scan)
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(pieces)


def derived_mesh(scan: Scan, format: str, count: int = 1) -> bytes:
    """The file of a mesh that fastlm has computed. Its seal keeps it from being taken for a person's scan.

    `count` is how many like it are being written, which changes only the speed.
    """
    return b"".join(MESH_WRITERS[format](scan, BLANK_SEAL, count * len(scan.vertices)))


def mesh_format(path: PathLike) -> str:
    suffix = suffix_of(path, (".ply", ".obj"))
    if suffix is None:
        raise ArgumentError(f"{path}: a scan is written as .ply or .obj")
    return suffix[1:]


def _comments(scan: Scan, first: str) -> list[str]:
    """3D Slicer takes a mesh for LPS unless a comment says otherwise."""
    return [line for line in (first, "SPACE=RAS" * (scan.space == "RAS")) if line]


def _format_ply(scan: Scan, comment: str = "", rows: int = 0, text: bool = False) -> Iterator[bytes]:
    yield from ply_start(scan, _comments(scan, comment), text=text, rows=rows)
    if scan.triangles is not None and text:
        yield from digits.lines(scan.triangles, (b"3 ", b" ", b" "), (0, 0, 0), rows)
    elif scan.triangles is not None:
        yield ply_faces(scan.triangles).tobytes()


def ply_start(
    scan: Scan, comments: list[str], *, text: bool = False, rows: int = 0, faces: tuple[str, ...] = ()
) -> Iterator[bytes]:
    """The header and the vertices. `faces` are the properties that follow a face's corners."""
    kind, dtype = ("double", "<f8") if is_far_out(scan.vertices) else ("float", "<f4")
    encoding = "ascii" if text else "binary_little_endian"
    header = ["ply", f"format {encoding} 1.0", *(f"comment {line}" for line in comments)]
    header += [f"element vertex {len(scan.vertices)}", *(f"property {kind} {axis}" for axis in "xyz")]
    if scan.colors is not None:
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    if scan.triangles is not None:
        header.append(f"element face {len(scan.triangles)}")
        header += [f"property {what}" for what in ("list uchar int vertex_indices", *faces)]
    yield encoded("\n".join([*header, "end_header\n"]))
    if text:
        yield from _text_vertices(scan, b"", False, rows)
    else:
        colors = [] if scan.colors is None else [scan.colors]
        yield np.hstack([scan.vertices.astype(dtype).view(np.uint8), *colors]).tobytes()


def ply_faces(triangles: Ints) -> Bytes:
    """(T, 13): the binary rows."""
    faces = np.empty(len(triangles), "u1,V12")
    faces["f0"], faces["f1"] = 3, triangles.astype("<i4").view("V12")[:, 0]
    return faces.view(np.uint8).reshape(len(triangles), -1)


def _format_obj(scan: Scan, comment: str = "", rows: int = 0) -> Iterator[bytes]:
    yield from (f"# {line}\n".encode() for line in _comments(scan, comment))
    yield from _text_vertices(scan, b"v ", True, rows)
    if scan.triangles is not None:
        yield from obj_faces(scan.triangles, rows=rows)


def obj_faces(triangles: Ints, uv_triangles: Ints | None = None, rows: int = 0) -> Iterable[bytes]:
    if uv_triangles is not None:
        corners = np.stack([triangles, uv_triangles], axis=2).reshape(-1, 6) + 1
        return digits.lines(corners, (b"f ", b"/", b" ", b"/", b" ", b"/"), (0,) * 6, rows)
    if len(triangles) <= KEPT_TRIANGLES:
        return _kept_obj_faces(triangles.tobytes())
    return digits.lines(triangles + 1, (b"f ", b" ", b" "), (0, 0, 0), rows)


@lru_cache(maxsize=1)
def _kept_obj_faces(triangles: bytes) -> list[bytes]:
    return list(digits.lines(np.frombuffer(triangles, np.int32).reshape(-1, 3) + 1, (b"f ", b" ", b" "), (0, 0, 0)))


def _text_vertices(scan: Scan, lead: bytes, fractions: bool, rows: int) -> Iterator[bytes]:
    """Colours are written as `fractions`, or else from 0 to 255."""
    table, decimals = scan.vertices, [digits.decimals_for(scan.vertices)] * 3
    if scan.colors is not None:
        table = np.hstack([table, scan.colors / 255 if fractions else scan.colors])
        decimals += [3 if fractions else 0] * 3
    return digits.lines(table, [lead] + [b" "] * (len(decimals) - 1), decimals, rows)


MESH_WRITERS: dict[str, Callable[..., Iterator[bytes]]] = {
    "ply": _format_ply,
    "ascii-ply": partial(_format_ply, text=True),
    "obj": _format_obj,
}


def number_format(points: Floats) -> str:
    """Enough digits for a millionth of the points' extent."""
    return "%.17g" if is_far_out(points) else "%.9g"
