"""The expected face at each age and sex, and the spread of each of its points."""

from dataclasses import dataclass

import numpy as np

from fastlm.cohort.norms.curves import FEWEST, SPLINES, Controls, basis, coverage, growth_curve, smooth, smooth_variance
from fastlm.cohort.observed import FEWEST_FITTED, Observed
from fastlm.geometry.transforms import fit_pose, move, scale_of
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.normals import vertex_normals

SAMPLED_POINTS = 300  # enough to choose how smooth the face's growth is
FITTED_POINTS = 1000  # enough to place a face
POINTS_AT_ONCE = 500
LEAST_SHOWN = 0.5  # of the controls of that age and sex: a point that fewer show has no norm


@dataclass(frozen=True, eq=False)
class FaceNorms:
    """`fastlm_schema.norms.FACE` gives the meanings."""

    triangles: Ints
    mean: Floats
    splines: Floats
    growth: Floats
    shown: Floats
    common: Bools
    spread: Floats
    spread_factor: Floats
    size_factor: Floats

    def shape(self, sex: int, step: int) -> Floats:
        """(P, 3), at the controls' mean size."""
        return self.mean + np.tensordot(self.splines[sex, step], self.growth, 1)

    def known(self, sex: int, step: int) -> Bools:
        return (self.splines[sex, step, :SPLINES] @ self.shown[sex] >= LEAST_SHOWN) & (self.spread > 0)


def gaps_from(shape: Floats, triangles: Ints, face: Floats, seen: Bools, common: Bools) -> tuple[Floats, float]:
    """How far a face stands out of a shape once it is moved and scaled onto it, NaN where unseen, and that scale."""
    rows = np.flatnonzero(seen & common)
    rows = rows[:: len(rows) // FITTED_POINTS + 1]
    if len(rows) < FEWEST_FITTED:
        return np.full(len(face), np.nan), np.nan
    pose, normals = fit_pose(face[rows], shape[rows]), vertex_normals(shape.astype(np.float32), triangles)
    gaps = np.einsum("pa,pa->p", move(pose, face) - shape, normals) * np.sign(np.nansum(normals[:, 2]))
    return np.where(seen, gaps, np.nan), scale_of(pose)


def learn_face(controls: Controls, faces: Observed, seen: Bools, sizes: Floats, triangles: Ints) -> FaceNorms:
    """From faces that were scaled to one size. `sizes` (n,) lead back to their own, and are NaN where in doubt."""
    size_factor = growth_curve(controls, sizes)[0]
    covered, used = coverage(controls, np.ones(len(seen), bool))
    controls, seen, deviations = controls.take(used), seen[used], faces.deviations
    splines, weights, places = basis(controls), controls.weights, np.flatnonzero(used)
    rows = splines[controls.sexes, controls.steps]
    sample = np.flatnonzero(faces.common)[:: int(faces.common.sum()) // SAMPLED_POINTS + 1]
    pooled = smooth(rows, deviations[np.ix_(places, sample)].reshape(len(rows), -1), weights, controls.count)

    # Each point is fitted to the faces that show it.
    outer = (weights[:, None, None] * rows[:, :, None] * rows[:, None]).reshape(len(rows), -1).astype(np.float32)
    growth, enough = np.zeros((rows.shape[1], *faces.mean.shape), np.float32), weights @ seen >= FEWEST - 1e-6
    for points in np.array_split(np.flatnonzero(enough), int(enough.sum()) // POINTS_AT_ONCE + 1):
        grams = (seen[:, points].T.astype(np.float32) @ outer).reshape(-1, *pooled.penalty.shape)
        products = np.tensordot(rows.T * weights, deviations[np.ix_(places, points)], 1).swapaxes(0, 1)
        growth[:, points] = np.linalg.solve(grams + pooled.penalty, products).swapaxes(0, 1)

    squares = np.empty(seen.shape, np.float32)
    for row, place in enumerate(places):
        shape = faces.mean + np.tensordot(rows[row].astype(np.float32), growth, 1)
        squares[row] = gaps_from(shape, triangles, faces.mean + deviations[place], seen[row], faces.common)[0] ** 2
    counted = np.isfinite(squares) & enough
    squares[~counted] = 0
    squares /= np.maximum(1 - pooled.leverage(rows), 0.1)[:, None]
    variance = weights @ squares / np.maximum(weights @ counted, 1e-9)
    # Each point has a spread of its own, and all grow with age alike.
    each = squares @ (1 / np.maximum(variance, 1e-12)) / np.maximum(counted.sum(axis=1), 1)
    factor, doubt = smooth_variance(splines, controls, np.where(counted.any(axis=1), each, 1) + 1e-20)
    factor = np.where(covered, np.sqrt(factor * doubt * (1 + pooled.leverage(splines))), np.nan)
    near = [rows[:, :SPLINES].T * weights * (controls.sexes == sex) + 1e-9 * weights for sex in (0, 1)]
    shown = np.array([one @ seen / one.sum(axis=1, keepdims=True) for one in near])
    # The mean of a point that few show would be those people's own.
    mean = np.where(enough[:, None], faces.mean, np.nan)
    return FaceNorms(
        triangles, mean, splines, growth, shown.round(1), faces.common & enough, np.sqrt(variance), factor, size_factor
    )
