"""A DICOM series in a folder, or in one multi-frame file, whose patient coordinates are LPS."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.core.series import slices_in
from fastlm.formats.limits import MAX_SLICES
from fastlm.formats.volumes.dicom_slices import Slice, pixels_of, quietly, read_slices
from fastlm.formats.volumes.volume import FEWEST_SLICES, Volume, check_size, skin_of
from fastlm.geometry.transforms import compose

SAME_PLACE = 0.01  # mm between two slices that are one place at two times or echoes
ASTRAY = 0.15  # of the usual step: slices this near to even steps are taken as even
OFF_LINE = 1.0  # mm that a slice may lie to the side of the stack
WIDEST_GAP = 11.0  # mm between two slices: the thickest in clinical use are 10
LOST_SHARE = 2.5  # times the usual step: a longer gap of more than 5 mm is not bridged
FINE_GAP = 5.1  # mm


def read_dicom(path: Path) -> Scan:
    return skin_of(read_series(path), str(path))


def read_series(path: Path) -> Volume:
    files = slices_in(path) if path.is_dir() else [path]
    if len(files) > MAX_SLICES:
        raise ScanError(f"{path}: it holds {len(files):,} DICOM files, and the limit is {MAX_SLICES:,}")
    with quietly():
        slices = _one_stack([one for file in files for one in read_slices(file)], path)
        return _stacked(slices, path)


def _one_stack(slices: list[Slice], path: Path) -> list[Slice]:
    if not slices:
        raise ScanError(f"{path}: it holds no CT or MR slices that state their place, only pictures, scouts or reports")
    series = Counter(one.series for one in slices)
    if len(series) > 1:
        sizes = ", ".join(str(size) for _, size in series.most_common(8)) + ", ..." * (len(series) > 8)
        raise ScanError(
            f"{path}: it holds several series, {len(series)} of {sizes} slices; give each a folder of its own"
        )
    # A reformatted series often starts with one picture across it, which shows where its slices lie.
    middle = slices[len(slices) // 2]
    alike = [one for one in slices if one.shape == middle.shape and np.abs(one.steps - middle.steps).max() < 2e-3]
    if len(slices) - len(alike) > 1:
        raise ScanError(f"{path}: its slices differ in direction or size, so it holds several stacks; keep one")
    return alike


def _stacked(slices: Sequence[Slice], path: Path) -> Volume:
    steps = slices[0].steps
    normal = np.cross(*steps)
    normal /= np.linalg.norm(normal)
    slices = sorted(slices, key=lambda one: one.position @ normal)
    starts = np.flatnonzero(np.diff([one.position @ normal for one in slices], prepend=-np.inf) > SAME_PLACE).tolist()
    count = len(slices) // len(starts)
    if len(starts) < FEWEST_SLICES:
        advice = "" if path.is_dir() else "; give the folder that holds the whole series"
        raise ScanError(f"{path}: it has only {len(starts)} slice{'s' * (len(starts) > 1)}{advice}")
    ends = [*starts[1:], len(slices)]
    slices = [min(slices[start:end], key=lambda one: one.order) for start, end in zip(starts, ends, strict=True)]

    # The stack runs from the first slice's corner to the last one's, which is off the normal if the gantry was tilted.
    positions = np.array([one.position for one in slices]) - slices[0].position
    heights = positions @ normal
    if np.abs(positions - np.outer(heights / heights[-1], positions[-1])).max() > OFF_LINE:
        raise ScanError(f"{path}: its slices do not lie in a row, so it holds several stacks; keep one")
    places = _even_places(heights, path)
    check_size(path, (len(places), *slices[0].shape), np.dtype(np.float32))
    affine = compose(np.column_stack([positions[-1] / (len(places) - 1), *steps]), slices[0].position)
    return Volume(_at(places, pixels_of(slices)), affine, "LPS", all(one.placed for one in slices), count)


def _even_places(heights: np.ndarray, path: Path) -> np.ndarray:
    """Evenly spaced places, as fractional numbers of slices. Head CT often has thinner slices at the skull's base."""
    gaps, numbers = np.diff(heights), np.arange(len(heights))
    usual = np.median(gaps)
    # One long gap among short ones is a loss, and a run of them is a thicker part of the series.
    beside = np.maximum(np.r_[0, gaps[:-1]], np.r_[gaps[1:], 0])
    if (lost := (gaps > WIDEST_GAP) | (gaps > np.maximum(LOST_SHARE * beside, FINE_GAP))).any():
        raise ScanError(f"{path}: slices are missing: two lie {gaps[lost].max():.3g} mm apart, and most {usual:.3g}")
    if np.abs(heights - np.linspace(0, heights[-1], len(heights))).max() <= ASTRAY * usual:
        return numbers
    step = max(np.percentile(gaps, 20), heights[-1] / (4 * len(gaps)))
    return np.interp(np.linspace(0, heights[-1], round(heights[-1] / step) + 1), heights, numbers)


def _at(places: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    if places.dtype.kind == "i":
        return voxels
    even = np.empty((len(places), *voxels.shape[1:]), voxels.dtype)
    for row, place in enumerate(places):
        below = min(int(place), len(voxels) - 2)
        mixed = voxels[below] + (place - below) * (voxels[below + 1].astype(np.float64) - voxels[below])
        even[row] = mixed if even.dtype.kind == "f" else np.rint(mixed)
    return even
