"""The regressors' opinions, reconciled through the shape model, from coarse to fine."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastlm.detection.basis import Basis, ConstraintBasis, constraint_basis
from fastlm.detection.constraints import IDENTITY, Constraints, inverted
from fastlm.detection.equations import constraint_equations
from fastlm.detection.pose.face import Face
from fastlm.detection.regression import jaw
from fastlm.detection.regression.regressors import (
    COARSE,
    FINE,
    NO_SKIN,
    OFFSET,
    SIDES,
    Patches,
    range_maps,
    triangles_of,
)
from fastlm.geometry.transforms import fit_pose, move
from fastlm.model import LandmarkRegressor
from fastlm_kernels.arrays import Floats

COARSE_ROUNDS, FINE_ROUNDS = 2, 2
MISFITS = {COARSE: 1.0, FINE: 0.8}  # mm: how far a point may leave the model's span to follow its regressor
DAMPING = 0.25  # of the jitter's precision. It keeps a regressor that knows nothing from pushing without limit.
LEAST_WEIGHT, FALL_OFF = 0.003, 6  # the share of its precision that a covered regressor keeps, and how fast it loses it
WORST_POSE = 4.0  # mm by which a better pose may move the targets before the range maps are drawn again


class _Descent(NamedTuple):
    face: Face
    maps: Floats
    found: Constraints
    step: Floats  # from that face's frame to the one that the points define
    sureness: float


def regress_landmarks(face: Face, basis: Basis, regressor: LandmarkRegressor) -> tuple[Face, Constraints]:
    """The face in the working frame that its target points define, and those points."""
    at_constraints = constraint_basis(basis, regressor.targets)
    mean = at_constraints.mean
    best = _descend(face, range_maps(face.mesh, regressor.layout), mean, at_constraints, regressor)
    if best.sureness < jaw.SURE:
        starts = [_reconcile(start, at_constraints, COARSE) for start in jaw.dropped_jaws(best.found, mean)]
        others = [_descend(best.face, best.maps, start, at_constraints, regressor) for start in starts]
        other = max(others, key=lambda one: one.sureness)
        if other.sureness > max(best.sureness + jaw.MARGIN, jaw.LEAST):
            best = other
    return best.face.moved(best.step), best.found.moved(best.step)


def _descend(
    face: Face, maps: Floats, points: Floats, at_constraints: ConstraintBasis, regressor: LandmarkRegressor
) -> _Descent:
    for _ in range(COARSE_ROUNDS):
        coarse = _ask(maps, points, regressor, COARSE)
        points = _reconcile(coarse, at_constraints, COARSE)
    step = fit_pose(points, at_constraints.mean)
    if np.linalg.norm(move(step, points) - points, axis=1).mean() > WORST_POSE:
        face, points = face.moved(step), move(step, points)
        maps = range_maps(face.mesh, regressor.layout)
        coarse = _ask(maps, points, regressor, COARSE)
        points = _reconcile(coarse, at_constraints, COARSE)
    for _ in range(FINE_ROUNDS - 1):
        points = _reconcile(_ask(maps, points, regressor, FINE), at_constraints, FINE)
    fine, step = _ask(maps, points, regressor, FINE), fit_pose(points, at_constraints.mean)
    # The coarse regressors see more of a fringe or a scarf, so both levels' odds of an occlusion count.
    layout, chances = regressor.layout, np.clip([coarse.covered, fine.covered], 1e-4, 1 - 1e-4)
    odds = np.exp(layout.occlusion_weights @ np.log(chances / (1 - chances)) + layout.occlusion_bias)
    found = replace(fine, covered=odds / (1 + odds), invented=(coarse.invented + fine.invented) / 2)
    return _Descent(face, maps, found, step, jaw.sureness(found, at_constraints.mean))


@lru_cache(maxsize=8)
def _patches(regressor: LandmarkRegressor, level: int) -> Patches:
    return Patches.of(regressor.layout, regressor.views, level)


def _ask(maps: Floats, points: Floats, regressor: LandmarkRegressor, level: int) -> Constraints:
    """What the regressors add to the knowledge that their points are near `points`.

    A regressor gives its belief after starting a known jitter away. Dividing that prior out leaves its evidence.
    """
    network, jitter = (regressor.coarse, regressor.fine)[level], regressor.layout.jitters[level]
    outputs = network(_patches(regressor, level).look(maps, points[regressor.pairs])).astype(np.float64)
    lower = triangles_of(outputs) * SIDES[..., None]
    precision = lower @ lower.swapaxes(-1, -2)
    pulls = (precision + IDENTITY) @ (outputs[..., OFFSET] * SIDES)[..., None]

    def by_target(values: Floats) -> Floats:
        """A point on the midline takes the mean of its two looks."""
        first, second = np.empty((2, len(points), *values.shape[2:]))
        first[regressor.pairs[:, 1]], second[regressor.pairs[:, 0]] = values[:, 1], values[:, 0]
        first[regressor.pairs[:, 0]], second[regressor.pairs[:, 1]] = values[:, 0], values[:, 1]
        return (first + second) / 2

    precision = by_target(precision) + DAMPING * IDENTITY
    measured = points + jitter * (inverted(precision) @ by_target(pulls))[..., 0]
    chances = by_target(0.5 + 0.5 * np.tanh(outputs[..., NO_SKIN] / 2))
    covered, invented = chances[:, 0], chances[:, 1:].sum(axis=1)
    # A regressor that suspects an occlusion is still too sure of itself, and takes fingers for lips.
    weight = LEAST_WEIGHT + (1 - covered) ** FALL_OFF
    return Constraints(regressor.targets, measured, precision * (weight / jitter**2)[:, None, None], covered, invented)


def _reconcile(targets: Constraints, at_constraints: ConstraintBasis, level: int) -> Floats:
    precision = targets.loosened(MISFITS[level])
    modelled = (
        at_constraints.mean
        + at_constraints.modes @ constraint_equations(at_constraints, targets.points, precision).solve()
    )
    return modelled + MISFITS[level] ** 2 * (precision @ (targets.points - modelled)[..., None])[..., 0]
