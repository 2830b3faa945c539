"""Norms from a lab's controls."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastlm.batch.choosing import choose_scans
from fastlm.cohort.aligning import align_results
from fastlm.cohort.norms.ages import age_column, ages_and_sexes, sex_column
from fastlm.cohort.norms.curves import FEWEST, FEWEST_OF_SEX, Controls, age_of, coverage, growth_curve, step_of
from fastlm.cohort.norms.faces import learn_face
from fastlm.cohort.norms.norms import Norms
from fastlm.cohort.norms.scoring import normalised
from fastlm.cohort.observed import realign
from fastlm.cohort.people import NO_COLUMN, alike_scans, number_people, person_column
from fastlm.core.errors import ArgumentError
from fastlm.core.result import Result
from fastlm.formats.files import PathLike
from fastlm.formats.subjects import Subjects, read_subjects, some_of
from fastlm.measuring import measure
from fastlm.measuring.inputs import as_results, checked_ids, name_of
from fastlm_kernels.arrays import Bools, Floats

UNNAMED = "The lab's own controls"
FAR_OUT = 5.0  # standard deviations: a control this far out is more likely a wrong age, unit or fit


def learn_norms(
    results: Mapping[str, Result],
    subjects: Subjects | PathLike,
    ids: Iterable[str] | None = None,
    *,
    population: str | None = None,
    person: str | None = None,
    measures: PathLike | None = None,
    units: str | float | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: Callable[[int, int], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> Norms:
    """Learn the standard measures, those of a TOML file, and the face, from all scans that are ok, or from `ids`.

    The sheet gives each scan's age and sex. `person` names its column that tells whose each scan is, or is "none".
    `population` says who the controls are, wherever a z is given.
    """
    results = as_results(results)
    subjects = subjects if isinstance(subjects, Subjects) else read_subjects(subjects, results)
    column, wanted = person_column(subjects, person), choose_scans(results, checked_ids(results, ids), only_ok=True)
    ages, sexes = ages_and_sexes(subjects, wanted)
    labels = _sexes(sexes, subjects)
    complete = [one for one, age, sex in zip(wanted, ages, sexes, strict=True) if age == age and sex in labels]
    if len(complete) < FEWEST:
        raise _too_few(results, f"{len(complete)} scans that are ok have an age and a sex")

    aligned = align_results(results, complete, dense=True, units=units)
    used, (ages, sexes) = aligned.ids, ages_and_sexes(subjects, aligned.ids)
    seen, triangles = np.array([results[one].observed for one in used]), results[used[0]].triangles.astype(np.int32)
    controls = Controls(step_of(ages), np.array([labels.index(str(sex)) for sex in sexes]), np.arange(len(used)))
    faces = realign(aligned.points, seen, np.column_stack([np.ones(len(used)), controls.steps]), scaling=True)
    owners: list[str | None] = subjects.texts(column, used) if column else [None] * len(used)
    pairs = np.empty((0, 2), int) if (person or "").casefold() == NO_COLUMN else alike_scans(faces, owners)
    controls = Controls(controls.steps, controls.sexes, number_people(owners, pairs))
    covered, counted = coverage(controls, np.ones(len(used), bool))
    if not counted.any():
        raise _too_few(results, f"these {len(used)} scans are of {controls.count} people")

    sizes = aligned.sizes / faces.growth / np.linalg.norm(faces.mean - faces.mean.mean(axis=0))
    face = learn_face(controls, faces, seen, sizes, triangles)
    del aligned, faces
    options: dict[str, Any] = {"jobs": jobs, "executor": executor, "progress": progress, "on_compile": on_compile}
    table = measure(results, measures, units=units, ids=used, **options)
    values = [normalised(one, own) for one, own in zip(table.measures, table.values.T, strict=True)]
    curves = np.array([growth_curve(controls, own) for own in values])
    means, sds = curves[:, :, controls.sexes, controls.steps].swapaxes(0, 1)

    kinds = {
        "Left out, since they lack an age, or a sex that enough others have": sorted({*wanted} - {*complete}),
        "Left out, since a dense point is missing": sorted({*complete} - {*used}),
        "Left out, since too few others are near their age": _which(used, ~counted),
        "So alike that they count as repeat scans (--person overrules this)": _which(
            used, np.isin(range(len(used)), pairs)
        ),
        "No length is taken, since their scale is in doubt (state it with --units)": _which(used, np.isnan(sizes)),
        f"Counted, but over {FAR_OUT:g} SD out on a measure, so check their age and landmarks": _which(
            used, (np.abs(values - means) > FAR_OUT * sds).any(axis=0)
        ),
        "Measures that too few controls have": _which(table.names, np.isnan(curves).all(axis=(1, 2, 3))),
    }
    notes = subjects.notes([age_column(subjects)[0], sex_column(subjects)])
    notes += [f"{kind}: {some_of(found)}" for kind, found in kinds.items() if found]
    reference = f"{population or UNNAMED}: {_described(controls.take(counted), covered, labels)}"
    definitions = tuple(one.definition for one in table.measures)
    return Norms(reference, labels, definitions, curves, face, table.template_id, table.model_digest, tuple(notes))


def _sexes(sexes: Sequence[str | None], subjects: Subjects) -> tuple[str, ...]:
    """The labels that enough scans have."""
    labels = tuple(sorted(sex for sex, count in Counter(sexes).items() if sex and count >= FEWEST_OF_SEX))
    if len(labels) > 2:
        raise ArgumentError(f"{subjects.path}: norms take two sexes, not {', '.join(labels)}; empty the other cells")
    return labels


def _too_few(results: Mapping[str, Result], found: str) -> ArgumentError:
    needed = f"norms need {FEWEST} people of like ages, and {FEWEST_OF_SEX} of each sex that they are to cover"
    return ArgumentError(f"{name_of(results)}: too few controls: {needed}; {found}")


def _which(names: Sequence[str], chosen: Bools) -> list[str]:
    return [name for name, taken in zip(names, chosen, strict=True) if taken]


def _described(controls: Controls, covered: Bools, labels: tuple[str, ...]) -> str:
    counts = ", ".join(f"{controls.take(controls.sexes == row).count:,} {label}" for row, label in enumerate(labels))
    ages: Floats = age_of(np.flatnonzero(covered.any(axis=0)))
    return f"{controls.count:,} people ({counts}) aged {ages[0]:.1f} to {ages[-1]:.1f} years"
