"""Reading scans. Each format's module is imported when a file needs it."""

import os
from importlib import import_module
from pathlib import Path
from typing import IO

import numpy as np

from fastlm.core.errors import ArgumentError, ScanError
from fastlm.core.scan import Scan
from fastlm.core.series import DICOM_SUFFIXES, has_dicom_mark, is_series
from fastlm.formats.files import PathLike, check_file, suffix_of
from fastlm.formats.limits import MAX_SCAN_BYTES, check_counts
from fastlm.formats.sources import MemoryFile, Source, in_memory, on_disk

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
    ".usdz": "usd",
    ".usd": "usd",
    ".usda": "usd",
    ".usdc": "usd",
    ".drc": "draco",
    ".pcd": "pcd",
    ".xyz": "xyz",
    ".asc": "xyz",
    ".txt": "xyz",
    ".pts": "xyz",
    ".abs": "frgc",
    ".abs.gz": "frgc",
    ".bnt": "bosphorus",
}
_VOLUMES = "fastlm.formats.volumes"
_VOLUME_READERS = {".nii": "nifti", ".nii.gz": "nifti", ".nrrd": "nrrd", **dict.fromkeys(DICOM_SUFFIXES, "dicom")}
SCAN_SUFFIXES = (*_READERS, *_VOLUME_READERS)
# The other readers' libraries need a path, and get a temporary copy of a scan that comes as bytes.
_READ_FROM_MEMORY = {
    "nifti",
    "nrrd",
    "obj",
    "ply",
    "stl",
    "gltf",
    "draco",
    "pcd",
    "off",
    "vrml",
    "xyz",
    "frgc",
    "bosphorus",
}
# Formats that are not read -> the way out.
_ADVICE = {
    (".fbx", ".dae", ".3ds", ".abc", ".blend", ".x3d"): "export it as GLB or OBJ, from your scanning app or Blender",
    (".3mf", ".amf", ".ctm", ".u3d"): "export it as PLY or OBJ, from the program that made it",
    (".e57", ".las", ".laz", ".ptx"): "export it as PLY, from your scanner's program or CloudCompare",
    (".tom",): "export it as OBJ from Vectra's program",
    (".tsb",): "export it as OBJ from 3dMD's program",
    (".3df",): "export it as OBJ or PLY from Cliniface",
    (".nhdr", ".mha", ".mhd", ".mgz", ".mgh", ".mnc", ".hdr", ".img"): "save it as .nii.gz or .nrrd, from 3D Slicer",
    (".vtu",): "export its surface as VTP or PLY, from ParaView",
    (".zip", ".7z", ".obj.gz", ".ply.gz", ".stl.gz", ".wrl.gz", ".wrz"): "unpack it first",
}


def read_scan(path: PathLike | bytes | bytearray | memoryview | IO[bytes], format: str | None = None) -> Scan:
    """Read a scan as it is, from a path, bytes or a binary file object.

    `format` is a suffix, such as "ply", for what has no name that ends in one. Only a path brings along the files
    that the scan names, such as its texture. A NIfTI or NRRD volume, or a folder of DICOM slices, gives its skin.
    """
    source: Source
    name = _name_of(path, format)
    try:
        if isinstance(path, str | os.PathLike) and _is_dicom(Path(path)):
            source, suffix = Path(path), DICOM_SUFFIXES[0]
        elif isinstance(path, str | os.PathLike):
            check_file(source := Path(path), MAX_SCAN_BYTES, ScanError)
            suffix = _suffix(name, format)
            if suffix != suffix_of(name, SCAN_SUFFIXES):
                source = MemoryFile(source.read_bytes(), name)
        else:
            suffix = _suffix(name, format)
            source = in_memory(path, name)
        scan = _read(source, suffix)
    except OSError as error:
        raise ScanError(f"{name}: cannot be read: {error.strerror or error}") from error
    if len(scan.vertices) == 0:
        raise ScanError(f"{name}: the file holds no vertices")
    check_counts(name, len(scan.vertices), 0 if scan.triangles is None else len(scan.triangles))
    return scan


def _is_dicom(path: Path) -> bool:
    """Whether it is a series, or a DICOM file whose name does not tell."""
    return is_series(path) if os.path.isdir(path) else not suffix_of(path, SCAN_SUFFIXES) and has_dicom_mark(path)


def _name_of(given: object, format: str | None) -> str:
    """What messages call it."""
    if isinstance(given, str | os.PathLike):
        return str(Path(given))
    if not (isinstance(given, bytes | bytearray | memoryview) or hasattr(given, "read")):
        raise ArgumentError(f"a scan is read from a path, bytes or a binary file object, not {type(given).__name__}")
    name = getattr(given, "name", None)
    if format is None and not (isinstance(name, str) and Path(name).suffix):
        raise ArgumentError('a scan with no file name needs its format, as in fastlm.read_scan(data, format="ply")')
    return name if isinstance(name, str) else "scan"


def _suffix(name: str, format: str | None) -> str:
    named = name if format is None else f"scan.{format}"
    if suffix := suffix_of(named, SCAN_SUFFIXES):
        return suffix
    for suffixes, advice in _ADVICE.items():
        if suffix := suffix_of(named, suffixes):
            raise ScanError(f"{name}: {suffix} files are not read; {advice}")
    if format is not None:
        raise ArgumentError(
            f"the format must be one of {' '.join(SCAN_SUFFIXES).replace(' .', ' ')[1:]}, not {format!r}"
        )
    raise ScanError(f"{name}: the suffix names no scan format; export it as one of {' '.join(SCAN_SUFFIXES)}")


def _read(source: Source, suffix: str) -> Scan:
    package, module = (__name__, _READERS[suffix]) if suffix in _READERS else (_VOLUMES, _VOLUME_READERS[suffix])
    if isinstance(source, MemoryFile) and module not in _READ_FROM_MEMORY:
        with on_disk(source, suffix) as copy:
            scan = _read(copy, suffix)
        scan.__dict__.update(name=source.name)  # nothing else holds it yet
        return scan
    with np.errstate(all="ignore"):  # a damaged number becomes NaN or infinity, and detection drops it
        return getattr(import_module(f"{package}.{module}"), f"read_{module}")(source)
