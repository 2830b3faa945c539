"""PLY. A binary file is viewed as NumPy records, and text goes to miniply if it can."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan, is_far_out
from fastlm.formats.scans.images import Images
from fastlm.formats.scans.parts import Part, join_parts
from fastlm.formats.scans.ply_header import Header, read_header
from fastlm.formats.scans.ply_tables import Tables, binary_tables, text_tables
from fastlm.formats.scans.polygons import split_polygons
from fastlm.formats.sources import Source
from fastlm_kernels.arrays import Ints

AXES = ("x", "y", "z")
COLORS = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
UVS = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))
CORNERS = ("vertex_indices", "vertex_index")
MAX_TEXTURES = 1024


def read_ply(path: Source) -> Scan:
    header = read_header(path)
    if any(element.name == "tristrips" and element.count for element in header.elements):
        raise ScanError(f"{path}: it holds triangle strips, which are not read; save it with plain faces")
    data = path.read_bytes()
    if header.is_text and isinstance(path, Path) and (scan := _by_miniply(data, header, path)):
        return scan
    tables = {
        element.name: found for element, found in (text_tables if header.is_text else binary_tables)(data, header, path)
    }
    points = tables.get("vertex", [])
    if len(points) != 1 or (vertices := _columns(points[0], AXES)) is None:
        raise ScanError(f"{path}: its header describes no vertices with x, y and z")
    colors = next((found for names in COLORS if (found := _columns(points[0], names)) is not None), None)
    images = Images()
    indices = [images.find(path.parent, [name]) for name in header.textures[:MAX_TEXTURES]]
    faces = tables.get("face", [])
    if not faces:
        return join_parts([Part(vertices, None, colors)], str(path), images)
    corners = next((name for name in CORNERS if _is_list(faces[0], name)), None)
    if corners is None:
        raise ScanError(f"{path}: its header gives the faces no list named {CORNERS[0]}")
    polygons = [table[corners] for table in faces]
    splits = [split_polygons(vertices, rows) if rows.shape[1] >= 3 else None for rows in polygons]
    triangles = _triangles(polygons, splits)
    mapping = _mapping(points[0], faces, corners, splits, indices) if images.found else {}
    return join_parts([Part(vertices, triangles, colors, **mapping)], str(path), images)


def _by_miniply(data: bytes, header: Header, path: Path) -> Scan | None:
    """Several times faster than NumPy on text, but it knows few layouts, and passes over faults in the others."""
    if [element.name for element in header.elements] not in (["vertex"], ["vertex", "face"]) or header.textures:
        return None
    points, faces = header.elements[0], header.elements[-1]
    known = dict.fromkeys((*AXES, "nx", "ny", "nz"), "=f4") | dict.fromkeys((*COLORS[0], "alpha"), "=u1")
    if points.lists or not known.items() >= points.types.items():
        return None
    if any(data.find(mark, header.size) >= 0 for mark in b",#("):  # a decimal comma, or a NaN as Windows writes it
        return None
    text = np.frombuffer(data, np.uint8)[header.size - 1 :]
    breaks = np.flatnonzero(text[:-2] == ord("\n"))  # before each row
    face_count = 0 if faces is points else faces.count
    if len(breaks) < points.count + face_count:
        return None
    if faces is not points:
        rows = breaks[points.count : points.count + face_count]
        plain = faces.lists.keys() == faces.types.keys() == {CORNERS[0]} and faces.types[CORNERS[0]] in ("=i4", "=u4")
        if not (plain and (text[rows + 1] == ord("3")).all() and (text[rows + 2] == ord(" ")).all()):
            return None
    import pyvista_miniply

    with suppress(RuntimeError, TypeError, ScanError):  # NumPy then names the place
        vertices, triangles, _, _, colors = pyvista_miniply.read(path, read_normals=False, read_uv=False)
        # It rounds to single precision, which blurs far points, though the text may have every digit.
        if _length(vertices) == points.count and _length(triangles) == face_count and not is_far_out(vertices):
            return Scan(
                vertices, triangles if face_count else None, colors if _length(colors) else None, name=str(path)
            )
    return None


def _length(array: np.ndarray | None) -> int:
    return 0 if array is None else len(array)


def _is_list(table: np.ndarray, name: str) -> bool:
    return name in (table.dtype.names or ()) and table[name].ndim == 2


def _columns(table: np.ndarray, names: tuple[str, ...]) -> np.ndarray | None:
    if not all(name in (table.dtype.names or ()) and table[name].ndim == 1 for name in names):
        return None
    return np.column_stack([table[name] for name in names])


def _triangles(polygons: list[np.ndarray], splits: list[Ints | None]) -> np.ndarray:
    """From tables of values at the corners of polygons, (F, corners) each, and `split_polygons` of each."""
    if len(polygons) == 1 and polygons[0].shape[1] == 3:
        # Copying each row as one block is several times faster than NumPy's copy of unaligned numbers.
        rows = polygons[0]
        return rows.view(f"V{3 * rows.itemsize}").copy().view(rows.dtype)
    triangles = [
        np.take_along_axis(rows, columns, axis=1)
        for rows, split in zip(polygons, splits, strict=True)
        if split is not None
        for columns in split.swapaxes(0, 1)
    ]
    return np.vstack(triangles) if triangles else np.empty((0, 3), np.int32)


def _mapping(
    points: np.ndarray, faces: Tables, corners: str, splits: list[Ints | None], indices: list[int]
) -> dict[str, Any]:
    """The texture's fields of a Part. MeshLab gives coordinates to each corner, and others to each vertex."""
    if not all(
        _is_list(table, "texcoord") and table["texcoord"].shape[1] == 2 * table[corners].shape[1] for table in faces
    ):
        uv = next((found for names in UVS if (found := _columns(points, names)) is not None), None)
        return {"uv": uv, "image": indices[0]}
    uvs, rows, images, start = [], [], [], 0
    for table in faces:
        shape = table[corners].shape
        uvs.append(table["texcoord"].reshape(-1, 2))
        rows.append(np.arange(start, start := start + len(uvs[-1]), dtype=np.int32).reshape(shape))
        numbers = _columns(table, ("texnumber",))
        image = np.full((len(table), 1), indices[0] if numbers is None else -1)
        for number, index in enumerate(indices if numbers is not None else ()):
            image[numbers == number] = index
        images.append(np.repeat(image, shape[1], axis=1))
    return {"uv": np.vstack(uvs), "uv_triangles": _triangles(rows, splits), "image": _triangles(images, splits)[:, 0]}
