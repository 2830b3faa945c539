"""A mesh with its texture, as the files that other programs open."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from fastlm.core.scan import Scan
from fastlm.core.texture import UvMap, open_image
from fastlm.core.writing.seals import BLANK_SEAL
from fastlm.formats.scans import digits
from fastlm.formats.scans.writing import derived_mesh, obj_faces, ply_faces, ply_start
from fastlm.formats.table import encoded

# Pillow's name for each kind of image that is read -> its suffix.
IMAGE_SUFFIXES = {"JPEG": ".jpg", "TIFF": ".tif"} | {
    kind: f".{kind.lower()}" for kind in ("PNG", "BMP", "PPM", "WEBP", "TGA")
}
UV_DECIMALS = 7  # a thousandth of a pixel in the largest image


def textured_files(scan: Scan, format: str, place: Callable[[str], Path], count: int = 1) -> dict[Path, bytes]:
    """The sealed "obj" or "ply" file of a scan that was read, after those that it names. Images are copied as they are.

    `place` gives the path for a suffix, such as ".mtl" or ".1.jpg". `count` is that of `derived_mesh`.
    """
    if not (scan.texture and scan.triangles is not None and (given := scan.texture.uv_map)):
        return {place(f".{format}"): derived_mesh(scan, format, count)}
    files = {}
    for number, image in enumerate(scan.texture.images, 1):
        content = image.read_bytes() if isinstance(image, Path) else bytes(image)
        with open_image(content) as opened:
            files[place(f".{number}{IMAGE_SUFFIXES[str(opened.format)]}")] = content
    names = [f"./{path.name}" if path.name.startswith("-") else path.name for path in files]  # or it is an option
    mapped = ((given.corners >= 0) & (given.corners < len(given.uv))).all(axis=1)
    uv_map = UvMap(np.nan_to_num(given.uv), given.corners, np.where(mapped, given.image_of, -1))
    if format == "ply":
        return files | {place(".ply"): b"".join(_ply(scan, uv_map, names))}
    materials = (f"newmtl image{number}\nKd 1 1 1\nmap_Kd {name}\n" for number, name in enumerate(names, 1))
    files[place(".mtl")] = encoded(
        "".join(materials) + "newmtl bare\nKd 0.8 0.8 0.8\n" * int(uv_map.image_of.min() < 0)
    )
    return files | {place(".obj"): b"".join(_obj(scan, uv_map, place(".mtl").name, count))}


def _obj(scan: Scan, uv_map: UvMap, library: str, count: int) -> Iterator[bytes]:
    assert scan.triangles is not None
    seal, _, points = derived_mesh(Scan(scan.vertices, None, scan.colors), "obj", count).partition(b"\n")
    yield from (seal, encoded(f"\nmtllib {library}\n"), points)
    yield from digits.lines(uv_map.uv, (b"vt ", b" "), (UV_DECIMALS,) * 2, count * len(uv_map.uv))
    for image in np.unique(uv_map.image_of).tolist():
        rows = uv_map.image_of == image
        yield b"usemtl image%d\n" % (image + 1) if image >= 0 else b"usemtl bare\n"
        yield from obj_faces(scan.triangles[rows], uv_map.corners[rows] if image >= 0 else None, count * len(rows))


def _ply(scan: Scan, uv_map: UvMap, names: list[str]) -> Iterator[bytes]:
    """As MeshLab writes it, with coordinates for each corner."""
    assert scan.triangles is not None
    comments = [BLANK_SEAL, *(f"TextureFile {name}" for name in names)]
    yield from ply_start(scan, comments, faces=("list uchar float texcoord", "int texnumber"))
    uv = np.zeros((len(scan.triangles), 3, 2), "<f4")
    uv[uv_map.image_of >= 0] = uv_map.uv[uv_map.corners[uv_map.image_of >= 0]]
    count = np.full((len(uv), 1), 6, np.uint8)
    columns = ply_faces(scan.triangles), count, uv.reshape(-1, 6), uv_map.image_of.astype("<i4")[:, None]
    yield np.hstack([column.view(np.uint8) for column in columns]).tobytes()
