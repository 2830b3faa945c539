"""Normalised correlation of a patch with every window of a region."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from fastlm.core.errors import ArgumentError
from fastlm.geometry.checks import checked_numbers
from fastlm_kernels import correlate as kernels
from fastlm_kernels.arrays import Bools, Floats

MOST_PRODUCTS = 10**12  # up to a minute's work
SINGLE = np.dtype(np.float32)


def correlate(region: ArrayLike, patch: ArrayLike) -> Floats:
    """The zero-mean normalised correlation, from -1 to 1, of patch (h, w) at each offset in region (H, W).

    The answer is float32, (H-h+1, W-w+1), and [i, j] scores the window whose first element is region[i, j].
    Stacks (L, H, W) and (L, h, w) give L answers. A flat window or patch scores 0; one with a NaN in it scores NaN.
    """
    regions, patches = _numbers(region, "region"), _numbers(patch, "patch")
    outer, inner = regions.shape, patches.shape
    if len(outer) == len(inner) == 2:
        regions, patches = regions[None], patches[None]
    elif not (len(outer) == len(inner) == 3 and outer[0] == inner[0]):
        raise ArgumentError(f"region and patch must be two images or two stacks of one length, not {outer} and {inner}")
    (count, height, width), rows, columns = regions.shape, inner[-2], inner[-1]
    if not (0 < rows <= height and 0 < columns <= width):
        raise ArgumentError(f"a patch of {rows} by {columns} is empty, or does not fit in {height} by {width}")
    if count * (height - rows + 1) * width * rows * columns > MOST_PRODUCTS:
        raise ArgumentError(f"shapes {outer} and {inner} exceed the limit of {MOST_PRODUCTS:.0e} products")
    if regions.dtype is not patches.dtype:
        regions, patches = regions.astype(np.float64), patches.astype(np.float64)
    scores = np.empty((count, height - rows + 1, width - columns + 1), SINGLE)
    if not kernels.correlate(regions, patches, scores):
        (regions, gaps), (patches, patch_gaps) = _tamed(regions), _tamed(patches)
        kernels.correlate(regions, patches, scores)
        spoiled = sliding_window_view(sliding_window_view(gaps, rows, 1).any(axis=-1), columns, 2).any(axis=-1)
        scores[spoiled | patch_gaps.any(axis=(1, 2), keepdims=True)] = np.nan
    return scores if len(outer) == 3 else scores[0]


def _numbers(values: ArrayLike, what: str) -> Floats:
    if type(values) is np.ndarray and values.dtype is SINGLE:
        return values if values.flags.carray else values.copy()
    return checked_numbers(values, what)


def _tamed(images: Floats) -> tuple[Floats, Bools]:
    """Images within -1 and 1 that are finite, and where they were not."""
    gaps = ~np.isfinite(images)
    filled = np.where(gaps, 0, images).astype(np.float64)
    filled -= filled.sum(axis=(1, 2), keepdims=True) / np.maximum((~gaps).sum(axis=(1, 2), keepdims=True), 1)
    filled[gaps] = 0
    return (filled / np.maximum(np.abs(filled).max(axis=(1, 2), keepdims=True), 1e-300)).astype(SINGLE), gaps
