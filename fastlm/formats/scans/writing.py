"""Writing a mesh or a point cloud."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import count

import numpy as np

from fastlm.core.errors import ArgumentError
from fastlm.core.scan import Scan, is_far_out
from fastlm.core.writing.atomic import replacing
from fastlm.core.writing.seals import BLANK_SEAL
from fastlm.formats.files import PathLike, suffix_of
from fastlm.formats.scans import digits
from fastlm.formats.table import encoded
from fastlm_kernels.arrays import Bytes, Floats, Ints

ROWS_AT_ONCE = 50_000  # bounds the memory that formatting takes
_BYTES = digits.words_of([b" %d" % value for value in range(256)])
_FRACTIONS = digits.words_of([b" %.3f" % (value / 255) for value in range(256)])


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
    yield from ply_start(scan, _comments(scan, comment), text=text)
    if scan.triangles is not None and text:
        for block in blocks(scan.triangles):
            yield from digits.lines(b"3", *_corners(block), b"\n")
    elif scan.triangles is not None:
        yield ply_faces(scan.triangles).tobytes()


def ply_start(scan: Scan, comments: list[str], *, text: bool = False, faces: tuple[str, ...] = ()) -> Iterator[bytes]:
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
        yield from _text_vertices(scan, b"", _BYTES)
    else:
        colors = [] if scan.colors is None else [scan.colors]
        yield np.hstack([scan.vertices.astype(dtype).view(np.uint8), *colors]).tobytes()


def ply_faces(triangles: Ints) -> Bytes:
    """(T, 13): the binary rows."""
    faces = np.empty(len(triangles), "u1,V12")
    faces["f0"], faces["f1"] = 3, triangles.astype("<i4").view("V12")[:, 0]
    return faces.view(np.uint8).reshape(len(triangles), -1)


def _format_obj(scan: Scan, comment: str = "") -> Iterator[bytes]:
    yield from (f"# {line}\n".encode() for line in _comments(scan, comment))
    yield from _text_vertices(scan, b"v ", _FRACTIONS)
    if scan.triangles is not None:
        yield from obj_faces(scan.triangles)


def obj_faces(triangles: Ints, uv_triangles: Ints | None = None) -> Iterator[bytes]:
    if uv_triangles is None:
        yield from (_plain_obj_faces(block.tobytes()) for block in blocks(triangles))
        return
    for block, uv_block in zip(blocks(triangles), blocks(uv_triangles), strict=True):
        pairs = zip(map(digits.integers, block.T + 1), map(digits.integers, uv_block.T + 1), strict=True)
        yield from digits.lines(b"f", *(part for vertex, uv in pairs for part in (b" ", vertex, b"/", uv)), b"\n")


@lru_cache(maxsize=1)  # every dense mesh of a study has the same
def _plain_obj_faces(triangles: bytes) -> bytes:
    return b"".join(digits.lines(b"f", *_corners(np.frombuffer(triangles, np.int32).reshape(-1, 3) + 1), b"\n"))


def _corners(triangles: Ints) -> Iterator[bytes | digits.Words]:
    return (part for rows in triangles.T for part in (b" ", digits.integers(rows)))


def _text_vertices(scan: Scan, start: bytes, shades: digits.Words) -> Iterator[bytes]:
    """`shades` has the text of each of a channel's 256 values."""
    decimals = digits.decimals_for(scan.vertices)
    for first, points in zip(count(0, ROWS_AT_ONCE), blocks(scan.vertices)):
        columns = list(digits.coordinates(points, decimals, start))
        if scan.colors is not None:
            columns += [shades.take(channel, axis=0) for channel in scan.colors[first : first + len(points)].T]
        yield from digits.lines(*columns, b"\n")


def blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))


MESH_WRITERS: dict[str, Callable[..., Iterator[bytes]]] = {
    "ply": _format_ply,
    "ascii-ply": partial(_format_ply, text=True),
    "obj": _format_obj,
}


def number_format(points: Floats) -> str:
    """Enough digits for a millionth of the points' extent."""
    return "%.17g" if is_far_out(points) else "%.9g"
