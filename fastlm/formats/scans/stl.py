"""STL, through pyvista-stl, which joins the corners that coincide."""

from pathlib import Path

import pyvista_stl

from fastlm.errors import ScanError
from fastlm.formats.limits import check_counts
from fastlm.scan import Scan

HEADER_BYTES, TRIANGLE_BYTES = 84, 50


def read_stl(path: Path) -> Scan:
    _check_whole(path)
    try:
        vertices, triangles = pyvista_stl.read(path)
    except RuntimeError as error:
        raise ScanError(f"{path}: is not valid STL: {error}") from None
    return Scan(vertices, triangles, name=str(path))


def _check_whole(path: Path) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(512)
        file.seek(max(size - 512, 0))
        tail = file.read()
    # Some binary files start with "solid" too, but a count below the limit always holds a byte that text does not.
    if head.lstrip().lower().startswith(b"solid") and min(head[80:], default=9) >= 9:
        if b"endsolid" not in tail.lower():
            raise ScanError(f"{path}: byte {size:,}: the file is cut: it ends without 'endsolid'")
        return
    count = int.from_bytes(head[80:HEADER_BYTES], "little")
    check_counts(path, 0, count)
    if size < (needed := HEADER_BYTES + count * TRIANGLE_BYTES):
        raise ScanError(f"{path}: byte {size:,}: the file is cut: its {count:,} triangles need {needed:,} bytes")
