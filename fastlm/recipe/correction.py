"""Learning what the fit still misses: the scanner's blur, and how skin slides where it has no feature to follow."""

import numpy as np
from scipy.linalg import block_diag

from fastlm.detection.basis import basis_of, constraint_basis
from fastlm.detection.pose.face import Face, cut_out
from fastlm.detection.pose.refinement import corrected
from fastlm.detection.registration.constrained import solve_constrained
from fastlm.detection.regression.cascade import regress_landmarks
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.transforms import FLIP, move
from fastlm.model import Model
from fastlm.parallel.workers import Workers
from fastlm.recipe.population import Population
from fastlm.recipe.samples import CORRECTION, POSE_ERROR, any_damage
from fastlm.simulation import Simulated
from fastlm.simulation.damage import damaged
from fastlm_kernels.arrays import Floats

EVERY = 3  # dense points: the errors are smooth
RIDGE = 300.0  # scans' worth of belief that nothing needs correcting, which is also what spares other populations
SMOOTHNESS = 1.0  # mm squared: the cost of a unit of weight or load, beside a squared error
HARD_SHARE, DAMAGED_SHARE = 0.15, 0.25


def learn_correction(model: Model, population: Population, count: int, workers: Workers) -> Floats:
    """Ridge regression from a fit's features to its error, on scans that the regressors have not seen."""
    trials = [one for both in workers.map(_trials, range(count), (model, population)) for one in both]
    return fit_correction(model, *map(np.array, zip(*trials, strict=True)))


def fit_correction(model: Model, features: Floats, errors: Floats) -> Floats:
    assert model.regressor
    basis = basis_of(model)
    # A scan counts by its precision, or the few bad ones would decide.
    shares = 1 / np.linalg.norm(errors, axis=2).mean(axis=1, keepdims=True)
    rows, shares = features * (shares / shares.mean()), shares / shares.mean()
    fields = np.linalg.solve(
        rows.T @ rows + RIDGE * np.eye(rows.shape[1]), rows.T @ (errors.reshape(len(rows), -1) * shares)
    )
    modes = basis.modes.reshape(len(basis.modes), -1, 3)[:, ::EVERY].reshape(len(basis.modes), -1)
    moves = np.vstack([modes, np.kron(constraint_basis(basis, model.regressor.targets).carry[:, ::EVERY], np.eye(3))])
    return symmetric(np.linalg.solve(moves @ moves.T + SMOOTHNESS * np.eye(len(moves)), moves @ fields.T).T, model)


def symmetric(correction: Floats, model: Model) -> Floats:
    """The mean of a correction and its mirror image, so that it makes no face lopsided."""
    assert model.regressor
    modes, pairs = basis_of(model).modes.astype(np.float64), model.regressor.pairs
    mirrored = (modes.reshape(len(modes), -1, 3)[:, model.template.mirror] * FLIP).reshape(modes.shape)
    swap = np.zeros((len(model.regressor.targets.names),) * 2)
    swap[pairs[:, 0], pairs[:, 1]] = swap[pairs[:, 1], pairs[:, 0]] = 1
    mirror = block_diag(np.linalg.lstsq(modes.T, mirrored.T, rcond=1e-6)[0].T, np.kron(swap, np.diag(FLIP)))
    return ((correction + block_diag(mirror, 1) @ correction @ mirror) / 2).astype(np.float32, "C")


def _trials(shared: tuple[Model, Population], number: int) -> list[tuple[Floats, Floats]]:
    model, population = shared
    rng = np.random.default_rng([CORRECTION, number])
    made = population.any_scan(rng, hard=rng.random() < HARD_SHARE)
    other = (
        any_damage(made, population, rng)
        if rng.random() < DAMAGED_SHARE
        else damaged(made, "reshaped", population.lips, rng)
    )
    return [trial(model, one, rng) for one in (made, other)]


def trial(model: Model, made: Simulated, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The fit's features and its errors. The true pose, a little off, spares the search."""
    assert model.regressor and made.scan.triangles is not None
    basis, layout = basis_of(model), model.pose_estimator.layout
    pose = corrected(made.pose[None], rng.normal(0, POSE_ERROR / 2)[None], layout)[0]
    face = Face(pose, *cut_out(made.scan.vertices, made.scan.triangles, pose, layout), np.inf, 0)
    face, targets = regress_landmarks(face, basis, model.regressor)
    fit = solve_constrained(SurfaceIndex(face.mesh), basis, targets, model.regressor.layout.surface_noise)
    points = basis.shape(fit.weights) + constraint_basis(basis, targets.barycentric).deformation(fit.loads)
    return fit.features, (move(face.pose, made.dense) - points)[::EVERY].astype(np.float32)
