"""Where fastlm has put a scan's landmarks. Any export may hold these positions, so none may pass for an edit."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlm.batch.store.records import landmarks_from_text, landmarks_to_text
from fastlm.core.landmarks import Landmarks
from fastlm_kernels.arrays import Floats


@dataclass(frozen=True)
class StoredFit:
    """The landmarks of one result, present or past."""

    landmarks: Landmarks
    manual: tuple[str, ...]
    mm_per_unit: float  # NaN if the file's format did not keep it

    @staticmethod
    def from_row(row: Mapping[str, Any]) -> "StoredFit":
        manual = tuple(json.loads(row.get("manual") or "[]"))
        return StoredFit(landmarks_from_text(row["landmarks"]), manual, float(row.get("mm_per_unit", math.nan)))

    def row(self) -> dict[str, Any]:
        """As the table `superseded` holds it."""
        manual = json.dumps(self.manual, ensure_ascii=False) if self.manual else ""
        return {"landmarks": landmarks_to_text(self.landmarks), "manual": manual, "mm_per_unit": self.mm_per_unit}

    def offsets(self, landmarks: Landmarks) -> Floats:
        """(L, 3): from this fit's points to those of the same names; NaN where either has none."""
        if landmarks.names == self.landmarks.names:
            return landmarks.points - self.landmarks.points
        rows = {name: row for row, name in enumerate(self.landmarks)}
        padded = np.vstack([self.landmarks.points, np.full(3, np.nan)])
        return landmarks.points - padded[[rows.get(name, -1) for name in landmarks]]

    def distance(self, landmarks: Landmarks) -> float:
        """mm: the median over the landmarks that both have; infinite if there is no telling."""
        lengths = np.linalg.norm(self.offsets(landmarks), axis=1) * self.mm_per_unit
        known = lengths[~np.isnan(lengths)]
        return float(np.median(known)) if len(known) else math.inf
