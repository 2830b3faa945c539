"""The files that no output may replace, even on request: results, scans, and what a scan brings along."""

import os
from contextlib import suppress
from pathlib import Path

from fastlm.core.errors import ArgumentError
from fastlm.core.series import DICOM_SUFFIXES, has_dicom_mark
from fastlm.core.text_clouds import SHARED_SUFFIXES, holds_cloud
from fastlm.core.writing.seals import read_seal
from fastlm_schema import results

# What scanners and mesh tools save a head as, whether or not fastlm reads it.
SURFACE_SUFFIXES = (
    *(".obj", ".ply", ".stl", ".glb", ".gltf", ".off", ".wrl", ".vrml", ".vtk", ".vtp", ".xyz"),
    *SHARED_SUFFIXES,
    *(".abs", ".abs.gz", ".bnt", ".obj.gz", ".ply.gz", ".stl.gz", ".wrl.gz", ".wrz"),
    *(".fbx", ".usd", ".usda", ".usdc", ".usdz", ".dae", ".3ds", ".3mf", ".amf", ".x3d", ".u3d", ".abc", ".blend"),
    *(".drc", ".ctm", ".vtu", ".pcd", ".e57", ".las", ".laz", ".ptx", ".tom", ".tsb", ".om", ".3df"),
    *(".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", *DICOM_SUFFIXES),
)
# Materials, buffers and textures. Of these, fastlm writes only PNG under a name that a user gives.
SIDE_SUFFIXES = (".mtl", ".bin", ".jpg", ".jpeg", ".bmp", ".ppm", ".tif", ".tiff", ".webp", ".tga")
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def spare_results(path: Path) -> None:
    if _holds_results(path):
        raise ArgumentError(f"{path}: it is a results file, and would be overwritten; choose another output")


def _holds_results(path: Path) -> bool:
    """Whether this is a results file or its journal. An HDF5 file that cannot be opened may be one."""
    if path.suffix == ".journal":
        return _holds_results(path.with_suffix(""))
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            if file.read(len(HDF5_SIGNATURE)) != HDF5_SIGNATURE:
                return False
    except OSError:
        return path.suffix.lower() == ".h5"
    import h5py

    with suppress(OSError, RuntimeError, ValueError), path.open("rb") as file, h5py.File(file, "r") as stored:
        return str(stored.attrs.get("format")) == results.KIND
    return True


def may_be_scan(path: Path) -> bool:
    """Whether this existing file looks like a scan, or a part of one."""
    name = path.name.lower()
    if name.endswith(".png"):
        return any(_is_scan(path.with_name(other)) for other in os.listdir(path.parent))
    return name.endswith(SIDE_SUFFIXES) or _is_scan(path) or has_dicom_mark(path)


def _is_scan(path: Path) -> bool:
    if path.name.lower().endswith(SHARED_SUFFIXES):
        return holds_cloud(path)
    return path.name.lower().endswith(SURFACE_SUFFIXES) and not (path.is_file() and read_seal(path))
