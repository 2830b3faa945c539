"""What every kind of norms does: z for a table of measures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from fastlm.cohort.norms.ages import ages_and_sexes
from fastlm.formats.files import PathLike
from fastlm.formats.subjects import Subjects, read_subjects
from fastlm.measuring import Measure, Measurements, Scores
from fastlm_kernels.arrays import Floats

USUAL = 2.0  # standard deviations either way, which hold 95% of people
ASYMMETRY_FLOOR = 0.05  # mm: added before the logarithm, and below what a scanner resolves


def normalised(measure: Measure, values: Floats) -> Floats:
    """On the scale where a measure is about normal. An asymmetry cannot be negative, and has a long tail."""
    return np.log(values + ASYMMETRY_FLOOR) if measure.kind == "asymmetry" else values


def _restored(measure: Measure, values: Floats) -> Floats:
    return np.maximum(np.exp(values) - ASYMMETRY_FLOOR, 0) if measure.kind == "asymmetry" else values


class Reference(ABC):
    reference: str  #: who the population is

    def score(self, table: Measurements, subjects: Subjects | PathLike) -> Scores:
        """The z of each value, at the age and sex that a subject sheet gives each scan."""
        subjects = subjects if isinstance(subjects, Subjects) else read_subjects(subjects, table.ids)
        ages, sexes = ages_and_sexes(subjects, table.ids)
        lacking = np.full(len(ages), "", object)
        lacking[np.array([sex is None for sex in sexes])] = "the sheet gives no sex"
        lacking[np.isnan(ages)] = "the sheet gives no age"
        lacking[np.array([one not in subjects.lines for one in table.ids])] = "the scan has no row in the sheet"
        numbers, reasons = np.empty((4, *table.values.shape)), np.empty(table.values.shape, object)
        expectations = self._expect(table, np.nan_to_num(ages), sexes)
        for column, (one, (mean, sd, why)) in enumerate(zip(table.measures, expectations, strict=True)):
            why = np.where(lacking == "", why, lacking)
            values, mean = table.values[:, column], np.where(why == "", mean, np.nan)
            limits = (_restored(one, mean + sds * sd) for sds in (0, -USUAL, USUAL))
            numbers[:, :, column] = (normalised(one, values) - mean) / sd, *limits
            reasons[:, column] = np.where(np.isnan(values), "there is no value", why)
        z, expected, low, high = numbers
        return Scores(self.reference, z, expected, low, high, reasons)

    @abstractmethod
    def _expect(
        self, table: Measurements, ages: Floats, sexes: Sequence[str | None]
    ) -> list[tuple[Floats, Floats, np.ndarray]]:
        """For each measure: every scan's mean and standard deviation, and why it has none, or ""."""


def refused(count: int, why: str) -> tuple[Floats, Floats, np.ndarray]:
    return np.full(count, np.nan), np.full(count, np.nan), np.full(count, why, object)
