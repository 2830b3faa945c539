"""A linear model of shape, beside refitting it in NumPy for each permutation, and the command that reports it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pytest

import fastlm
from benchmarks.timing import Guest
from tests.reference.true_results import result_of, stored

FORMULA, PERMUTATIONS = "age + sex + group", 1000
REFITTED = 2  # permutations on which NumPy is timed. Its time is then scaled to all of them.


class Faces(Mapping):
    """Faces from the shipped model, made as they are asked for. Each lacks a patch of its own."""

    def __init__(self, count):
        self.model, self.ids = fastlm.load_model(), [f"{number:05}.ply" for number in range(count)]
        self.blank = result_of(self.model.template.vertices)

    def __len__(self):
        return len(self.ids)

    def __iter__(self):
        return iter(self.ids)

    def __getitem__(self, scan_id):
        rng, mean, modes = np.random.default_rng(int(scan_id[:5])), self.blank.dense, self.model.shape.modes[:40]
        dense = mean + np.tensordot(0.7 * rng.standard_normal(len(modes), np.float32), modes.astype(np.float32), 1)
        return replace(self.blank, dense=dense, observed=np.linalg.norm(mean - rng.choice(mean), axis=1) > 25)


def columns(count):
    rng = np.random.default_rng(0)
    return np.column_stack([rng.integers(5, 60, count), *rng.integers(2, size=(2, count))])


@pytest.fixture
def study(pytestconfig, faces):
    """A folder with results.h5 and subjects.csv. It is kept between runs."""
    folder = pytestconfig.cache.mkdir(f"effects-{faces}")
    if not (folder / "subjects.csv").exists():
        stored(folder / "results.h5", Faces(faces))
        rows = ([f"{number:05}", *row] for number, row in enumerate(columns(faces)))
        fastlm.formats.write_csv(folder / "subjects.csv", ["scan", "age", "sex", "group"], rows)
    return folder


def fit(folder):
    with fastlm.open_results(f"{folder}/results.h5") as results:
        fastlm.cohort.fit_effects(results, f"{folder}/subjects.csv", FORMULA, permutations=PERMUTATIONS)


def command(folder):
    from fastlm.cli import main

    words = ["--subjects", f"{folder}/subjects.csv", "--formula", FORMULA, "--permutations", str(PERMUTATIONS)]
    main(["cohort", f"{folder}/results.h5", "-o", "out", *words], standalone_mode=False)


def refit(shapes, design):
    """Only the permutations: the faces are already aligned, and their residuals are taken as given."""
    rng, solver = np.random.default_rng(0), np.linalg.pinv(design)
    for _ in range(REFITTED):
        for term in range(1, design.shape[1]):
            permuted = shapes[rng.permutation(len(shapes))]
            coefficients = solver @ permuted
            permuted -= design @ coefficients
            np.max(coefficients[term] ** 2 / np.einsum("nd,nd->d", permuted, permuted))


@pytest.mark.beside("NumPy", faces=(200, 5000))
@pytest.mark.parametrize("call", ["fit", "command"])
def test_effects(race, who, notes, study, faces, call):
    if who == "NumPy":
        notes["Scaled by"] = PERMUTATIONS / REFITTED
        shapes = np.random.default_rng(0).standard_normal((faces, 3 * 7035), np.float32)
        design = np.column_stack([np.ones(faces), columns(faces)]).astype(np.float32)
    race(Guest(f"benchmarks.test_effects:{call}", study), rounds=1, NumPy=lambda: refit(shapes, design))
