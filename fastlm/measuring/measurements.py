"""Measures on many faces, and their table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from fastlm.core.errors import ArgumentError
from fastlm.formats.files import PathLike
from fastlm.formats.subjects import Subjects
from fastlm.formats.table import csv_line, text_file, write_csv
from fastlm.measuring.definitions import Measure
from fastlm_kernels.arrays import Floats

DECIMALS = 3  # a thousandth of a millimetre, degree or percent is far below any uncertainty
Columns = Mapping[str, Sequence[object]]  # title -> a cell for each scan


@dataclass(frozen=True, eq=False)
class Scores:
    """Measurements beside a reference population. Each array has a row for each scan and a column for each measure."""

    reference: str  #: who that population is
    z: Floats  #: standard deviations from what is expected at that age and sex; NaN where there is a reason
    expected: Floats  #: in the measure's unit
    low: Floats  #: the value whose z is -2
    high: Floats  #: the value whose z is 2
    reasons: np.ndarray  #: of text: why a value has no z, or ""


@dataclass(frozen=True, eq=False)
class Measurements:
    """A row for each scan, and a column for each measure."""

    ids: tuple[str, ...]
    statuses: tuple[str, ...]
    measures: tuple[Measure, ...]
    values: Floats  #: NaN where there is a reason
    uncertainties: Floats  #: the true value lies this near 9 times in 10; NaN if the model is not calibrated
    reasons: np.ndarray  #: of text: why a value is missing, or ""
    scale_sources: tuple[str, ...]  #: whether each scan's scale is "stated", "guessed" or "unknown"
    template_id: str = ""  #: of the results
    model_digest: str = ""  #: of the model that made them, if their file names it

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(measure.name for measure in self.measures)

    def __getitem__(self, name: str) -> Floats:
        """One measure on every scan."""
        return dict(zip(self.names, self.values.T, strict=True))[name]

    def write(
        self, path: PathLike, *, wide: bool = False, scores: Scores | None = None, subjects: Subjects | None = None
    ) -> None:
        """A CSV with a row for each scan and measure or, if `wide`, for each scan.

        `scores` adds z. `subjects` adds the columns of a sheet.
        """
        names = self.names
        if wide:
            header = ["scan", "status", *names, *(f"{name}_uncertainty" for name in names), "reasons", "scale_source"]
            header += [*(f"{name}_z" for name in names), "z_reasons", "reference"] if scores else []
            if len(set(header)) < len(header):
                clash = next(name for name in names if header.count(name) > 1)
                raise ArgumentError(f"a wide table has another column named {clash!r}; rename that measure")
        else:
            header = ["scan", "measure", "value", "uncertainty", "unit", "status", "reason", "scale_source"]
            header += ["z", "expected", "z_reason", "reference"] if scores else []
        joined = subjects.table(self.ids, header) if subjects else {}
        header += joined
        if wide:
            write_csv(path, header, self._wide_rows(scores, joined))
            return
        with text_file(path) as file:
            file.write(csv_line(header))
            file.writelines(self._long_lines(scores, joined))

    def _wide_rows(self, scores: Scores | None, subjects: Columns) -> Iterator[list[object]]:
        names = self.names
        for row, scan in enumerate(self.ids):
            cells = [scan, self.statuses[row], *_rounded(self.values[row]), *_rounded(self.uncertainties[row])]
            cells += [_joined(names, self.reasons[row]), self.scale_sources[row]]
            if scores:
                cells += [*_rounded(scores.z[row]), _joined(names, scores.reasons[row]), scores.reference]
            yield [*cells, *(column[row] for column in subjects.values())]

    def _long_lines(self, scores: Scores | None, subjects: Columns) -> Iterator[str]:
        """Most text recurs, and guarding it anew on each line would take longer than measuring."""
        cell = cache(lambda text: csv_line([text])[:-1] if text else "")
        names, units = list(map(cell, self.names)), [measure.unit for measure in self.measures]
        for row, scan in enumerate(self.ids):
            same = [[cell(text)] * len(names) for text in (scan, self.statuses[row], self.scale_sources[row])]
            columns = [same[0], names, _texts(self.values[row]), _texts(self.uncertainties[row]), units, same[1]]
            columns += [list(map(cell, self.reasons[row])), same[2]]
            if scores:
                columns += [_texts(scores.z[row]), _texts(scores.expected[row]), list(map(cell, scores.reasons[row]))]
            last = [*([scores.reference] if scores else []), *(column[row] for column in subjects.values())]
            ending = csv_line(["", *last]) if last else "\n"
            yield ending.join(map(",".join, zip(*columns, strict=True))) + ending


def _rounded(numbers: Floats) -> list[float]:
    return (numbers.round(DECIMALS) + 0.0).tolist()  # no -0.0


def _texts(numbers: Floats) -> list[str]:
    return [repr(number) if number == number else "" for number in _rounded(numbers)]


def _joined(names: Sequence[str], reasons: Sequence[str]) -> str:
    """Each reason once, after the measures that it explains."""
    groups: dict[str, list[str]] = {}
    for name, reason in zip(names, reasons, strict=True):
        if reason:
            groups.setdefault(reason, []).append(name)
    return " | ".join(f"{' '.join(group)}: {reason}" for reason, group in groups.items())
