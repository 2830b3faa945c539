"""VTK's `.vtk` and `.vtp`, through VTK in a process of its own, which later files share."""

import mmap
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.limits import check_counts
from fastlm.formats.reader_process import ReaderProcess
from fastlm.formats.scans import vtk_process
from fastlm.formats.scans.parts import Part, join_parts
from fastlm.formats.scans.polygons import triangulate

_READER = ReaderProcess(vtk_process.__file__)
LEGACY_COUNTS = re.compile(rb"\n(POINTS|POINT_DATA|POLYGONS|TRIANGLE_STRIPS|CELLS) +(\d{1,18})(?: +(\d{1,18}))?")
XML_COUNTS = re.compile(rb'NumberOf(Points|Polys|Strips|Verts|Lines)="(\d{1,18})"()')


def read_vtk(path: Path) -> Scan:
    return join_parts([vtk_part(read_arrays(path), str(path))], str(path))


def read_arrays(path: Path) -> dict[str, Any]:
    """What `vtk_process.arrays` gives for this file."""
    if find_spec("vtkmodules") is None:
        raise ScanError(f"{path}: reading this format needs VTK; install it with: pip install vtk")
    section = _check_claims(path)
    answer = _READER.ask(str(path.absolute()), path.stat().st_size) or "VTK's reader stopped while reading it"
    if isinstance(answer, str):
        raise ScanError(f"{path}: is cut or damaged: {answer.strip()[:300]}{section}")
    return answer


def vtk_part(arrays: dict[str, Any], name: str) -> Part:
    corners, offsets = arrays["corners"], arrays["offsets"]
    sizes = np.diff(offsets)
    if len(sizes) and (offsets[0] != 0 or sizes.min() < 0 or offsets[-1] != len(corners)):
        raise ScanError(f"{name}: the offsets of its polygons do not fit their {len(corners):,} corners")
    return Part(
        arrays["vertices"], corners[triangulate(arrays["vertices"], corners, offsets[:-1], sizes)], arrays["colors"]
    )


def _check_claims(path: Path) -> str:
    """Returns how far a legacy file gets, for messages: VTK names the place of a fault only in XML."""
    pattern = XML_COUNTS if path.suffix.lower() == ".vtp" else LEGACY_COUNTS
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        claims = pattern.findall(text)
    for what, count, corners in claims:
        if what.upper().startswith(b"POINT"):
            check_counts(path, int(count))
        else:
            check_counts(path, 0, max(int(count), int(corners or 0) // 4))
    return f" (the last section in the file is {claims[-1][0].decode()})" if claims and pattern is LEGACY_COUNTS else ""
