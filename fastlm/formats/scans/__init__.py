"""Reading scans. Each format's module is imported when a file needs it."""

from importlib import import_module
from pathlib import Path

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.files import PathLike, check_file, suffix_of
from fastlm.formats.limits import MAX_SCAN_BYTES, check_counts

# Suffix -> the module whose read_<module> function reads it.
_READERS = {
    ".obj": "obj",
    ".ply": "ply",
    ".stl": "stl",
    ".glb": "gltf",
    ".gltf": "gltf",
    ".off": "off",
    ".wrl": "vrml",
    ".vrml": "vrml",
    ".vtk": "vtk",
    ".vtp": "vtk",
    ".xyz": "xyz",
    ".abs": "frgc",
    ".abs.gz": "frgc",
    ".bnt": "bosphorus",
}
SCAN_SUFFIXES = tuple(_READERS)


def read_scan(path: PathLike) -> Scan:
    """Read a scan as it is, in the format that its suffix names."""
    path = Path(path)
    check_file(path, MAX_SCAN_BYTES, ScanError)
    suffix = suffix_of(path, SCAN_SUFFIXES)
    if suffix is None:
        raise ScanError(f"{path}: the suffix names no scan format; these are read: {' '.join(SCAN_SUFFIXES)}")
    module = _READERS[suffix]
    try:
        with np.errstate(all="ignore"):  # a damaged number becomes NaN or infinity, and detection drops it
            scan: Scan = getattr(import_module(f"{__name__}.{module}"), f"read_{module}")(path)
    except OSError as error:
        raise ScanError(f"{path}: cannot be read: {error.strerror or error}") from error
    if len(scan.vertices) == 0:
        raise ScanError(f"{path}: the file holds no vertices")
    check_counts(path, len(scan.vertices), 0 if scan.triangles is None else len(scan.triangles))
    return scan
