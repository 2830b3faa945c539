"""Operations on three-dimensional masks."""

import numpy as np

from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.components import label_runs, paint_runs
from fastlm_kernels.dilate import dilate

ONE = np.ones(3)


def within(mask: Bools, spacing: Floats, distance: float) -> Bools:
    """The cells no further than this from a true one."""
    return dilate(np.ascontiguousarray(mask), spacing / distance)


def touching(mask: Bools) -> Bools:
    """The true cells and their 26 neighbours."""
    return within(mask, ONE, 1.75)


def regions(mask: Bools) -> tuple[Ints, Ints, Ints]:
    """The runs and their labels, as `label_runs` gives them, and the number of cells with each label."""
    runs, labels = label_runs(np.ascontiguousarray(mask))
    return runs, labels, np.bincount(labels, runs[:, 3] - runs[:, 2], minlength=1).astype(np.int64)


def painted(runs: Ints, shape: tuple[int, ...]) -> Bools:
    return paint_runs(runs, np.zeros(shape, bool))


def units_in(length: float, spacing: Floats) -> Ints:
    """How many steps along each axis come nearest to a length; at least one."""
    return np.maximum(np.rint(length / spacing), 1).astype(np.int64)
