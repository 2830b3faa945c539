"""The recipe, stage by stage."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from fastlm.detection.regression.regressors import COARSE, FINE
from fastlm.model import BarycentricPoints, LandmarkRegressor, Model, PoseEstimator
from fastlm.parallel.workers import Workers
from fastlm.recipe.calibration import calibrate
from fastlm.recipe.features import add_features
from fastlm.recipe.population import Population
from fastlm.recipe.pose import learn_pose_estimator
from fastlm.recipe.regression import choose_targets, learn_regressors
from fastlm.recipe.samples import REGRESSION_LAYOUT, pose_samples, regression_sample
from fastlm.recipe.shapes import learn_shapes

Part = TypeVar("Part")
# At an effort of 1.
HEADS, POSE_SCANS, REGRESSION_SCANS, CALIBRATION_SCANS = 2400, 3600, 16_000, 2500
LEVELS = ((COARSE, 80, 6000), (FINE, 128, 12_000))  # with their hidden units and their steps


def run_recipe(
    population: Population, work: Path, effort: float, workers: Workers, say: Callable[[str], None]
) -> Model:
    """Train a model. Each stage's outcome is kept in the folder `work`, and one that is there is not run again."""

    def stage(name: str, run: Callable[[], Part]) -> Part:
        path = work / f"{name}.pickle"
        if not path.exists():
            say(name)
            path.write_bytes(pickle.dumps(run()))
        return pickle.loads(path.read_bytes())

    def scaled(count: int) -> int:
        return max(round(count * effort), 16)

    def pose_estimator() -> PoseEstimator:
        samples = workers.map(pose_samples, range(scaled(POSE_SCANS)), population)
        return learn_pose_estimator(template, stage("pose scans", lambda: list(chain.from_iterable(samples))), effort)

    def regressor() -> LandmarkRegressor:
        targets, pairs, views = choose_targets(population.atlas)
        stage("regression scans", lambda: _write_samples(work, scaled(REGRESSION_SCANS), population, targets, workers))
        levels = [(level, width, scaled(steps)) for level, width, steps in LEVELS]
        return LandmarkRegressor(
            REGRESSION_LAYOUT, targets, pairs, views, *workers.map(learn_regressors, levels, (work, pairs, views))
        )

    template, shape = stage("shapes", lambda: learn_shapes(population, scaled(HEADS)))
    model = Model(
        template, shape, population.atlas.landmark_sets, stage("pose", pose_estimator), stage("regression", regressor)
    )
    calibration = stage("calibration", lambda: calibrate(model, population, scaled(CALIBRATION_SCANS), workers))
    return stage("features", lambda: add_features(replace(model, calibration=calibration), population, workers, effort))


def _write_samples(
    work: Path, count: int, population: Population, targets: BarycentricPoints, workers: Workers
) -> None:
    views = REGRESSION_LAYOUT.views
    maps = np.lib.format.open_memmap(work / "maps.npy", "w+", np.int16, (count, len(views), *views[0].shape))
    points, covered = (
        np.empty((count, len(targets.names), 3), np.float32),
        np.empty((count, len(targets.names)), np.float32),
    )
    for row, one in enumerate(workers.map(regression_sample, range(count), (population, targets))):
        maps[row], points[row], covered[row] = one.maps, one.points, one.covered
    maps.flush()
    np.save(work / "points.npy", points)
    np.save(work / "covered.npy", covered)
