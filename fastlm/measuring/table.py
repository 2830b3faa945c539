"""Every measure on every face."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlm.batch.choosing import choose_scans
from fastlm.batch.store import Results, StoredTemplate
from fastlm.batch.store.rows import shifted
from fastlm.core.errors import ArgumentError, ModelError, ResultsError
from fastlm.core.result import Result
from fastlm.core.units import parse_units
from fastlm.formats.files import PathLike
from fastlm.formats.names import match_names
from fastlm.measuring.definitions import POWERS, Measure, possible_measures
from fastlm.measuring.formulas import evaluate, regional_uncertainty
from fastlm.measuring.inputs import as_results, checked_ids, name_of, template_of, unseen
from fastlm.measuring.measurements import Measurements
from fastlm.measuring.regions import region_masks
from fastlm.measuring.scale import Scale, settled_scale
from fastlm.measuring.skin import Skin, Surface
from fastlm.parallel.workers import Workers, jobs_for
from fastlm_kernels.arrays import Floats

MOST_INFERRED = 0.25  # of a path or a region: enough for a nostril or a small hole, and too little for hair or a hand
SCANS_PER_CALL = 16  # of a worker: a call costs a tenth of what one scan does
SCANS_PER_JOB = 600  # a worker process takes as long to start as this many take to measure
SCANS_AT_ONCE = 500  # so that the derivatives stay within a few megabytes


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
    ids: Iterable[str] | None = None,
    only_ok: bool = False,
    jobs: int | None = None,
    executor: Any = None,
    progress: Callable[[int, int], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> Measurements:
    """Take the standard measures, and those of a TOML file, on an open results file, Results by id, or one Result.

    `units` serves the scans that were detected with none. Of all scans, or of `ids`, the excluded are left out, and
    with `only_ok` those to review.
    """
    by_id = as_results(results)
    stated, ids = parse_units(units), choose_scans(by_id, checked_ids(by_id, ids), only_ok=only_ok)
    if not ids:
        raise ResultsError(f"{name_of(by_id)}: there is no result to measure")
    first, template = by_id[ids[0]], template_of(by_id)
    names, own = first.landmarks.names, template if template and template.vertices.shape == first.dense.shape else None
    chosen = possible_measures(names, measures, standard, _regions_of(own))
    if not chosen:
        cause = "no standard measure uses only these landmarks" if standard else "the standard measures are left out"
        raise ArgumentError(
            f"there is nothing to measure: {cause}; define your own in a file, and give it as --measures"
        )
    skin = Skin(chosen, first, own)
    faces: list[_Face] = []
    taken: list[Floats] = []

    def read(start: int) -> list[Surface]:
        surfaces = []
        for scan_id in ids[start : start + SCANS_PER_CALL]:
            result = by_id[scan_id]
            faces.append(_face(result, settled_scale(result, stated, template)))
            surfaces.append(_surface(result, skin.ends, faces[-1].unseen))
        return surfaces

    jobs = jobs_for(len(ids) // SCANS_PER_JOB, jobs, executor)
    with Workers(jobs, executor, on_compile) as workers:
        for found in workers.map(Skin.take, map(read, range(0, len(ids), SCANS_PER_CALL)), skin):
            taken.append(found)
            if progress:
                progress(min(len(taken) * SCANS_PER_CALL, len(ids)), len(ids))
    on_skin, blocks = np.concatenate(taken, axis=2), []
    for start in range(0, len(ids), SCANS_AT_ONCE):
        some = slice(start, start + SCANS_AT_ONCE)
        keyed = (dict(zip((*skin.legs, *skin.regional), table, strict=True)) for table in on_skin[..., some])
        blocks.append(_columns(chosen, names, faces[some], *keyed))
    values, errors, reasons = map(np.concatenate, zip(*blocks, strict=True))
    statuses, sources = tuple(face.status for face in faces), tuple(face.scale.source for face in faces)
    digest = by_id.header.model_digest if isinstance(by_id, Results) else ""
    return Measurements(ids, statuses, tuple(chosen), values, errors, reasons, sources, first.template_id, digest)


def _regions_of(template: StoredTemplate | None) -> list[str]:
    """The names of those that hold any point."""
    if template:
        with suppress(ModelError):
            return [name for name, mask in region_masks(template).items() if mask.any()]
    return []


def _face(result: Result, scale: Scale) -> _Face:
    points, radii = result.landmarks.points * result.mm_per_unit, [result.uncertainty[n] for n in result.landmarks]
    return _Face(result.status, points, radii, unseen(result), scale, scale.mm_per_unit / result.mm_per_unit)


def _surface(result: Result, ends: Sequence[str], hidden: Container[str]) -> Surface:
    dense, points = (
        (shifted(one, -result.dense[0]) * result.mm_per_unit).astype(np.float32, order="C")
        for one in (result.dense, np.reshape([result.landmarks[name] for name in ends], (-1, 3)))
    )
    return dense, np.array(result.observed, bool), points, np.array([name not in hidden for name in ends], bool)


def _columns(
    measures: Sequence[Measure],
    names: Sequence[str],
    faces: Sequence[_Face],
    on_skin: Mapping[Any, Floats],  # each leg's detour, and each regional measure's value
    inferred: Mapping[Any, Floats],
) -> tuple[Floats, Floats, np.ndarray]:
    spelling = dict(zip(match_names(names), names, strict=True))
    points = dict(zip(names, np.stack([face.points for face in faces], axis=1), strict=True))
    every_radius = np.array([face.radii for face in faces]).T
    radii, usual_radius = dict(zip(names, every_radius, strict=True)), np.median(every_radius, axis=0)
    stretch = np.array([face.stretch for face in faces])
    doubts = np.array([face.scale.doubt for face in faces], object)
    doubted, hiding = doubts != "", [(row, face.unseen) for row, face in enumerate(faces) if face.unseen]
    values, errors = np.empty((2, len(faces), len(measures)))
    reasons = np.full(values.shape, "", object)
    for column, one in enumerate(measures):
        # From the least telling reason to the most, since each replaces the one before.
        why = reasons[:, column]
        if one.regions:
            value, error = on_skin[one], regional_uncertainty(one, on_skin[one], usual_radius)
            sides = " on both sides" * (one.kind == "asymmetry")
            why[~np.isfinite(value)] = "a dense point is missing"
            why[inferred[one] > MOST_INFERRED] = f"too little of {', '.join(one.regions)} is seen{sides}"
        else:
            value, error = evaluate(one, points, radii, on_skin, spelling)
            why[~np.isfinite(value)] = "two of its landmarks coincide"
        for start, end in one.legs:
            why[np.isnan(on_skin[start, end])] = f"the dense points hold no path from {start} to {end}"
            why[inferred[start, end] > MOST_INFERRED] = f"the surface from {start} to {end} is not all seen"
        needed = dict.fromkeys(spelling.get(name, name) for name in one.to_see)
        for row, hidden in hiding:
            if not needed.keys().isdisjoint(hidden):
                why[row] = ", ".join(hidden[name] for name in needed if name in hidden)
        if power := POWERS.get(one.unit):
            value, error = value * stretch**power, error * stretch**power
            why[doubted] = doubts[doubted]
        values[:, column], errors[:, column] = np.where(why == "", [value, error], np.nan)
    return values, errors, reasons
