"""Checks of the arguments that reach the kernels, which check nothing themselves."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import ArgumentError, ScanError
from fastlm.core.scan import Scan, as_numbers
from fastlm_kernels.arrays import Floats, Ints


def checked_mesh(vertices: ArrayLike, triangles: ArrayLike) -> tuple[Floats, Ints]:
    """The mesh as kernels take it, without the triangles that touch a missing vertex or use one vertex twice."""
    try:
        scan = Scan(vertices, triangles, name="mesh")
    except ScanError as error:
        raise ArgumentError(str(error)) from None
    if scan.triangles is None:
        raise ArgumentError("mesh: there are no triangles")
    a, b, c = scan.triangles.T
    keep = (a != b) & (b != c) & (a != c)
    if not np.isfinite(scan.vertices).all():
        keep &= np.isfinite(scan.vertices)[scan.triangles].all(axis=(1, 2))
    return scan.vertices, scan.triangles if keep.all() else scan.triangles[keep]


def checked_numbers(values: ArrayLike, what: str) -> Floats:
    """A C-ordered, writable float64 array."""
    array = as_numbers(values, what, ArgumentError)
    return array if array.dtype == np.float64 and array.flags.carray else np.array(array, np.float64, order="C")


def checked_vertex_numbers(values: ArrayLike, count: int, what: str) -> Ints:
    """One or more vertex numbers, in their order and without repeats."""
    numbers = np.atleast_1d(checked_numbers(values, what))
    if numbers.ndim != 1 or len(numbers) == 0:
        raise ArgumentError(f"{what} must be a vertex number or a list of them, not an array of shape {numbers.shape}")
    wrong = ~((numbers >= 0) & (numbers < count) & (numbers == np.round(numbers)))
    if wrong.any():
        raise ArgumentError(f"{what} holds {numbers[wrong][0]:g}, but the vertices are numbered from 0 to {count - 1}")
    return numbers[np.sort(np.unique(numbers, return_index=True)[1])].astype(np.int32)


def checked_count(value: int, what: str, least: int = 1, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ArgumentError(f"{what} must be a whole number {limits}, not {value!r}")
    return int(value)


def checked_length(value: float, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ArgumentError(f"{what} must be a positive number, not {value!r}")
    return float(value)
