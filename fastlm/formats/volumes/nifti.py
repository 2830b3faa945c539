"""NIfTI-1 and NIfTI-2, whose patient coordinates are RAS. nibabel reads the header."""

import gzip
from math import prod
from typing import Any

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.sources import Source
from fastlm.formats.volumes.volume import Volume, check_size, library, naming_damage, read_voxels, skin_of

MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # by the low three bits of xyzt_units; the rest are mm, or unstated and so mm
MOST_EXTENSION_BYTES = 2**28  # between the header and the voxels


def read_nifti(source: Source) -> Scan:
    nibabel = library("nibabel", source, "NIfTI")
    with source.open("rb") as file, naming_damage(source):
        stream: Any = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
        start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
        kinds = [kind for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header) if kind.may_contain_header(start)]
        if not kinds:
            raise ScanError(f"{source}: is cut or damaged: it does not start with a NIfTI header")
        header = kinds[0](start[: kinds[0].sizeof_hdr], check=False)
        shape, dtype, offset = header.get_data_shape(), header.get_data_dtype(), header.get_data_offset()
        check_size(source, shape[:3], dtype, count := prod(shape[3:]))
        if header["magic"] != header.single_magic or not header.sizeof_hdr <= offset <= MOST_EXTENSION_BYTES:
            raise ScanError(f"{source}: is cut or damaged: its header does not say where in it the voxels start")
        stream.seek(offset)
        voxels = read_voxels(stream, shape[:3], dtype, count)
        # The skin does not depend on the values' scale, but for its sign.
        volume = _placed(header, -voxels.astype(np.float32) if header["scl_slope"] < 0 else voxels, count)
    return skin_of(volume, str(source))


def from_image(image: Any, name: str) -> Scan:
    """The skin in one of nibabel's images, whose affine is RAS whatever format it came from."""
    with naming_damage(name):
        check_size(name, image.shape[:3], image.get_data_dtype(), count := prod(image.shape[3:]))
        voxels = np.asarray(image.dataobj[(..., *[0] * (len(image.shape) - 3))])
        if "sform_code" in getattr(image.header, "keys", tuple)():
            image.update_header()
            volume = _placed(image.header, voxels, count)
        else:
            volume = Volume(voxels, image.affine, "RAS", True, count)
    return skin_of(volume, name)


def _placed(header: Any, voxels: np.ndarray, count: int) -> Volume:
    """By the sform, or else the qform, as nibabel chooses. If one mirrors the other, programs disagree on the sides."""
    header = header.copy()
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1  # the standard takes 0 for 1
    header["pixdim"][1:4] = np.abs(header["pixdim"][1:4])
    affine = header.get_best_affine()
    oriented = bool(header["sform_code"] or header["qform_code"])
    if header["sform_code"] and header["qform_code"]:
        oriented = bool(np.linalg.det(affine) * header["pixdim"][0] > 0)
    affine[:3] *= MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    return Volume(voxels, affine, "RAS", oriented, count)
