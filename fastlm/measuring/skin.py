"""What is measured on a face's dense points: paths, and the areas and the asymmetry of regions."""

from collections.abc import Sequence

import numpy as np

from fastlm.batch.store import StoredTemplate
from fastlm.core.result import Result
from fastlm.measuring.asymmetry import Mirror
from fastlm.measuring.definitions import Measure
from fastlm.measuring.paths import Routes
from fastlm.measuring.regions import REGIONS, region_masks
from fastlm_kernels.arrays import Bools, Floats
from fastlm_kernels.region_sums import region_sums

Surface = tuple[Floats, Bools, Floats, Bools]  # dense points in mm, which are observed, the paths' ends, which to use


class Skin:
    """A template and its measures, prepared for many faces."""

    def __init__(self, measures: Sequence[Measure], first: Result, template: StoredTemplate | None):
        self.legs = tuple(dict.fromkeys(leg for one in measures for leg in one.legs))
        self.regional = tuple(one for one in measures if one.regions)
        self._triangles = np.array(first.triangles, np.int32, order="C")
        self._routes = _routes(self.legs, first, template) if self.legs else None
        self.ends = self._routes.ends if self._routes else ()
        self._is_area = np.array([one.kind == "area" for one in self.regional], bool)
        if template and self.regional:
            self._labels = np.full(len(first.dense), len(REGIONS), np.int32)
            for row, name in enumerate(REGIONS):
                self._labels[region_masks(template)[name]] = row
            self._members = np.array([[name in one.regions for name in (*REGIONS, "")] for one in self.regional], float)
            self._mirror = None if self._is_area.all() else Mirror(template)

    def take(self, surfaces: Sequence[Surface]) -> Floats:
        """(2, legs and regional measures, surfaces): each detour or value, and the share of it that is not seen."""
        split = len(self.legs)
        found = np.zeros((2, split + len(self.regional), len(surfaces)))
        found[0] = np.nan
        whole = [(row, surface) for row, surface in enumerate(surfaces) if np.isfinite(surface[0]).all()]
        # One job for all, and then the other, so that its tables stay in the processor's cache.
        if self._routes:
            for row, surface in whole:
                found[:, :split, row] = self._routes.walk(*surface)
        if self.regional:
            for row, surface in whole:
                found[:, split:, row] = self._regions(*surface[:2])
        return found

    def _regions(self, dense: Floats, observed: Bools) -> tuple[Floats, Floats]:
        gaps = self._mirror.asymmetry(dense, observed).gaps if self._mirror else np.zeros(len(dense), np.float32)
        sums = np.zeros((len(REGIONS) + 1, 4))
        region_sums(dense, self._triangles, self._labels, observed, gaps, sums)
        whole, seen, both_seen, squares = (self._members @ sums).T
        with np.errstate(invalid="ignore"):
            values = np.where(self._is_area, whole, np.sqrt(squares / both_seen))
            return values, 1 - np.where(self._is_area, seen, both_seen) / whole


def _routes(legs: Sequence[tuple[str, str]], first: Result, template: StoredTemplate | None) -> Routes:
    dense, axes = np.nan_to_num(first.dense), np.nan_to_num(first.dense.T.copy())
    ends = {name: np.nan_to_num(first.landmarks[name]) for leg in legs for name in leg}
    nearest = {name: int(((axes - end[:, None]) ** 2).sum(axis=0).argmin()) for name, end in ends.items()}
    return Routes(template.vertices if template else dense * first.mm_per_unit, first.triangles, nearest, legs)
