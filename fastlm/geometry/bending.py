"""How much one set of points must bend to become another."""

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import ArgumentError
from fastlm.geometry.checks import checked_numbers
from fastlm_kernels.arrays import Floats
from fastlm_kernels.bending import bending_energies

MOST_POINTS = 5000  # time grows with the cube of the count, and this many take seconds


def bending_energy(source: ArrayLike, target: ArrayLike, *, symmetric: bool = False) -> float | Floats:
    """The energy of the thin-plate spline, with kernel r² log r, that takes source's points to target's.

    Both are (m, 3), or (B, m, 3) for B energies at once. An affine map has none. symmetric=True gives the mean of both
    directions, which is the shape difference of Gilani et al. (eq. 6).
    """
    sources, targets = checked_numbers(source, "source"), checked_numbers(target, "target")
    shape = sources.shape
    if len(shape) not in (2, 3) or shape[-1] != 3 or not 1 <= shape[-2] <= MOST_POINTS:
        raise ArgumentError(f"source must have shape (m, 3) or (B, m, 3), with m from 1 to {MOST_POINTS}, not {shape}")
    if targets.shape != shape:
        raise ArgumentError(f"source has shape {shape}, but target has shape {targets.shape}")
    if len(shape) == 2:
        sources, targets = sources[None], targets[None]
    energies = _one_way(sources, targets, "source")
    if symmetric:
        energies = (energies + _one_way(targets, sources, "target")) / 2
    return energies if len(shape) == 3 else energies.item()


def _one_way(sources: Floats, targets: Floats, what: str) -> Floats:
    energies = np.empty(len(sources))
    failed = bending_energies(sources, targets, energies)
    if failed < 0:
        return energies
    where = f" (pair {failed})" if len(sources) > 1 else ""
    if not (np.isfinite(sources[failed]).all() and np.isfinite(targets[failed]).all()):
        raise ArgumentError(f"source and target must be finite{where}")
    raise ArgumentError(f"two points of {what} coincide, or nearly so{where}")
