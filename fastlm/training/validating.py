"""The error of a model on scans that it was not trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastlm.core.errors import NoFaceError
from fastlm.detection.pipeline import detect
from fastlm.detection.sfam.learning import FOLDS, Example, learn_sfam
from fastlm.detection.sfam.maps import skin_rows
from fastlm.geometry.transforms import move
from fastlm.model import BarycentricPoints, Model
from fastlm.model.features import Sfam
from fastlm.parallel.workers import Workers
from fastlm.training.barycentric import learn_barycentric
from fastlm.training.observing import Observation
from fastlm_kernels.arrays import Bools, Floats

SET_NAME = "trained"
DETECTED = 100  # held-out scans that method="sfam" is run on, which give each mean to about 0.1 mm


def with_protocol(base: Model, sfam: Sfam) -> Model:
    """The base with this SFAM, whose landmarks become the default set."""
    others = {name: barycentric for name, barycentric in base.landmark_sets.items() if name != SET_NAME}
    return replace(base, landmark_sets={SET_NAME: sfam.barycentric, **others}, sfam=sfam)


def examples_of(
    seen: Sequence[Observation], usable: Bools, barycentric: BarycentricPoints, base: Model
) -> list[Example]:
    """What the SFAM learns from. The dense fit stands in for a label that is missing."""
    examples, skin = [], skin_rows(base.template)
    for one, labelled in zip(seen, usable, strict=True):
        if one.maps and labelled.any():
            places = barycentric.on(one.dense)
            points = np.where(labelled[:, None], one.labels, places)
            fitted = np.concatenate([places, one.dense[skin]])
            examples.append(Example(one.maps, move(one.to_maps, points), labelled, fitted, points - places))
    return examples


@dataclass(frozen=True, eq=False)
class Folds:
    """The folds' models as they travel to the workers, with one copy of what they share."""

    model: Model
    sfams: list[Sfam]

    @cached_property
    def models(self) -> list[Model]:
        return [with_protocol(self.model, sfam) for sfam in self.sfams]


def cross_validate(
    model: Model,
    base: Model,
    seen: Sequence[Observation],
    usable: Bools,
    scored: Bools,
    scans: Mapping[str, Any],
    workers: Workers,
) -> dict[str, Floats]:
    """Each method's errors (scans, L) in mm, at the labels that are `scored`. NaN where none was measured."""
    assert model.sfam is not None
    names, folds = model.sfam.barycentric.names, np.arange(len(seen)) % FOLDS
    points = {method: np.full((*usable.shape, 3), np.nan) for method in ("auto", "sfam")}
    sfams: list[Sfam] = []
    items: list[tuple[int, int]] = []  # a row of sfams, and one of seen
    for fold in range(FOLDS):
        held, rest = np.flatnonzero(folds == fold).tolist(), np.flatnonzero(folds != fold).tolist()
        others = [seen[row] for row in rest]
        if not len(held) or not usable[rest].any(axis=0).all():
            continue  # a landmark that only this fold has could not be learned
        barycentric = learn_barycentric(names, others, usable[rest], base)
        points["auto"][held] = [barycentric.on(seen[row].dense) for row in held]
        if len(items) < DETECTED and (examples := examples_of(others, usable[rest], barycentric, base)):
            items += [(len(sfams), row) for row in held[: DETECTED - len(items)]]
            sfams.append(
                replace(learn_sfam(examples, barycentric, base), balance=model.sfam.balance, errors=model.sfam.errors)
            )
    jobs = [(fold, scans[seen[row].case.id]) for fold, row in items]
    for (_, row), found in zip(items, workers.map(_detect, jobs, Folds(model, sfams)), strict=True):
        points["sfam"][row] = np.nan if found is None else move(seen[row].pose, found)
    if model.regressor is None:  # then "auto" is "sfam"
        points["auto"] = points["sfam"]
    labels, sizes = np.array([one.labels for one in seen]), np.array([[one.size] for one in seen])
    return {
        method: np.where(scored, np.linalg.norm(found - labels, axis=2) * sizes, np.nan)
        for method, found in points.items()
    }


def _detect(folds: Folds, item: tuple[int, Any]) -> Floats | None:
    try:
        return detect(item[1], model=folds.models[item[0]], method="sfam").landmarks.points
    except NoFaceError:  # its labels served as hints
        return None
