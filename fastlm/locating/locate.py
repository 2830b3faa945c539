"""The experts' opinions, reconciled through the shape model, from coarse to fine."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from fastlm.finding import Face
from fastlm.fitting.basis import Basis, GuideBasis, guide_basis
from fastlm.fitting.equations import guide_equations
from fastlm.guides import IDENTITY, Guides, inverted
from fastlm.locating.experts import (
    COARSE,
    COVER,
    FINE,
    OFFSET,
    SIDES,
    Patches,
    range_maps,
    triangles_of,
)
from fastlm.model import Locator
from fastlm.surface.pose import fit_pose, move
from fastlm_kernels.arrays import Floats

COARSE_ROUNDS, FINE_ROUNDS = 2, 2
MISFITS = {COARSE: 1.0, FINE: 0.8}  # mm: how far a point may leave the model's span to follow its expert
DAMPING = 0.25  # of the jitter's precision. It keeps an expert that knows nothing from pushing without limit.
LEAST_CREDIT, DISTRUST = 0.003, 6  # the share of its precision that a covered expert keeps, and how fast it loses it
WORST_POSE = 4.0  # mm by which a better pose may move the guides before the range maps are drawn again


def locate(face: Face, basis: Basis, locator: Locator) -> tuple[Face, Guides]:
    """The face in the working frame that its guide points define, and those points."""
    at_guides = guide_basis(basis, locator.guides)
    points, maps = at_guides.mean, range_maps(face.mesh, locator.layout)
    for _ in range(COARSE_ROUNDS):
        coarse = _ask(maps, points, locator, COARSE)
        points = _reconcile(coarse, at_guides, COARSE)
    step = fit_pose(points, at_guides.mean)
    if np.linalg.norm(move(step, points) - points, axis=1).mean() > WORST_POSE:
        face, points = face.moved(step), move(step, points)
        maps = range_maps(face.mesh, locator.layout)
        coarse = _ask(maps, points, locator, COARSE)
        points = _reconcile(coarse, at_guides, COARSE)
    for _ in range(FINE_ROUNDS - 1):
        points = _reconcile(_ask(maps, points, locator, FINE), at_guides, FINE)
    fine, step = _ask(maps, points, locator, FINE), fit_pose(points, at_guides.mean)
    # The coarse experts see more of a fringe or a scarf, so both levels' odds of a cover count.
    chances = np.clip([coarse.covered, fine.covered], 1e-4, 1 - 1e-4)
    odds = np.exp(locator.layout.cover_weights @ np.log(chances / (1 - chances)) + locator.layout.cover_bias)
    return face.moved(step), replace(fine, covered=odds / (1 + odds)).moved(step)


@lru_cache(maxsize=8)
def _patches(locator: Locator, level: int) -> Patches:
    return Patches.of(locator.layout, locator.views, level)


def _ask(maps: Floats, points: Floats, locator: Locator, level: int) -> Guides:
    """What the experts add to the knowledge that their points are near `points`.

    An expert gives its belief after starting a known jitter away. Dividing that prior out leaves its evidence.
    """
    network, jitter = (locator.coarse, locator.fine)[level], locator.layout.jitters[level]
    outputs = network(_patches(locator, level).look(maps, points[locator.pairs])).astype(np.float64)
    lower = triangles_of(outputs) * SIDES[..., None]
    precision = lower @ lower.swapaxes(-1, -2)
    pulls = (precision + IDENTITY) @ (outputs[..., OFFSET] * SIDES)[..., None]

    def by_guide(values: Floats) -> Floats:
        """A point on the midline takes the mean of its two looks."""
        first, second = np.empty((2, len(points), *values.shape[2:]))
        first[locator.pairs[:, 1]], second[locator.pairs[:, 0]] = values[:, 1], values[:, 0]
        first[locator.pairs[:, 0]], second[locator.pairs[:, 1]] = values[:, 0], values[:, 1]
        return (first + second) / 2

    precision = by_guide(precision) + DAMPING * IDENTITY
    measured = points + jitter * (inverted(precision) @ by_guide(pulls))[..., 0]
    covered = by_guide(0.5 + 0.5 * np.tanh(outputs[..., COVER] / 2))
    # An expert that suspects a cover is still too sure of itself, and takes fingers for lips.
    credit = LEAST_CREDIT + (1 - covered) ** DISTRUST
    return Guides(locator.guides, measured, precision * (credit / jitter**2)[:, None, None], covered)


def _reconcile(guides: Guides, at_guides: GuideBasis, level: int) -> Floats:
    precision = guides.loosened(MISFITS[level])
    modelled = at_guides.mean + at_guides.modes @ guide_equations(at_guides, guides.points, precision).solve()
    return modelled + MISFITS[level] ** 2 * (precision @ (guides.points - modelled)[..., None])[..., 0]
