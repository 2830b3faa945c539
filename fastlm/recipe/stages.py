"""The recipe, stage by stage."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from fastlm.batch.parallel import Workers
from fastlm.locating.experts import COARSE, FINE
from fastlm.model import Anchors, Finder, Locator, Model
from fastlm.recipe.calibration import calibrate
from fastlm.recipe.features import add_features
from fastlm.recipe.finder import learn_finder
from fastlm.recipe.lessons import LOCATOR_LAYOUT, expert_lesson, finder_lessons
from fastlm.recipe.locator import choose_guides, learn_experts
from fastlm.recipe.population import Population
from fastlm.recipe.shapes import learn_shapes

Part = TypeVar("Part")
# At an effort of 1.
HEADS, FINDER_SCANS, EXPERT_SCANS, CALIBRATION_SCANS = 2400, 3600, 16_000, 2500
LEVELS = ((COARSE, 80, 6000), (FINE, 128, 12_000))  # with their hidden units and their steps


def cook(population: Population, work: Path, effort: float, workers: Workers, say: Callable[[str], None]) -> Model:
    """Train a model. Each stage's outcome is kept in the folder `work`, and one that is there is not run again."""

    def stage(name: str, run: Callable[[], Part]) -> Part:
        path = work / f"{name}.pickle"
        if not path.exists():
            say(name)
            path.write_bytes(pickle.dumps(run()))
        return pickle.loads(path.read_bytes())

    def scaled(count: int) -> int:
        return max(round(count * effort), 16)

    def finder() -> Finder:
        lessons = workers.map(finder_lessons, range(scaled(FINDER_SCANS)), population)
        return learn_finder(template, stage("finder scans", lambda: list(chain.from_iterable(lessons))), effort)

    def locator() -> Locator:
        guides, pairs, views = choose_guides(population.atlas)
        stage("expert scans", lambda: _write_lessons(work, scaled(EXPERT_SCANS), population, guides, workers))
        levels = [(level, width, scaled(steps)) for level, width, steps in LEVELS]
        return Locator(LOCATOR_LAYOUT, guides, pairs, views, *workers.map(learn_experts, levels, (work, pairs, views)))

    template, shape = stage("shapes", lambda: learn_shapes(population, scaled(HEADS)))
    model = Model(template, shape, population.atlas.landmark_sets, stage("finder", finder), stage("locator", locator))
    calibration = stage("calibration", lambda: calibrate(model, population, scaled(CALIBRATION_SCANS), workers))
    return stage("features", lambda: add_features(replace(model, calibration=calibration), population, workers, effort))


def _write_lessons(work: Path, count: int, population: Population, guides: Anchors, workers: Workers) -> None:
    views = LOCATOR_LAYOUT.views
    maps = np.lib.format.open_memmap(work / "maps.npy", "w+", np.int16, (count, len(views), *views[0].shape))
    points, covered = (
        np.empty((count, len(guides.names), 3), np.float32),
        np.empty((count, len(guides.names)), np.float32),
    )
    for row, lesson in enumerate(workers.map(expert_lesson, range(count), (population, guides))):
        maps[row], points[row], covered[row] = lesson.maps, lesson.points, lesson.covered
    maps.flush()
    np.save(work / "points.npy", points)
    np.save(work / "covered.npy", covered)
