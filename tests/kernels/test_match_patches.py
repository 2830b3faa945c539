import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from fastlm.training.building.matching import disc
from fastlm_kernels.match_patches import match_patches
from tests.reference.matching import shape_differences

OFFSETS, SEED = 3 * disc(2.5), np.array([30.0, 30.0])


def hills(seed):
    return gaussian_filter(np.random.default_rng(seed).normal(0, 40, (60, 60)), 4).astype(np.float32)


def best_of(source, target, candidates):
    best = np.empty((1, 3))
    match_patches(source, target, OFFSETS, SEED[None], np.array([0, len(candidates)]), candidates, best)
    return best[0]


@given(st.integers(0, 10**6))
def test_finds_what_trying_every_candidate_finds(seed):
    source, candidates = hills(seed), SEED + np.random.default_rng(seed).uniform(-6, 6, (25, 2))
    target = source + 0.3 * hills(seed + 1)
    differences, best = (
        shape_differences(source, target, OFFSETS, SEED, candidates),
        best_of(source, target, candidates),
    )
    if np.isinf(differences).all():
        assert np.isnan(best).all()
    else:
        assert best == pytest.approx([*candidates[differences.argmin()], differences.min()], rel=1e-3)


def test_finds_a_shifted_copy_exactly():
    source = hills(0)
    assert best_of(source, np.roll(source, (2, -3), (0, 1)) + 5, SEED + disc(5)) == pytest.approx([27, 32, 0], abs=1e-6)


@pytest.mark.parametrize("change", [lambda z: -z, lambda z: 0 * z, lambda z: 3 * z, lambda z: z * np.nan])
def test_a_dent_a_plane_a_cliff_and_a_gap_match_no_bump(change):
    assert np.isnan(best_of(hills(0), change(hills(0)), SEED[None])).all()
