"""Norms that a lab learned from its own controls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlm.cohort.norms.ages import OLDEST, sex_of
from fastlm.cohort.norms.curves import step_of
from fastlm.cohort.norms.faces import FaceNorms, gaps_from
from fastlm.cohort.norms.scoring import Reference, refused
from fastlm.core.errors import ArgumentError
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.core.units import parse_units
from fastlm.measuring import Measure, Measurements
from fastlm.measuring.scale import settled_scale
from fastlm_kernels.arrays import Floats

NOT_COVERED = "too few controls are of this age and sex"


@dataclass(frozen=True, eq=False)
class Departure:
    """How a face's shape differs from the expected one's, size apart. NaN where a point is unseen or has no norm."""

    distance: Floats  #: (P,): mm that the skin stands out of the expected face; all NaN if the scale is in doubt
    z: Floats  #: (P,): the same in standard deviations of the controls


@dataclass(frozen=True, eq=False, repr=False)
class Norms(Reference):
    """Each measure and the face, by age and sex. They hold no one's own values."""

    reference: str  #: who the controls are
    sexes: tuple[str, ...]  #: one or two
    definitions: tuple[str, ...]  #: of the measures
    curves: Floats  #: (measures, mean and standard deviation, sexes, steps of age)
    face: FaceNorms
    template_id: str
    model_digest: str
    notes: tuple[str, ...] = ()  #: on learning: who was left out, and why. These are not saved.

    def expected_face(self, age: float, sex: str) -> Scan:
        """In mm, in the face frame's axes. Points that too few controls show are NaN."""
        place = self._place(age, sex)
        if np.isnan(size := self.face.size_factor[place]):
            raise ArgumentError("too few controls of this age and sex have a sure scale")
        return Scan(size * self.face.shape(*place), self.face.triangles.copy(), name="expected face")

    def departure(self, result: Result, age: float, sex: str, *, units: str | float | None = None) -> Departure:
        """Raises ArgumentError where the controls do not cover this age in years, and this sex."""
        place, face = self._place(age, sex), self.face
        if result.template_id != self.template_id or result.dense.shape != face.mean.shape:
            raise ArgumentError("the norms were learned on another template")
        seen = result.observed & face.known(*place) & np.isfinite(result.dense).all(axis=1)
        gaps, shrinking = gaps_from(face.shape(*place), face.triangles, result.dense, seen, face.common)
        scale = settled_scale(result, parse_units(units))
        mm = np.nan if scale.doubt else scale.mm_per_unit / shrinking
        return Departure(gaps * mm, gaps / (face.spread * face.spread_factor[place]))

    def _place(self, age: float, sex: str) -> tuple[int, int]:
        if sex_of(str(sex)) not in self.sexes:
            raise ArgumentError(self._no_sex())
        if not 0 <= age <= OLDEST:
            raise ArgumentError(f"age must be in years, from 0 to {OLDEST:g}, not {age}")
        place = self.sexes.index(sex_of(str(sex))), int(step_of(np.array(age)))
        if np.isnan(self.face.spread_factor[place]):
            raise ArgumentError(NOT_COVERED)
        return place

    def _no_sex(self) -> str:
        return f"the controls' sex is {' or '.join(self.sexes)}"

    def _expect(
        self, table: Measurements, ages: Floats, sexes: Sequence[str | None]
    ) -> list[tuple[Floats, Floats, np.ndarray]]:
        if table.model_digest and self.model_digest and table.model_digest != self.model_digest:
            raise ArgumentError(
                "the norms come from another model than these results, which places points differently; "
                "detect both with one model, and learn the norms again"
            )
        rows, steps = np.array([self.sexes.index(one) if one in self.sexes else -1 for one in sexes]), step_of(ages)

        def column(measure: Measure) -> tuple[Floats, Floats, np.ndarray]:
            if measure.definition not in self.definitions:
                return refused(len(ages), "the norms lack this measure")
            if (measure.regions or measure.legs) and table.template_id != self.template_id:
                return refused(len(ages), "the norms were learned on another template")
            mean, sd = self.curves[self.definitions.index(measure.definition)][:, rows, steps]
            return mean, sd, np.where(rows < 0, self._no_sex(), np.where(sd > 0, "", NOT_COVERED)).astype(object)

        return [column(one) for one in table.measures]
