"""NRRD, in the patient coordinates that its header names. pynrrd reads the header."""

import bz2
import gzip
import io
from math import prod
from typing import Any

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.sources import Source
from fastlm.formats.volumes.volume import Volume, check_size, library, naming_damage, read_voxels, skin_of
from fastlm.geometry.transforms import compose

MOST_HEADER_BYTES = 2**22  # a segmentation of some hundred parts has a few hundred kB
# The space's name -> its frame, and the sign of x. LAS is left-handed, and would show the face's mirror image.
SPACES = {
    **dict.fromkeys(["left-posterior-superior", "lps"], ("LPS", 1)),
    **dict.fromkeys(["right-anterior-superior", "ras"], ("RAS", 1)),
    **dict.fromkeys(["left-anterior-superior", "las"], ("RAS", -1)),
    **dict.fromkeys(["scanner-xyz", "3d-right-handed"], ("LPS", 1)),
}
MM_PER_UNIT = {"cm": 10.0, "m": 1000.0, "um": 0.001, "microns": 0.001}  # any other is taken for mm
PACKINGS: dict[str, Any] = {"gzip": gzip.open, "gz": gzip.open, "bzip2": bz2.open, "bz2": bz2.open}


def read_nrrd(source: Source) -> Scan:
    with source.open("rb") as file, naming_damage(source):
        header = _header(file, source)
        sizes, (axes, affine) = header["sizes"].tolist(), _geometry(header, source)
        shape, dtype = [sizes[axis] for axis in axes], _dtype(header, source)
        check_size(source, shape, dtype, count := prod(sizes) // max(prod(shape), 1))
        if header.keys() & {"data file", "datafile"}:
            raise ScanError(f"{source}: its voxels are in another file; save it as one .nrrd")
        encoding = header["encoding"].lower()
        if encoding in PACKINGS or encoding == "raw":
            voxels = _binary(file, header, sizes, dtype, axes[-1] + 1)
        else:
            voxels = library("nrrd", source, "NRRD").read_data(header, file)
        voxels = voxels[tuple(slice(None) if axis in axes else 0 for axis in range(voxels.ndim))]
    space, sign = _space(header)
    volume = Volume(voxels, np.diag([sign or 1, 1, 1, 1]) @ affine, space, bool(sign), count)
    return skin_of(volume, str(source))


def nrrd_space(source: Source) -> str:
    """The frame of the skin, from the header alone."""
    try:
        with source.open("rb") as file, naming_damage(source):
            return _space(_header(file, source))[0]
    except OSError as error:
        raise ScanError(f"{source}: cannot be read, to tell LPS from RAS: {error.strerror or error}") from error


def _header(file: Any, source: Source) -> dict[str, Any]:
    """Leaves the file at the voxels."""
    start = io.BytesIO(file.read(MOST_HEADER_BYTES))
    header: dict[str, Any] = library("nrrd", source, "NRRD").read_header(start)
    file.seek(start.tell())
    return header


def _space(header: dict[str, Any]) -> tuple[str, int]:
    """The sign is 0 if the header does not say."""
    name = header.get("space", "").lower().removesuffix("-time")
    name = name.removesuffix("t") if len(name) == 4 else name
    return SPACES.get(name, ("LPS", 0)) if "space directions" in header else ("LPS", 0)


def _geometry(header: dict[str, Any], source: Source) -> tuple[list[int], np.ndarray]:
    """The axes that run through space, and their affine."""
    if "space directions" in header:
        given = [np.full(3, np.nan) if row is None else np.array(row, float)[:3] for row in header["space directions"]]
        axes = [axis for axis, row in enumerate(given) if np.abs(row).sum() > 0]
        steps, units = np.transpose([given[axis] for axis in axes]), header.get("space units", [""])
    elif "spacings" in header:
        axes = np.flatnonzero(np.isfinite(header["spacings"]))[:3].tolist()
        steps, units = np.diag(header["spacings"][axes]), header.get("units", [""])
    else:
        raise ScanError(f"{source}: it does not state the size of its voxels, or its header is cut")
    if len(axes) != 3:
        raise ScanError(f"{source}: it has {len(axes)} axes in space, and a volume has three")
    factor = MM_PER_UNIT.get(units[0].lower(), 1.0)
    return axes, compose(steps * factor, np.array(header.get("space origin", (0, 0, 0)))[:3] * factor)


def _dtype(header: dict[str, Any], source: Source) -> np.dtype:
    """pynrrd tells it only by reading, and unpacks without limit, so it is given one voxel."""
    one: dict[str, Any] = {key: header[key] for key in ("type", "endian") if key in header}
    one |= {"dimension": 1, "sizes": np.array([1]), "encoding": "raw"}
    dtype: np.dtype = library("nrrd", source, "NRRD").read_data(one, io.BytesIO(bytes(8))).dtype
    return dtype


def _binary(file: Any, header: dict[str, Any], sizes: list[int], dtype: np.dtype, kept: int) -> np.ndarray:
    """The first `kept` axes; of those after them, only the first entry is held."""
    lines, skip = (header.get(f"{what} skip", header.get(f"{what}skip", 0)) for what in ("line", "byte"))
    for _ in zip(range(lines), file, strict=False):
        pass
    stream = PACKINGS.get(header["encoding"].lower(), lambda plain: plain)(file)
    if skip == -1 and stream is file:  # the voxels end the file
        file.seek(max(file.tell(), file.seek(0, io.SEEK_END) - prod(sizes) * dtype.itemsize))
    elif not 0 <= skip <= MOST_HEADER_BYTES or len(stream.read(skip)) < skip:
        raise EOFError("its header skips past its voxels")
    return read_voxels(stream, sizes[:kept], dtype, prod(sizes[kept:]))
