"""Landmarks in NumPy's `.npy` and `.npz`, as `fastlm export` and other programs write them."""

import tokenize
import warnings
import zipfile
import zlib
from math import prod
from pathlib import Path
from typing import IO

import numpy as np

from fastlm.core.errors import LandmarkError
from fastlm.formats.landmarks.text import Specimen, named
from fastlm.formats.limits import MAX_LANDMARK_BYTES

MAX_SPECIMENS = 10**6  # ten times the largest biobank's
# What NumPy and zipfile raise for a damaged file.
FAULTS = (
    ValueError,
    TypeError,
    EOFError,
    SyntaxError,
    RuntimeError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_arrays(path: Path) -> list[Specimen]:
    """One scan's points (L, 3), or many (scans, L, 3). Only an archive has ids and names."""
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                arrays = {"points": _array(file)}
        else:
            with zipfile.ZipFile(path) as archive:
                keys = [key for key in ("points", "ids", "names") if f"{key}.npy" in archive.namelist()]
                arrays = {key: _array(archive.open(f"{key}.npy")) for key in keys}
    except FAULTS as error:
        raise LandmarkError(f"is cut, or is not NumPy's format: {error}") from None
    if (points := arrays.get("points")) is None:
        raise LandmarkError("it holds no array named points")
    if points.dtype.kind not in "iuf" or points.ndim not in (2, 3) or points.shape[-1] != 3 or points.size == 0:
        raise LandmarkError(f"it holds {points.dtype} {points.shape}, not numbers as (points, 3) or (scans, points, 3)")
    points = points.reshape(-1, *points.shape[-2:])
    if len(points) > MAX_SPECIMENS:
        raise LandmarkError(f"it holds {len(points):,} scans, and the limit is {MAX_SPECIMENS:,}")
    ids, names = (_texts(arrays, key, count) for key, count in zip(("ids", "names"), points.shape, strict=False))
    with np.errstate(all="ignore"):
        return [(scan, named(names, one)) for scan, one in zip(ids, points, strict=True)]


def _array(file: IO[bytes]) -> np.ndarray:
    """The header is checked first, since NumPy allocates whatever it claims."""
    with warnings.catch_warnings(action="ignore"):  # of a header that Python 2 wrote
        is_first = np.lib.format.read_magic(file) == (1, 0)
        shape, _, kind = (np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0)(
            file
        )
        if prod(max(abs(side), 1) for side in shape) * max(kind.itemsize, 1) > MAX_LANDMARK_BYTES:
            raise LandmarkError(f"its array of shape {shape} passes the limit of {MAX_LANDMARK_BYTES:,} bytes")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _texts(arrays: dict[str, np.ndarray], key: str, count: int) -> list[str]:
    if key not in arrays:
        return [""] * count
    if arrays[key].shape != (count,):
        raise LandmarkError(f"its {key} have the shape {arrays[key].shape}, and its points need {count}")
    return list(map(str, arrays[key].tolist()))
