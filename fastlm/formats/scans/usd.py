"""USD, and the USDZ package that iPhones write. The library reads the stage, and this makes a scan of it."""

import zipfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.texture import unusable
from fastlm.formats.files import require_extra
from fastlm.formats.limits import MAX_PARTS, MAX_VERTICES
from fastlm.formats.reader_process import ReaderProcess
from fastlm.formats.scans.images import Images
from fastlm.formats.scans.parts import Part, join_parts
from fastlm.formats.scans.polygons import triangulate

_READER = ReaderProcess(str(Path(__file__).with_name("usd_process.py")))
ZIP_FAULTS = (zipfile.BadZipFile, EOFError, NotImplementedError, RuntimeError, UnicodeError)


def read_usd(path: Path) -> Scan:
    require_extra(path, "pxr", "usd")
    try:
        with zipfile.ZipFile(path) if path.suffix.lower() == ".usdz" else nullcontext() as package:
            return _read(path, package)
    except ZIP_FAULTS as error:
        raise ScanError(f"{path}: the package is cut or damaged: {error}") from None


def _read(path: Path, package: zipfile.ZipFile | None) -> Scan:
    members, size = _checked_members(package, path) if package else [], path.stat().st_size
    answer = _READER.ask((str(path.absolute()), members, MAX_PARTS, MAX_VERTICES), size)
    if not isinstance(answer, tuple):
        raise ScanError(f"{path}: is cut or damaged: {(answer or 'OpenUSD stopped while reading it')[:300]}")
    refusal, found = answer
    if refusal:
        raise ScanError(f"{path}: {refusal}")
    images = Images()

    @cache
    def image_of(name: str, moved: bool) -> int:
        if moved:
            images.note(unusable(name, "its coordinates are transformed"))
        if moved or not name:
            return -1
        if package and name in members:
            return images.add(package.read(name), name)
        return images.find(None if package else path.parent, [name])

    parts = [_part(one, [image_of(*look) for _, *look in one.get("textures", ())], path) for one in found]
    return join_parts(parts, str(path), images)


def _checked_members(package: zipfile.ZipFile, path: Path) -> list[str]:
    """The library tests no checksum, and would take a damaged number for a coordinate."""
    members = package.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ScanError(f"{path}: it is a compressed ZIP, which USDZ does not allow; export it again")
    if sum(member.compress_size for member in members) > path.stat().st_size:
        raise zipfile.BadZipFile("its parts are larger than it is")
    if damaged := package.testzip():
        raise zipfile.BadZipFile(f"{damaged[:100]!r} does not match its checksum")
    return package.namelist()


def _part(found: dict[str, Any], images: list[int], path: Path) -> Part:
    vertices, sizes, corners = found["vertices"], found.get("sizes", np.empty(0, int)), found.get("corners", [])
    if sizes.ndim != 1 or np.ndim(corners) != 1 or sizes.min(initial=0) < 0 or sizes.sum() != len(corners):
        raise ScanError(f"{path}: is damaged: the faces of a mesh do not fit its {np.size(corners):,} corners")
    colors = _fitting(found["colors"], 3, vertices, corners)
    if len(sizes) == 0:
        return Part(vertices, None, colors, pose=found["pose"])
    places = triangulate(vertices, corners, np.cumsum(sizes) - sizes, sizes)
    faces = np.repeat(np.arange(len(sizes)), np.maximum(sizes - 2, 0))
    shown = ~np.isin(faces, found["holes"])
    places, faces = places[shown, :: -1 if found["clockwise"] else 1], faces[shown]
    if colors is not None and found["colors"][1]:
        colors, of_corners = np.zeros(vertices.shape, np.float32), colors
        inside = (corners >= 0) & (corners < len(vertices))
        colors[corners[inside]] = of_corners[inside]
    image = np.full(len(faces), images[0])
    for (subset, *_), index in zip(found["textures"][1:], images[1:], strict=True):
        image[np.isin(faces, subset)] = index
    uv = _fitting(found["uv"], 2, vertices, corners)
    uv_triangles = places if uv is not None and found["uv"][1] else None
    return Part(vertices, corners[places], colors, uv, uv_triangles, image, found["pose"])


def _fitting(primvar: tuple[np.ndarray, bool] | None, width: int, vertices: Any, corners: Any) -> np.ndarray | None:
    """A primvar's values, if it has a row for each vertex or corner, as it says."""
    if primvar is None or primvar[0].shape != (len(corners if primvar[1] else vertices), width):
        return None
    return primvar[0]
