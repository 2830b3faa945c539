import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes
from scipy.spatial.transform import Rotation

from fastlm import ArgumentError
from fastlm.cohort import align
from fastlm.cohort.components import principal_components
from fastlm.geometry.transforms import move
from tests.reference.true_results import any_pose

SEEDS = st.integers(0, 2**32)


def scattered(seed, count):
    rng = np.random.default_rng(seed)
    shapes = rng.normal(0, 50, (20, 3)) + rng.normal(0, 5, (count, 20, 3))
    return np.array([move(any_pose(seed + row, rng.uniform(0.5, 2)), shape) for row, shape in enumerate(shapes)])


def aligned(shapes, **options):
    return np.array([move(pose, shape) for pose, shape in zip(align(shapes, **options).poses, shapes, strict=True)])


@given(SEEDS)
def test_a_pair_matches_scipy(seed):
    pair = scattered(seed, 2)
    first, second = aligned(pair) / align(pair).sizes.mean()
    standard, fitted, disparity = procrustes(*pair)
    # SciPy shrinks the second shape by the cosine of the angle between the two, and leaves the first unturned.
    cosine = (first * second).sum()
    assert 1 - cosine**2 == pytest.approx(disparity, rel=1e-9)
    turn = Rotation.align_vectors(standard, first)[0]
    np.testing.assert_allclose(turn.apply([*first, *(cosine * second)]), [*standard, *fitted], atol=1e-9)


@given(SEEDS)
def test_a_pair_keeps_its_sizes_without_scaling(seed):
    pair = scattered(seed, 2)
    first, second = aligned(pair, scaling=False)
    distance = Rotation.align_vectors(*(pair - pair.mean(axis=1, keepdims=True)))[1]
    assert np.linalg.norm(first - second) == pytest.approx(distance)
    np.testing.assert_allclose(np.linalg.norm([first, second], axis=(1, 2)), align(pair).sizes)


@given(SEEDS, st.booleans())
def test_each_shape_fits_the_mean_and_none_is_reflected(seed, scaling):
    shapes = scattered(seed, 6)
    shapes[3] *= [-1, 1, 1]
    alignment, points = align(shapes, scaling=scaling), aligned(shapes, scaling=scaling)
    assert (np.linalg.det(alignment.poses) > 0).all()
    np.testing.assert_allclose(points.mean(axis=0), alignment.mean, atol=1e-8)
    assert max(Rotation.align_vectors(alignment.mean, shape)[0].magnitude() for shape in points) < 1e-6


@pytest.mark.parametrize(
    "shapes", [np.ones((2, 4, 3)), np.full((2, 4, 3), np.nan), np.ones((4, 3)), np.ones((0, 4, 3))]
)
def test_what_has_no_shape_is_refused(shapes):
    with pytest.raises(ArgumentError):
        align(shapes)


@pytest.mark.parametrize(("faces", "points"), [(1, 50), (2, 50), (30, 200), (400, 5), (400, 200), (600, 200)])
def test_components_match_a_full_decomposition(faces, points):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(faces, 3 * points)) / np.arange(1, 3 * points + 1) ** 0.7
    data -= data.mean(axis=0)
    found = principal_components(data.reshape(faces, points, 3).astype(np.float32), 10)
    count = min(10, faces - 1)
    left, spread, right = np.linalg.svd(data, full_matrices=False)
    signs = np.sign(np.einsum("kd,kd->k", right[:count], found.vectors.reshape(count, 3 * points)))
    np.testing.assert_allclose(found.scores, (left * spread)[:, :count] * signs, atol=2e-3)
    np.testing.assert_allclose(found.shares, spread[:count] ** 2 / (spread**2).sum(), rtol=1e-4)


def test_identical_faces_have_no_components():
    assert principal_components(np.zeros((60, 40, 3), np.float32), 5).scores.shape == (60, 0)
