import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RBFInterpolator

from fastlm import ArgumentError
from fastlm.geometry import bending_energy
from tests.reference import bending


def patches(seed, count=20):
    return np.random.default_rng(seed).normal(0, 10, (2, count, 3))


@given(st.integers(0, 10**6), st.integers(5, 60))
def test_equals_the_papers_formula(seed, count):
    source, target = patches(seed, count)
    assert bending_energy(source, target) == pytest.approx(bending.bending_energy(source, target), rel=1e-6)


@pytest.mark.parametrize("dimensions", [3, 2])
def test_equals_scipys_spline_even_on_a_flat_patch(dimensions):
    source, target = patches(1)
    source[:, dimensions:] = 0
    weights = RBFInterpolator(source[:, :dimensions], target, kernel="thin_plate_spline")._coeffs[:20]
    tilt = np.linalg.qr(patches(2, 3)[0])[0]
    assert bending_energy(source @ tilt + 100, target) == pytest.approx(np.sum(weights * target))


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_an_affine_map_has_none(seed, count):
    source, (linear, shift) = patches(seed, count)[0], patches(seed + 1, 3)
    assert 0 <= bending_energy(source, source @ linear + shift[0]) < 1e-15


def test_both_directions_and_batches():
    source, target = patches(3)
    there, back = bending_energy([source, target], [target, source])
    assert (there, back) == (bending_energy(source, target), bending_energy(target, source))
    assert there != pytest.approx(back)
    assert bending_energy(source, target, symmetric=True) == pytest.approx((there + back) / 2)


def test_wrong_arguments():
    source, target = patches(4)
    twice = np.vstack([source[:-1], source[:1]])
    for arguments, message in [
        ((source, target[1:]), r"shape \(20, 3\), but target has shape \(19, 3\)"),
        ((source[:, :2], target[:, :2]), r"must have shape \(m, 3\)"),
        ((np.zeros((5001, 3)),) * 2, "m from 1 to 5000"),
        ((source, target * np.nan), "must be finite"),
        ((source[:3] * np.inf, target[:3]), "must be finite"),
        ((twice, target), "two points of source coincide"),
        (([source, target], [target, twice]), r"two points of target coincide, or nearly so \(pair 1\)"),
        (("a", "b"), "must be numbers"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            bending_energy(*arguments, symmetric=True)
