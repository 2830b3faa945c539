"""Operations on three-dimensional masks, in bytes so that NumPy does 32 cells at a time."""

import numpy as np

from fastlm_kernels.arrays import Bools, Bytes, Floats, Ints
from fastlm_kernels.components import label_runs, paint_runs

FAR = 127  # the largest squared distance that is told apart, so that the sum of two fits a byte


def squared_distance(mask: Bools, spacing: Floats, reach: float) -> Bytes:
    """To the nearest true cell, rounded, in the unit of `spacing`. True up to `reach`, which is at most 11."""
    squares = np.multiply(~mask, np.uint8(FAR), order="C")
    for axis, step in enumerate(spacing):
        before = np.moveaxis(squares, axis, 0)
        squares = squares.copy()
        after = np.moveaxis(squares, axis, 0)
        for shift in range(1, int(reach / step) + 1):
            further = before + np.uint8(round((shift * step) ** 2))
            np.minimum(after[shift:], further[:-shift], out=after[shift:])
            np.minimum(after[:-shift], further[shift:], out=after[:-shift])
    return squares


def within(mask: Bools, spacing: Floats, distance: float) -> Bools:
    """The cells no further than this from a true one."""
    unit = distance / 10
    return squared_distance(mask, spacing / unit, 10.0) <= 100


def regions(mask: Bools) -> tuple[Ints, Ints, Ints]:
    """The runs and their labels, as `label_runs` gives them, and the number of cells with each label."""
    runs, labels = label_runs(np.ascontiguousarray(mask))
    return runs, labels, np.bincount(labels, runs[:, 3] - runs[:, 2], minlength=1).astype(np.int64)


def painted(runs: Ints, shape: tuple[int, ...]) -> Bools:
    return paint_runs(runs, np.zeros(shape, bool))


def units_in(length: float, spacing: Floats) -> Ints:
    """How many steps along each axis come nearest to a length; at least one."""
    return np.maximum(np.rint(length / spacing), 1).astype(np.int64)
