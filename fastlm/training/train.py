"""From labelled scans to a model, top to bottom."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlm.core.errors import LandmarkError, ModelError
from fastlm.core.units import parse_units
from fastlm.detection.sfam.learning import train_sfam
from fastlm.evaluation.errors import few
from fastlm.evaluation.frames import OFF_SCAN
from fastlm.formats.files import PathLike
from fastlm.formats.landmarks.naming import Names
from fastlm.model import Model, load_model
from fastlm.parallel.threads import single_threaded
from fastlm.parallel.workers import Workers, check_parallelism, jobs_for
from fastlm.training.barycentric import learn_barycentric
from fastlm.training.classes import retrained, samples_of, validate_classes
from fastlm.training.gathering import Gathered, gather
from fastlm.training.observing import Observation, observe
from fastlm.training.radii import with_radii
from fastlm.training.suspects import doubts, find_suspects
from fastlm.training.validating import cross_validate, examples_of, with_protocol
from fastlm_kernels.arrays import Floats

MOST_MAPS = 1000  # scans that the SFAM learns from. More would add memory, and nothing to its few modes.


class TrainingWarning(UserWarning):
    """A scan or a label that training could not use, or that looks wrong."""


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    scans: int  # how many it learned from
    failed: int  # how many could not be read, showed no face, or did not fit their labels
    errors: dict[str, Floats]  # method -> (held-out scans, L) mm from the labels; NaN where there is none
    classes: tuple[dict[str, str], dict[str, str]] | None  # the stated and the cross-validated occlusion classes
    problems: tuple[str, ...]


def train_model(
    scans: Any,
    landmarks: Any,
    *,
    base: Model | PathLike | None = None,
    names: Names | None = None,
    occlusions: Any = None,
    units: str | float | None = None,
    jobs: int | None = None,
    executor: Any = None,
) -> Model:
    """A model that places the landmarks as the labels do. What it cannot use is left out, with a TrainingWarning.

    `scans` are files and folders, Scans, or a mapping from id to either. `landmarks` are files and folders, which are
    matched to the scans by name, or a list with Landmarks for each scan, or a mapping from id. `occlusions` gives
    scans their classes, as a CSV file, a list or a mapping. `base` is the shipped model by default. `names`
    are for labels that have none, as in a TPS file or an array: a list in the points' order, or a file that holds it.
    """
    gathered = gather(scans, landmarks, occlusions, names)
    training = train(gathered, base=base, units=units, jobs=jobs, executor=executor)
    for problem in training.problems:
        warnings.warn(problem, TrainingWarning, stacklevel=2)
    return training.model


def train(
    gathered: Gathered,
    *,
    base: Model | PathLike | None = None,
    units: str | float | None = None,
    jobs: int | None = None,
    executor: Any = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    on_compile: Callable[[], None] | None = None,
) -> Training:
    """`train_model` on what `gather` found, with its cross-validated errors and the problems that it met."""
    check_parallelism(jobs, executor)
    base, stated = base if isinstance(base, Model) else load_model(base), parse_units(units)
    cases, problems, observed = gathered.cases, list(gathered.problems), []
    classified = any(case.occlusion for case in cases)
    if classified and base.classifier is None:
        raise ModelError("occlusion classes need a base model that has a classifier, as the shipped one has")
    labelled = [case for case in cases if np.isfinite(case.points).any()]
    mapped = {case.id for case in labelled[:: -(-len(labelled) // MOST_MAPS)]}
    with Workers(jobs_for(len(cases), jobs, executor), executor, on_compile) as workers, single_threaded():
        items = [(case, case.id in mapped) for case in cases]
        for done, found in enumerate(workers.map(observe, items, (base, gathered.names, stated)), 1):
            if isinstance(found, str):
                problems.append(found)
            else:
                observed.append(found)
                if found.far_off:
                    problems.append(f"{found.case.source}: left out: {few(found.far_off)}: {OFF_SCAN}")
            progress(done, len(cases))
        names, seen = _labelled(gathered.names, observed, problems)

        # Points under an occlusion are only inferred, so they say little about where a label lies on the face.
        placed, covered = (
            np.array([np.isfinite(one.labels[:, 0]) for one in seen]),
            np.array([one.covered for one in seen]),
        )
        usable = placed & ~(covered & (placed & ~covered).any(axis=0))
        suspect, messages = find_suspects(learn_barycentric(names, seen, usable, base), seen)
        usable &= ~(suspect & (usable & ~suspect).any(axis=0))
        barycentric = learn_barycentric(names, seen, usable, base)
        problems += messages + doubts(barycentric, seen, base)

        model = with_protocol(base, train_sfam(examples_of(seen, usable, barycentric, base), barycentric, base))
        classes = None
        if classified and base.classifier:
            samples = samples_of(observed)
            model = replace(model, classifier=retrained(base.classifier, samples))
            classes = validate_classes(base.classifier, samples)
        scans = {case.id: case.scan for case in cases}
        errors = cross_validate(model, base, seen, usable, placed & ~suspect, scans, workers)
    sizes, known = np.array([[one.size] for one in seen]), {"auto": np.array([one.radii for one in seen])}
    model = with_radii(model, barycentric, {method: one / sizes for method, one in errors.items()}, ~covered, known)
    return Training(model, int(usable.any(axis=1).sum()), len(cases) - len(observed), errors, classes, tuple(problems))


def _labelled(
    names: tuple[str, ...], observed: Sequence[Observation], problems: list[str]
) -> tuple[tuple[str, ...], list[Observation]]:
    """The names that still have labels, and the observations that have any, cut down to those names."""
    seen = [one for one in observed if np.isfinite(one.labels).any()]
    if not any(one.maps for one in seen):
        raise LandmarkError(f"no labelled scan could be used; {problems[-1]}")
    kept = np.isfinite([one.labels[:, 0] for one in seen]).sum(axis=0) > 0
    if not kept.all():
        lost = [name for name, there in zip(names, kept, strict=True) if not there]
        problems.append(f"no usable scan has a label for {few(lost)}, so the model has none")
    seen = [
        replace(
            one, labels=one.labels[kept], nearest=one.nearest[kept], covered=one.covered[kept], radii=one.radii[kept]
        )
        for one in seen
    ]
    return tuple(name for name, there in zip(names, kept, strict=True) if there), seen
