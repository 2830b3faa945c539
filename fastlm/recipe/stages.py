"""The recipe, stage by stage."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fastlm.detection.regression.regressors import COARSE, FINE
from fastlm.model import BarycentricPoints, LandmarkRegressor, Model, PoseEstimator, Template
from fastlm.parallel.workers import Workers
from fastlm.recipe.calibration import calibrate
from fastlm.recipe.correction import learn_correction
from fastlm.recipe.features import add_features
from fastlm.recipe.population import Population
from fastlm.recipe.pose import learn_pose_estimator
from fastlm.recipe.regression import choose_targets, learn_regressors
from fastlm.recipe.samples import REGRESSION_LAYOUT, samples_of
from fastlm.recipe.shapes import learn_shapes

Part = TypeVar("Part")
# At an effort of 1.
HEADS, SCANS, CORRECTION_SCANS, CALIBRATION_SCANS = 2400, 8000, 1500, 1000
LEVELS = ((COARSE, 80, 6000), (FINE, 128, 14_000))  # with their hidden units and their steps
COPIES = 3  # the regression samples that a scan gives


def run_recipe(
    population: Population, work: Path, effort: float, workers: Workers, say: Callable[[str], None]
) -> Model:
    """Train a model. Each stage's outcome is kept in the folder `work`, and one that is there is not run again."""

    def stage(name: str, run: Callable[[], Part]) -> Part:
        say(name)
        return _kept(work, (name, run))

    def scaled(count: int) -> int:
        return max(round(count * effort), 16)

    targets, pairs, views = choose_targets(population.atlas)
    stage("scans", lambda: _write_samples(work, scaled(SCANS), population, targets, workers))
    template, shape = stage("shapes", lambda: learn_shapes(population, scaled(HEADS)))
    tasks = {
        f"{name} regressors": partial(learn_regressors, (work, pairs, views), (level, width, scaled(steps)))
        for name, (level, width, steps) in zip(("coarse", "fine"), LEVELS, strict=True)
    } | {"pose estimator": partial(_learn_pose, work, template, effort)}
    say("networks")
    coarse, fine, estimator = workers.map(_kept, tasks.items(), work)
    regressor = LandmarkRegressor(REGRESSION_LAYOUT, targets, pairs, views, coarse, fine)
    model = Model(template, shape, population.atlas.landmark_sets, estimator, regressor)
    correction = stage("correction", lambda: learn_correction(model, population, scaled(CORRECTION_SCANS), workers))
    model = replace(model, regressor=replace(regressor, correction=correction))
    calibration = stage("calibration", lambda: calibrate(model, population, scaled(CALIBRATION_SCANS), workers))
    return stage("features", lambda: add_features(replace(model, calibration=calibration), population, workers, effort))


def _write_samples(
    work: Path, count: int, population: Population, targets: BarycentricPoints, workers: Workers
) -> None:
    views = REGRESSION_LAYOUT.views
    maps = np.lib.format.open_memmap(work / "maps.npy", "w+", np.int16, (COPIES * count, len(views), *views[0].shape))
    points, no_skin, poses = [], [], []
    for number, (regression, pose) in enumerate(workers.map(samples_of, range(count), (population, targets))):
        maps[COPIES * number : COPIES * (number + 1)] = [one.maps for one in regression]
        points += [one.points for one in regression]
        no_skin += [one.no_skin for one in regression]
        poses += pose
    maps.flush()
    np.save(work / "points.npy", points)
    np.save(work / "no_skin.npy", no_skin)
    (work / "pose samples").write_bytes(pickle.dumps(poses))


def _learn_pose(work: Path, template: Template, effort: float) -> PoseEstimator:
    return learn_pose_estimator(template, pickle.loads((work / "pose samples").read_bytes()), effort)


def _kept(work: Path, task: tuple[str, Callable[[], Any]]) -> Any:
    path = work / f"{task[0]}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(task[1]()))
    return pickle.loads(path.read_bytes())
