import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.special import expit

from fastlm.detection.basis import mix
from fastlm.detection.equations import Equations
from fastlm.detection.regression.regressors import SIDES, triangles_of
from fastlm_kernels.constraint_rows import residual_pulls
from fastlm_kernels.halves import move_by_modes, slopes_along
from fastlm_kernels.pool_opinions import DAMPING, FALL_OFF, LEAST_WEIGHT, pool_opinions

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(1, 41), st.sampled_from([0, 1, 31, 32, 300]))
def test_weighted_rows_are_solved_as_lapack_solves_them(seed, unknowns, rows):
    rng = np.random.default_rng(seed)
    slopes, values, roots = rng.normal(size=(rows, unknowns)), rng.normal(size=rows), rng.normal(size=rows).clip(0)
    start = rng.normal(size=unknowns)
    stacked = np.vstack([slopes * roots[:, None], np.eye(unknowns)]), np.r_[values * roots, np.zeros(unknowns)]
    found = Equations.standard(unknowns).with_rows(slopes, values - slopes @ start, roots, start).solve()
    assert found == pytest.approx(np.linalg.lstsq(*stacked, rcond=None)[0], abs=1e-4)


@given(seeds)
def test_points_count_by_their_precisions(seed):
    rng = np.random.default_rng(seed)
    mean, modes = rng.random((5, 3), np.float32), rng.random((5, 3, 9), np.float32)
    points, roots = rng.normal(size=(5, 3)), rng.normal(size=(5, 3, 3))
    precision, flat = roots @ roots.swapaxes(1, 2) + 0.01 * np.eye(3), modes.reshape(15, 9)
    weights = Equations.standard(9).with_points(mean, modes, points, precision).solve()
    weighed = flat.T @ block_diag(*precision)
    assert weights == pytest.approx(
        np.linalg.solve(weighed @ flat + np.eye(9), weighed @ (points - mean).ravel()), abs=1e-3
    )
    misses, pulls = residual_pulls(mean, modes, weights, points, precision)
    assert misses == pytest.approx(points - mean - modes @ weights, abs=1e-5)
    assert pulls.ravel() == pytest.approx(block_diag(*precision) @ misses.ravel())


def test_every_finite_half_is_read():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    assert np.abs(mix(np.ones(1), halves[None]) - halves).max() <= 2**-15


@given(seeds, st.integers(1, 30))
def test_products_with_halves(seed, count):
    rng = np.random.default_rng(seed)
    modes, (points, weights) = (
        rng.normal(size=(7, 3, count)).astype(np.float16),
        (rng.random(shape, np.float32) for shape in ((7, 3), (2, count))),
    )
    table = np.ascontiguousarray(modes.reshape(21, count).T)
    assert mix(weights, table) == pytest.approx(weights @ table, abs=1e-4)
    assert slopes_along(points, modes.view(np.int16)) == pytest.approx((points[:, None] @ modes)[:, 0], abs=1e-4)
    assert move_by_modes(points, modes.view(np.int16), weights[0]) == pytest.approx(
        points + modes @ weights[0], abs=1e-4
    )


@given(seeds)
def test_opinions_are_mirrored_back_and_pooled_on_the_midline(seed):
    rng = np.random.default_rng(seed)
    outputs, points = rng.normal(size=(2, 2, 11)).astype(np.float32), rng.normal(size=(3, 3))
    measured, precision, covered, invented = pool_opinions(outputs, np.int32([[0, 2], [1, 1]]), points, 2.0)

    def pooled(values):
        return np.array([values[0, 0], values[1].mean(axis=0), values[0, 1]])

    lower = triangles_of(outputs.astype(float)) * SIDES[..., None]
    added = lower @ lower.swapaxes(-1, -2)
    pulls, damped = (
        pooled((added + np.eye(3)) @ (outputs[..., :3] * SIDES)[..., None]),
        pooled(added) + DAMPING * np.eye(3),
    )
    assert measured == pytest.approx(points + 2 * np.linalg.solve(damped, pulls)[..., 0], abs=1e-4)
    assert np.c_[covered, invented] == pytest.approx(pooled(expit(outputs[..., 9:])), abs=1e-6)
    assert precision == pytest.approx(damped * (LEAST_WEIGHT + (1 - covered[:, None, None]) ** FALL_OFF) / 4, abs=1e-5)
