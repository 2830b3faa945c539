"""Calibrating the uncertainty on scans that no other stage has seen."""

from contextlib import suppress

import numpy as np

from fastlm.core.errors import NoFaceError
from fastlm.detection.basis import basis_of, constraint_basis
from fastlm.detection.pipeline import fit_face
from fastlm.detection.pose.face import find_face
from fastlm.detection.quality.uncertainty import features
from fastlm.geometry.transforms import move
from fastlm.model import Calibration, Model
from fastlm.model.layouts import CalibrationLayout
from fastlm.parallel.workers import Workers
from fastlm.recipe.population import Population
from fastlm.recipe.samples import CALIBRATION, any_capture, any_damage
from fastlm.simulation.head import foreign
from fastlm_kernels.arrays import Bools, Floats

# A little over nine in ten, as the faces that users scan are further from the model than its own population is.
COVERAGE = 0.92
FOREIGN_SHARE = 0.6  # of the heads: they differ in a way that no other stage has seen
RIDGE = 0.01  # the features go together, and large opposite powers would not carry over to real scans
FAILED = 8.0  # mm of mean error: a wrong pose is for the status to catch, and would widen every radius
FEWEST_CASES = 150  # a vertex with fewer takes the factor of the region around its nearest target


def calibrate(model: Model, population: Population, count: int, workers: Workers) -> Calibration:
    assert model.regressor and model.template.mirror is not None
    trials = [one for both in workers.map(_trials, range(count), (model, population)) for one in both]
    evidence, errors, seen = (np.array(column) for column in zip(*trials, strict=True))
    targets, mirror = model.regressor.targets, model.template.mirror
    blend = constraint_basis(basis_of(model), targets).blend.T.astype(np.float32)
    rows, regions = targets.vertices[:, 0], blend.argmax(axis=1)
    powers, factors = [], []
    for cases in (seen, ~seen):
        powers.append(_powers(evidence, errors[:, rows], cases[:, rows]))
        excess = np.where(cases, errors - (evidence @ powers[-1]).astype(np.float32) @ blend.T, np.nan)
        excess = np.concatenate([excess, excess[:, mirror]])
        factor = np.full(len(blend), _quantile(excess[:, rows], 0.0))
        for region in range(len(rows)):
            factor[regions == region] = _quantile(excess[:, regions == region], factor[rows[region]])
        factors.append(np.exp([_quantile(column, usual) for column, usual in zip(excess.T, factor, strict=True)]))
    return Calibration(CalibrationLayout(), *(np.array(values, np.float32) for values in (powers, *factors)))


def _trials(shared: tuple[Model, Population], number: int) -> list[tuple[Floats, Floats, Bools]]:
    """(the features, the logarithm of each dense point's error, whether each is seen) on a scan and a damaged copy."""
    model, population = shared
    rng, trials = np.random.default_rng([CALIBRATION, number]), []
    head = population.anyone(rng)
    made = any_capture(population, foreign(head, rng) if rng.random() < FOREIGN_SHARE else head, rng)
    for one in (made, any_damage(made, population, rng)):
        with suppress(NoFaceError):
            fit = fit_face(find_face(one.scan, model.pose_estimator), model)
            assert fit.constraints
            errors = np.linalg.norm(move(fit.face.pose, one.dense) - fit.points, axis=1)
            evidence = features(fit, fit.constraints, model, CalibrationLayout())
            if errors.mean() < FAILED:
                trials.append((evidence, np.log(errors + 1e-3, dtype=np.float32), fit.seen))
    return trials


def _powers(evidence: Floats, errors: Floats, cases: Bools) -> Floats:
    """Least squares from features (n, L, features) to log errors (n, L) over the cases, an intercept a target."""
    table = np.dstack([evidence, np.clip(errors, -1.5, 3)]) * cases[..., None]
    table = (table - table.sum(axis=0) / np.maximum(cases.sum(axis=0), 1)[:, None])[cases]
    products = table.T @ table / max(len(table), 1)
    return np.linalg.solve(products[:-1, :-1] + RIDGE * np.eye(evidence.shape[2]), products[:-1, -1])


def _quantile(values: Floats, otherwise: float) -> float:
    known = values[~np.isnan(values)]
    return float(np.quantile(known, COVERAGE)) if len(known) >= FEWEST_CASES else otherwise
