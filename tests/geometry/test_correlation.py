import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlm import ArgumentError
from fastlm.geometry import correlate
from tests.reference import sfam as slow


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@given(st.integers(0, 2**32), st.integers(1, 17), st.integers(2, 17), st.integers(0, 30), st.integers(0, 30))
def test_matches_the_definition_at_any_size(seed, rows, columns, taller, wider):
    region, patch = noise(rows + taller, columns + wider, seed=seed), noise(rows, columns, seed=seed + 1)
    np.testing.assert_allclose(correlate(region, patch), slow.correlate(region, patch), atol=2e-3)


def test_finds_a_patch_whatever_its_depth_and_gain():
    region = noise(50, 50).astype(float)
    scores = correlate(region + 1e9, 3 * region[8:23, 30:45] - 70)
    assert np.unravel_index(scores.argmax(), scores.shape) == (8, 30)
    np.testing.assert_allclose(scores, slow.correlate(region, region[8:23, 30:45]), atol=1e-4)


def test_flat_scores_zero():
    region = 40 * noise(30, 30)
    region[10:, 10:] = 0.1
    assert (correlate(region, noise(15, 15))[10:, 10:] == 0).all()
    assert (correlate(region, np.full((15, 15), 0.1, np.float32)) == 0).all()


def test_a_gap_spoils_only_the_windows_that_hold_it():
    regions, patches = noise(3, 20, 21), noise(3, 4, 7, seed=1)
    regions[0, 9, 9], patches[1, 0, 0] = np.nan, np.nan
    expected = [slow.correlate(*pair) for pair in zip(regions, patches, strict=True)]
    np.testing.assert_allclose(correlate(regions, patches), expected, atol=1e-5)


def test_takes_lists_integers_and_views():
    region = (50 * noise(9, 9)).astype(int)
    np.testing.assert_allclose(
        correlate(region.T, region[:3, :3].tolist()), slow.correlate(region.T, region[:3, :3]), atol=1e-5
    )


@pytest.mark.parametrize(
    "shapes",
    [
        ((5, 5), (6, 2)),
        ((5, 5), (0, 2)),
        ((5,), (2,)),
        ((2, 5, 5), (3, 2, 2)),
        ((2, 5, 5), (2, 2)),
        ((3000, 3000), (1000, 1000)),
    ],
)
def test_refuses_shapes_that_do_not_fit(shapes):
    with pytest.raises(ArgumentError):
        correlate(*(np.zeros(shape, np.float32) for shape in shapes))
