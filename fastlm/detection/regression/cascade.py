"""The regressors' opinions, reconciled through the shape model, from coarse to fine."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastlm.detection.basis import Basis, constraint_basis
from fastlm.detection.constraints import Constraints
from fastlm.detection.equations import Equations
from fastlm.detection.pose.face import Face
from fastlm.detection.regression import jaw
from fastlm.detection.regression.regressors import COARSE, FINE, LEVELS, Patches
from fastlm.geometry.range_map import range_maps
from fastlm.geometry.transforms import fit_pose, move
from fastlm.geometry.view import View
from fastlm.model import LandmarkRegressor
from fastlm.parallel.threads import blas_alone
from fastlm_kernels.arrays import Floats
from fastlm_kernels.constraint_rows import residual_pulls
from fastlm_kernels.pool_opinions import pool_opinions

COARSE_ROUNDS, FINE_ROUNDS = 2, 2
MISFITS = {COARSE: 1.0, FINE: 0.8}  # mm: how far a point may leave the model's span to follow its regressor
MODES = 63  # of the targets' principal components: the others are within the misfit, and more gain nothing
ROUGH = 3  # times as large, a pixel of the first range maps is still no larger than a coarse regressor's cell


class _Descent(NamedTuple):
    found: Constraints
    points: Floats  # where the last regressors stood


def regress_landmarks(face: Face, basis: Basis, regressor: LandmarkRegressor) -> tuple[Face, Constraints]:
    """The face in the working frame that its target points define, and those points."""
    rough, cascade = _cascades(basis, regressor)
    mean = cascade.mean
    # A rough look settles the pose first, so that the maps depend little on how the face was found.
    points = rough.approach(range_maps(face.mesh, rough.views), mean, 1)[1]
    face = face.moved(step := fit_pose(points, mean))
    maps = range_maps(face.mesh, cascade.views)
    coarse, points = cascade.approach(maps, move(step, points), COARSE_ROUNDS - 1)
    tried = [cascade.settle(maps, coarse, points)]
    if (sureness := jaw.sureness(first := tried[0].found, mean)) < jaw.SURE or jaw.is_stretched(first.points, mean):
        for start in jaw.dropped_jaws(first, mean):
            glance = cascade.ask(maps, cascade.reconcile(start, COARSE), COARSE)
            if sureness > jaw.PLAUSIBLE and jaw.sureness(glance, mean) < jaw.HOPELESS:
                continue
            coarse, others = cascade.approach(maps, cascade.reconcile(glance, COARSE), COARSE_ROUNDS - 1)
            if jaw.differs(others, points, mean):
                tried.append(cascade.settle(maps, coarse, others))
    best = tried[jaw.surest(first, [one.found for one in tried[1:]], mean) if tried[1:] else 0]
    step = fit_pose(best.points, mean)
    return face.moved(step), best.found.moved(step)


@dataclass(frozen=True, eq=False)
class _Cascade:
    regressor: LandmarkRegressor
    views: tuple[View, ...]
    patches: tuple[Patches, ...]  # of each level
    mean: Floats  # (L, 3)
    modes: Floats  # (L, 3, K)
    prior: Equations

    def approach(self, maps: Floats, points: Floats, rounds: int) -> tuple[Constraints, Floats]:
        """The coarse regressors' last opinions, and the points that those lead to."""
        for _ in range(rounds):
            coarse = self.ask(maps, points, COARSE)
            points = self.reconcile(coarse, COARSE)
        return coarse, points

    def settle(self, maps: Floats, coarse: Constraints, points: Floats) -> _Descent:
        for _ in range(FINE_ROUNDS - 1):
            points = self.reconcile(self.ask(maps, points, FINE), FINE)
        fine = self.ask(maps, points, FINE)
        # The coarse regressors see more of a fringe or a scarf, so both levels' odds of an occlusion count.
        layout, chances = self.regressor.layout, np.clip([coarse.covered, fine.covered], 1e-4, 1 - 1e-4)
        odds = np.exp(layout.occlusion_weights @ np.log(chances / (1 - chances)) + layout.occlusion_bias)
        found = replace(fine, covered=odds / (1 + odds), invented=(coarse.invented + fine.invented) / 2)
        return _Descent(found, points)

    def ask(self, maps: Floats, points: Floats, level: int) -> Constraints:
        """What the regressors add to the knowledge that their points are near `points`."""
        regressor, points = self.regressor, np.asarray(points, np.float64)
        outputs = (regressor.coarse, regressor.fine)[level](self.patches[level].look(maps, points[regressor.pairs]))
        jitter = float(regressor.layout.jitters[level])
        return Constraints(regressor.targets, *pool_opinions(outputs, regressor.pairs, points, jitter))

    def reconcile(self, targets: Constraints, level: int) -> Floats:
        precision = targets.loosened(MISFITS[level])
        weights = self.prior.with_points(self.mean, self.modes, targets.points, precision).solve()
        misses, pulls = residual_pulls(self.mean, self.modes, weights, targets.points, precision)
        return targets.points - misses + MISFITS[level] ** 2 * pulls


@lru_cache(maxsize=4)
def _cascades(basis: Basis, regressor: LandmarkRegressor) -> tuple[_Cascade, ...]:
    """For the rough range maps, and for the model's own."""
    at_targets, layout = constraint_basis(basis, regressor.targets), regressor.layout
    modes = at_targets.modes.reshape(-1, len(basis.modes)).astype(np.float64)
    with blas_alone():
        leading = (modes @ np.linalg.eigh(modes.T @ modes)[1][:, -MODES:]).astype(np.float32)
    shape_model = at_targets.mean, leading.reshape(len(at_targets.mean), 3, -1), Equations.standard(leading.shape[1])
    rough = replace(layout, views=tuple(view.coarsened(ROUGH) for view in layout.views))
    return tuple(
        _Cascade(regressor, one.views, tuple(Patches.of(one, regressor.views, level) for level in LEVELS), *shape_model)
        for one in (rough, layout)
    )
