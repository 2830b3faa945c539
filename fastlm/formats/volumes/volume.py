"""Voxels with their place in the patient, and what the readers share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import FastlmError, NoFaceError, ScanError, raise_if_interrupted
from fastlm.core.reasons import Reason
from fastlm.core.scan import Scan, as_numbers
from fastlm.formats.limits import MAX_SCAN_BYTES, MAX_VOXELS
from fastlm_kernels.arrays import Floats

SPACINGS = (0.02, 12.0)  # mm: from micro-CT to the thickest slices
FEWEST_SLICES = 8
LEAST_SQUARENESS = 0.5  # a voxel's volume over the product of its edges; a gantry tilts by 30 degrees at most
PIECE_BYTES = 2**22
UNORIENTED = Reason(
    "the volume does not state its orientation clearly, so left and right may be swapped", "unknown_sides"
)


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: np.ndarray  # (X, Y, Z), higher in tissue than in air, in any unit
    affine: Floats  # (4, 4): from a voxel's indices to mm
    space: str = ""  # "RAS" or "LPS": where x, y and z point in the patient
    oriented: bool = True  # whether the file says so beyond doubt
    count: int = 1  # of the volumes in the file, of which this is the first


def scan_from_volume(voxels: ArrayLike, affine: ArrayLike, *, name: str = "volume") -> Scan:
    """The outer skin of the head in a CT, an MRI or a mask.

    `voxels` is a three-dimensional array. `affine` (4, 4) takes its indices, in the array's own order, to mm in a
    right-handed frame such as RAS or LPS. Raises NoFaceError if the volume holds no head.
    """

    def numbers(values: ArrayLike, what: str) -> np.ndarray:
        if isinstance(values, np.ndarray) and values.dtype == bool:
            return values.view(np.uint8)
        return as_numbers(values, what, lambda cause: ScanError(f"{name}: {cause}"))

    return skin_of(Volume(numbers(voxels, "voxels"), numbers(affine, "the affine").astype(np.float64)), name)


def skin_of(volume: Volume, name: str) -> Scan:
    from fastlm.geometry.skin.surface import extract_skin

    check_size(name, volume.voxels.shape, volume.voxels.dtype)
    _check_affine(name, volume.affine)
    with np.errstate(all="ignore"):
        skin = extract_skin(volume.voxels, volume.affine)
    if skin is None:
        raise NoFaceError(f"{name}: no face found: the volume shows no head with air around it")
    notes = (f"it holds {volume.count} volumes, and the first is used",) if volume.count > 1 else ()
    doubts = () if volume.oriented else (UNORIENTED,)
    return Scan(*skin, name=name, notes=notes, doubts=doubts, mm_per_unit=1.0, space=volume.space)


def check_size(name: object, shape: Sequence[int], dtype: np.dtype, count: int = 1) -> None:
    """Refuse what a header claims of `count` volumes, before anything is unpacked."""
    sides = " x ".join(map(str, [*shape, count] if count != 1 else shape))
    if len(shape) != 3 or min(shape) < FEWEST_SLICES or count < 1:
        raise ScanError(f"{name}: it has {sides} voxels; a volume needs three axes of {FEWEST_SLICES} or more")
    if dtype.kind not in "iuf":
        raise ScanError(f"{name}: its voxels are colours or complex numbers; save it with one real value in each")
    limit = min(MAX_VOXELS, MAX_SCAN_BYTES // dtype.itemsize)
    if prod(map(int, shape)) * count > limit:
        raise ScanError(f"{name}: it claims {sides} voxels, and the limit is {limit:,} in all")


def _check_affine(name: str, affine: Floats) -> None:
    if affine.shape != (4, 4) or not np.abs(affine).max() < 1e6:
        raise ScanError(f"{name}: its affine, which places the voxels, is not 4 by 4 numbers of a sensible size")
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    if spacing.min() < SPACINGS[0] or spacing.max() > SPACINGS[1]:
        sides = " x ".join(f"{side:.3g}" for side in spacing)
        raise ScanError(f"{name}: its voxels measure {sides} mm; {SPACINGS[0]} to {SPACINGS[1]:g} mm are read")
    if abs(np.linalg.det(affine[:3, :3])) < LEAST_SQUARENESS * spacing.prod():
        raise ScanError(f"{name}: its axes nearly lie in one plane, so its header is damaged")


def read_voxels(stream: Any, shape: Sequence[int], dtype: np.dtype, count: int = 1) -> np.ndarray:
    """The first of `count` volumes whose first axis runs fastest. No more is unpacked than they claim."""
    voxels = np.empty(prod(shape), dtype)
    target, total, done = voxels.view(np.uint8).data, voxels.nbytes * count, 0
    while done < total:
        piece = stream.read(min(PIECE_BYTES, (voxels.nbytes if done < voxels.nbytes else total) - done))
        if not piece:
            raise EOFError(f"it ends after {done:,} of {total:,} bytes of voxels")
        if done < voxels.nbytes:
            target[done : done + len(piece)] = piece
        done += len(piece)
    stream.read(PIECE_BYTES)  # gzip compares its checksum only at the end
    return voxels.reshape(shape, order="F")


def library(module: str, name: object, what: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ScanError(missing(module, name, what)) from None


def missing(module: str, name: object, what: str) -> str:
    package = {"nrrd": "pynrrd"}.get(module, module)
    return f'{name}: reading {what} needs {package}; install it with: pip install "fastlm[volumes]"'


@contextmanager
def naming_damage(name: object) -> Iterator[None]:
    """The libraries raise whatever a damaged header leads them to, with messages that may quote a patient's tags."""
    try:
        yield
    except Exception as error:
        raise_if_interrupted(error)
        if isinstance(error, FastlmError | MemoryError) or (isinstance(error, OSError) and error.errno):
            raise
        cause = str(error) if isinstance(error, EOFError) else "its header or its voxels cannot be decoded"
        raise ScanError(f"{name}: is cut or damaged: {cause}") from None
