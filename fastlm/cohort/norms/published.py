"""The 3D Facial Norms as a reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlm.cohort.norms.curves import FEWEST_OF_SEX
from fastlm.cohort.norms.scoring import Reference, refused
from fastlm.measuring import Measure, Measurements
from fastlm.measuring.facial_norms import FIELDS, POPULATION, Cells
from fastlm_kernels.arrays import Floats

BY_DEFINITION = {Measure(name, "distance", field.landmarks).definition: name for name, field in FIELDS.items()}


@dataclass(frozen=True, eq=False, repr=False)
class PublishedNorms(Reference):
    """The summary table of the 3D Facial Norms. A value is set against its own cell of age and sex."""

    fields: dict[str, dict[str, Cells]]  #: the table's name of a distance, then a sex, to its cells
    reference: str = POPULATION

    def _expect(
        self, table: Measurements, ages: Floats, sexes: Sequence[str | None]
    ) -> list[tuple[Floats, Floats, np.ndarray]]:
        return [self._column(one, ages, np.array(sexes, object)) for one in table.measures]

    def _column(self, measure: Measure, ages: Floats, sexes: np.ndarray) -> tuple[Floats, Floats, np.ndarray]:
        name = BY_DEFINITION.get(measure.definition, "")
        if name not in self.fields or FIELDS[name].differs:
            return refused(len(ages), FIELDS[name].differs if name in self.fields else "the table lacks this measure")
        mean, sd, why = refused(len(ages), "the table needs the sex as male or female")
        for sex in ("male", "female"):
            rows = np.flatnonzero(sexes == sex)
            if (cells := self.fields[name].get(sex)) is None:
                why[rows] = "the table has no one of this sex"
                continue
            places = np.maximum(np.searchsorted(cells.floors, ages[rows], "right") - 1, 0)
            mean[rows], sd[rows], why[rows] = cells.means[places], cells.sds[places], ""
            why[rows[cells.counts[places] < FEWEST_OF_SEX]] = "the table has too few people of this age and sex"
            outside = (ages[rows] < cells.floors[places]) | (ages[rows] >= cells.ceilings[places])
            why[rows[outside]] = "the table does not cover this age"
        return mean, sd, why
