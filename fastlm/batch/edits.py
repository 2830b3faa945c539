"""Telling the points that a person moved from those that fastlm wrote."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastlm.batch.store import Results
from fastlm.batch.store.history import StoredFit
from fastlm.core.landmarks import Landmarks
from fastlm_kernels.arrays import Floats

UNMOVED_MM = 0.05  # less than anyone drags a point, and more than two decimals lose
UNMOVED_FRACTION = 1e-5  # of a coordinate: what the six digits that MeshLab writes can lose
ROUNDED = 0.11  # of that slack: all that two decimals lose, whereas the points of another fit lie anywhere within it
FEWEST_KNOWN = 3  # points that coincide with a fit's, to show whose file it is
# Another fit moves many points a little, or most of them by about the error of a method. A person does neither.
NUDGE_MM, FEWEST_NUDGES = 0.3, 5
REFIT_MM, FEWEST_REFITTED = 4.0, 9
MOST_PLACED = 50  # points of one scan: more than a person places afresh, so perhaps those of a scan that had its name


@dataclass(frozen=True)
class Edits:
    moved: dict[str, Floats]
    foreign: bool  # whether the moved points look like those of a fit that is not on record


def find_edits(given: Landmarks, fits: Sequence[StoredFit], standing: Landmarks) -> Edits:
    """The points of a file that are neither in one of the scan's `fits` nor among its `standing` corrections."""
    names, present = np.array(given.names, object), ~np.isnan(given.points[:, 0])
    scale = _scale(fits)
    edited = present & (_gaps(given, StoredFit(standing, (), scale), scale) > 1)
    if not fits:
        return Edits({name: given[name] for name in names[edited]}, False)

    gaps = np.array([_gaps(given, fit, scale) for fit in fits])
    manual = np.array([[name in fit.manual for name in given] for fit in fits], bool)
    written = ((gaps <= 1) & ~manual).any(axis=0)
    # A correction that was since replaced or undone is fastlm's writing in an export of the fit that had it, and the
    # person's in the file that first brought it. The other points tell which of the two this file is.
    others = present & ~manual.any(axis=0)
    misfit = np.minimum(gaps[:, others], 1).sum(axis=1)
    if misfit.min() < others.sum():
        written |= (gaps[misfit == misfit.min()] <= 1).any(axis=0)
    edited &= ~written

    copied = gaps[misfit.argmin(), written & others] < ROUNDED
    descended = copied.sum() >= FEWEST_KNOWN and copied.mean() > 0.9
    moves = np.linalg.norm(fits[-1].offsets(given)[edited], axis=1) * scale
    foreign = not descended and _is_a_fit(moves, len(fits[-1].landmarks))
    return Edits({name: given[name] for name in names[edited]}, foreign)


def _scale(fits: Sequence[StoredFit]) -> float:
    """The latest mm per unit that is known."""
    return next((fit.mm_per_unit for fit in reversed(fits) if fit.mm_per_unit > 0), np.inf)


def _gaps(given: Landmarks, fit: StoredFit, scale: float) -> Floats:
    """(L,): how far each point lies from the fit's, where 1 is the most that saving a file can move it."""
    slack = UNMOVED_MM / (fit.mm_per_unit if fit.mm_per_unit > 0 else scale) + UNMOVED_FRACTION * np.abs(given.points)
    gaps = (np.abs(fit.offsets(given)) / (slack + np.finfo(np.float32).tiny)).max(axis=1)
    return np.where(np.isnan(gaps), np.inf, gaps)


def _is_a_fit(moves: Floats, landmarks: int) -> bool:
    if len(moves) > MOST_PLACED or (moves < NUDGE_MM).sum() >= max(FEWEST_NUDGES, len(moves) / 3):
        return True
    return len(moves) >= max(FEWEST_REFITTED, landmarks / 3) and bool(np.median(moves) < REFIT_MM)


class Owners:
    """Whose exported landmarks these are, by the points alone: a file keeps the name that its scan had then."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def of(self, given: Landmarks, named: Sequence[str]) -> str | None:
        """The scans that the file names come first, since copies of a scan have the same points."""
        points = given.points[~np.isnan(given.points[:, 0])]
        if len(points) < FEWEST_KNOWN:
            return None
        if owner := next((scan_id for scan_id in named if self._has_had(scan_id, given)), None):
            return owner
        if not self._index:
            return None
        ids, owners, tree = self._index
        ((row, _),) = Counter(owners[np.minimum(tree.query(points)[1], len(owners) - 1)].tolist()).most_common(1)
        return ids[row] if self._has_had(ids[row], given) else None

    def _has_had(self, scan_id: str, given: Landmarks) -> bool:
        fits = self._results.fits(scan_id)
        return any((_gaps(given, fit, _scale(fits)) <= 1).sum() >= FEWEST_KNOWN for fit in reversed(fits))

    @cached_property
    def _index(self) -> tuple[list[str], np.ndarray, Any] | None:
        from pykdtree.kdtree import KDTree

        ids = [*self._results, *self._results.failures]
        fits = [(row, fit.landmarks.points) for row, scan_id in enumerate(ids) for fit in self._results.fits(scan_id)]
        points = np.vstack([np.empty((0, 3)), *(points for _, points in fits)])
        owners = np.repeat([row for row, _ in fits], [len(points) for _, points in fits])
        placed = ~np.isnan(points[:, 0])
        return (ids, owners[placed], KDTree(points[placed])) if placed.any() else None
