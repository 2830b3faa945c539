"""Every measure on every face."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlm.core.errors import ArgumentError, ResultsError
from fastlm.core.result import Result
from fastlm.core.units import parse_units
from fastlm.formats import write_csv
from fastlm.formats.files import PathLike
from fastlm.measuring.definitions import Measure, choose_measures
from fastlm.measuring.formulas import evaluate
from fastlm.measuring.inputs import as_results, name_of, template_of
from fastlm.measuring.scale import Scale, settled_scale
from fastlm.parallel.workers import Workers, jobs_for
from fastlm_kernels.arrays import Bools, Floats

MOST_INFERRED = 0.25  # of a path: enough for a nostril or a small hole, and too little for hair or a hand
SCANS_PER_JOB = 150  # a worker process takes as long to start as this many take to measure
DECIMALS = 3  # a thousandth of a millimetre, degree or percent is far below any uncertainty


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

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(measure.name for measure in self.measures)

    def __getitem__(self, name: str) -> Floats:
        """One measure on every scan."""
        return dict(zip(self.names, self.values.T, strict=True))[name]

    def write(self, path: PathLike, *, wide: bool = False) -> None:
        """A CSV with a row for each scan and measure or, if `wide`, for each scan."""
        numbers = (np.round(table, DECIMALS) for table in (self.values, self.uncertainties))
        scans = zip(self.ids, self.statuses, *numbers, self.reasons, self.scale_sources, strict=True)
        names, units = self.names, [measure.unit for measure in self.measures]
        if wide:
            header = ["scan", "status", *names, *(f"{name}_uncertainty" for name in names), "reasons", "scale_source"]
            if len(set(header)) < len(header):
                clash = next(name for name in names if header.count(name) > 1)
                raise ArgumentError(f"a wide table has another column named {clash!r}; rename that measure")
            rows: Iterator[Sequence[object]] = (
                [scan, status, *values.tolist(), *errors.tolist(), _joined(names, reasons), source]
                for scan, status, values, errors, reasons, source in scans
            )
        else:
            header = ["scan", "measure", "value", "uncertainty", "unit", "status", "reason", "scale_source"]
            rows = (
                (scan, name, value, error, unit, status, reason, source)
                for scan, status, values, errors, reasons, source in scans
                for name, value, error, unit, reason in zip(
                    names, values.tolist(), errors.tolist(), units, reasons, strict=True
                )
            )
        write_csv(path, header, rows)


@dataclass(frozen=True, eq=False)
class _Face:
    """What is kept of a result, in the millimetres that it was detected in."""

    status: str
    points: Floats
    radii: list[float]
    unseen: dict[str, str]  # landmark to why it cannot be used
    scale: Scale
    stretch: float  # from those millimetres to the ones that were stated since


def measure(
    results: Mapping[str, Result] | Result,
    measures: PathLike | None = None,
    *,
    standard: bool = True,
    units: str | float | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: Callable[[int, int], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> Measurements:
    """Take the standard measures, and those of a TOML file, on an open results file, Results by id, or one Result.

    `units` serves the scans that were detected with none.
    """
    by_id = as_results(results)
    stated, ids = parse_units(units), tuple(by_id)
    if not ids:
        raise ResultsError(f"{name_of(by_id)}: there is no result to measure")
    first, template = by_id[ids[0]], template_of(by_id) if stated else None
    names = first.landmarks.names
    chosen = choose_measures(names, measures, standard)
    legs = tuple(dict.fromkeys(leg for one in chosen for leg in one.legs))
    faces: list[_Face] = []

    def read() -> Iterator[Result]:
        for scan_id in ids:
            result = by_id[scan_id]
            faces.append(_face(result, settled_scale(result, stated, template)))
            yield result

    walks: Iterator[Any] = (np.empty((2, 0)) for _ in read())
    with Workers(jobs_for(len(ids) // SCANS_PER_JOB, jobs, executor), executor, on_compile) as workers:
        if legs:
            from fastlm.measuring.paths import Routes, walk

            routes = Routes.of(first.triangles, len(first.dense), legs)
            walks = workers.map(walk, (_surface(result, routes.ends) for result in read()), routes)
        walked = np.empty((2, len(legs), len(ids)))
        for row, found in enumerate(walks):
            walked[:, :, row] = found
            if progress:
                progress(row + 1, len(ids))
    detours, inferred = (dict(zip(legs, table, strict=True)) for table in walked)
    statuses, sources = tuple(face.status for face in faces), tuple(face.scale.source for face in faces)
    return Measurements(ids, statuses, tuple(chosen), *_columns(chosen, names, faces, detours, inferred), sources)


def _unseen(result: Result) -> dict[str, str]:
    words = {"covered": "is covered", "outside": "is outside the scan"}
    states = result.visibility.items()
    unseen = {name: f"{name} {words[state]}" for name, state in states if state != "seen" and name not in result.manual}
    missing = np.flatnonzero(np.isnan(result.landmarks.points[:, 0]))
    return unseen | {result.landmarks.names[row]: f"{result.landmarks.names[row]} is missing" for row in missing}


def _face(result: Result, scale: Scale) -> _Face:
    points, radii = result.landmarks.points * result.mm_per_unit, [result.uncertainty[n] for n in result.landmarks]
    return _Face(result.status, points, radii, _unseen(result), scale, scale.mm_per_unit / result.mm_per_unit)


def _surface(result: Result, ends: Sequence[str]) -> tuple[Floats, Bools, Floats, Bools]:
    origin, unseen = result.dense[0], _unseen(result)
    dense, points = ((p - origin) * result.mm_per_unit for p in (result.dense, [result.landmarks[n] for n in ends]))
    return dense.astype(np.float32), result.observed, points, np.array([name not in unseen for name in ends])


def _columns(
    measures: Sequence[Measure],
    names: Sequence[str],
    faces: Sequence[_Face],
    detours: Mapping[tuple[str, str], Floats],
    inferred: Mapping[tuple[str, str], Floats],
) -> tuple[Floats, Floats, np.ndarray]:
    points = dict(zip(names, np.stack([face.points for face in faces], axis=1), strict=True))
    radii = dict(zip(names, np.array([face.radii for face in faces]).T, strict=True))
    stretch = np.array([face.stretch for face in faces])
    doubts = np.array([face.scale.doubt for face in faces], object)
    values, errors = np.empty((2, len(faces), len(measures)))
    reasons = np.full(values.shape, "", object)
    for column, one in enumerate(measures):
        value, error = evaluate(one, points, radii, detours)
        # From the least telling reason to the most, since each replaces the one before.
        why = reasons[:, column]
        why[~np.isfinite(value)] = "two of its landmarks coincide"
        for start, end in one.legs:
            why[np.isnan(detours[start, end])] = f"the dense points hold no path from {start} to {end}"
            why[inferred[start, end] > MOST_INFERRED] = f"the surface from {start} to {end} is not all seen"
        used = dict.fromkeys(one.landmarks)
        for row, face in enumerate(faces):
            if not face.unseen.keys().isdisjoint(used):
                why[row] = ", ".join(face.unseen[name] for name in used if name in face.unseen)
        if one.unit == "mm":
            value, error = value * stretch, error * stretch
            why[doubts != ""] = doubts[doubts != ""]
        values[:, column], errors[:, column] = np.where(why == "", [value, error], np.nan)
    return values, errors, reasons


def _joined(names: Sequence[str], reasons: Sequence[str]) -> str:
    """Each reason once, after the measures that it explains."""
    groups: dict[str, list[str]] = {}
    for name, reason in zip(names, reasons, strict=True):
        if reason:
            groups.setdefault(reason, []).append(name)
    return " | ".join(f"{' '.join(group)}: {reason}" for reason, group in groups.items())
