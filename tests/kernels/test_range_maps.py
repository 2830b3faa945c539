import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fastlm.detection.regression.regressors import NO_WARPS
from fastlm.geometry.transforms import rotation
from fastlm_kernels.close_crevices import close_crevices
from fastlm_kernels.cut_spikes import cut_spikes
from fastlm_kernels.fill_holes import fill_holes
from fastlm_kernels.fuse_ranges import fuse_ranges
from fastlm_kernels.probe_ranges import FEATURES, probe_ranges
from fastlm_kernels.rasterise import rasterise
from fastlm_kernels.register_range import range_equations
from fastlm_kernels.sample_grid import sample_grid
from tests.reference import surfaces

seeds = st.integers(0, 2**32 - 1)
STRAIGHT = np.eye(3, 4, dtype=np.float32)


def hills(shape=(30, 34)):
    rows, columns = np.indices(shape)
    return (5 * np.sin(rows / 6) * np.cos(columns / 7)).astype(np.float32)


@given(seeds, st.sampled_from([0.6, 3.0, 20.0]))
def test_each_pixel_takes_the_highest_triangle_over_it(seed, size):
    vertices, triangles = surfaces.soup(np.random.default_rng(seed), 8, size, span=10)
    depth, owner = np.full((9, 11), np.nan, np.float32), np.full((9, 11), -1, np.int32)
    rasterise(vertices, triangles, STRAIGHT[None], depth[None], owner[None])
    expected, owners, margin = surfaces.rasterise(vertices, triangles, depth.shape)
    clear = margin > 1e-3
    assert depth[clear] == pytest.approx(expected[clear], abs=1e-2, nan_ok=True)
    assert np.array_equal(owner[clear], owners[clear])


def test_many_triangles_in_many_views_are_drawn_as_each_view_is_alone():
    vertices, triangles = surfaces.soup(np.random.default_rng(0), 300, 6.0, span=20)
    views = np.float32([STRAIGHT, STRAIGHT[[1, 2, 0]]])
    rasterise(
        vertices, triangles, views, depths := np.full((2, 18, 21), np.nan, np.float32), np.empty((1, 0, 0), np.int32)
    )
    for depth, order in zip(depths, ([0, 1, 2], [1, 2, 0]), strict=True):
        expected, _, margin = surfaces.rasterise(vertices[:, order], triangles, depth.shape)
        assert (clear := margin > 1e-3).mean() > 0.3
        assert depth[clear] == pytest.approx(expected[clear], abs=1e-2, nan_ok=True)


@given(seeds)
def test_sampling_is_bilinear_and_nan_off_the_grid(seed):
    rng = np.random.default_rng(seed)
    grid, places, values = (
        rng.random((5, 7), np.float32),
        rng.uniform(-1, 8, (50, 3)).astype(np.float32),
        np.empty(50, np.float32),
    )
    sample_grid(grid, places, values)
    assert values == pytest.approx(surfaces.sample(grid, places[:, 0], places[:, 1]), abs=1e-5, nan_ok=True)


def test_spikes_take_the_median_and_steps_and_ridges_stay():
    depth = hills()
    depth[:, 25:] += 20
    depth[22] += 9
    depth[8, 9] += 12
    depth[15, 14] -= 12
    expected, median = depth.copy(), ndimage.median_filter(depth, 5)
    expected[8, 9], expected[15, 14] = median[8, 9], median[15, 14]
    cut_spikes(depth, 3.0)
    assert np.array_equal(depth, expected)


@given(seeds)
def test_exactly_the_small_enclosed_holes_are_filled(seed):
    depth = hills()
    depth[ndimage.binary_dilation(np.random.default_rng(seed).random(depth.shape) < 0.07)] = np.nan
    labels = ndimage.label(np.isnan(depth))[0]
    open_ones = np.concatenate(
        [labels[0], labels[-1], labels[:, 0], labels[:, -1], np.flatnonzero(np.bincount(labels.ravel()) > 12)]
    )
    fill_holes(depth, 12)
    assert np.array_equal(np.isnan(depth), np.isin(labels, open_ones) & (labels > 0))
    assert np.nanmax(np.abs(depth - hills())) < 0.5


def test_a_hole_in_a_cubic_is_filled_exactly():
    rows, columns = np.indices((20, 20)) / 10 - 1
    cubic = (2 * rows**3 - columns**2 + rows * columns).astype(np.float32)
    depth = cubic.copy()
    depth[6:12, 7:14] = np.nan
    fill_holes(depth, 100)
    assert depth == pytest.approx(cubic, abs=1e-5)


@given(seeds, st.integers(1, 5))
def test_closing_is_grey_scale_morphology(seed, reach):
    depth = np.random.default_rng(seed).normal(0, 3, (9, 12)).astype(np.float32)
    assert close_crevices(depth, 0.4, reach) == pytest.approx(surfaces.close_crevices(depth, 0.4, reach), abs=1e-4)


def test_two_cameras_are_fused_by_their_weights():
    maps = np.ones((2, 3, 12, 12), np.float32)
    maps[0, 0], maps[1, 0], maps[1, 2] = 5.0, 5.4, 3**0.25
    views, volume = np.tile(np.eye(3, 4), (2, 1, 1)), np.full((12, 12, 12), np.nan, np.float32)
    fuse_ranges(maps, views, views, 4.0, volume)
    assert volume[6, 6, 4:8] == pytest.approx(np.arange(4, 8) - 5.3, abs=0.01)
    assert np.isnan(volume[6, 6, 11])


@given(seeds, st.sampled_from([1.5, -1.5, 4.0]))
def test_patches_match_their_twin(seed, step):
    rng = np.random.default_rng(seed)
    grid, point = hills(), rng.uniform(0, 30, (1, 3)).astype(np.float32)
    grid[rng.random(grid.shape) < 0.03] = np.nan
    features = np.empty((1, FEATURES), np.float32)
    probe_ranges(
        grid[None], STRAIGHT[None], point, np.zeros((1, 1), np.int32), np.float32([[step]]), 1.2, NO_WARPS, features
    )
    assert features[0] == pytest.approx(surfaces.patch(grid, point[0], step, 1.2), abs=1e-4)


def test_a_warp_raises_a_plane_around_its_centre():
    rows, columns = np.indices((41, 41))
    raised = 3 * (1 - np.exp(-((rows - 21) ** 2 + (columns - 18) ** 2) / (2 * 8**2)))
    point, features = np.float32([[20, 20, 0]]), np.empty((1, FEATURES), np.float32)
    flat, warp = np.zeros((1, 41, 41), np.float32), np.float32([[-2, 1, 0, 0, 0, 3, 8]])
    probe_ranges(flat, STRAIGHT[None], point, np.zeros((1, 1), np.int32), np.float32([[2]]), 1.0, warp, features)
    assert features[0] == pytest.approx(surfaces.patch(raised, point[0], 2, 1.0), abs=0.03)


@given(seeds)
def test_one_step_of_registration_undoes_a_small_turn(seed):
    rng = np.random.default_rng(seed)
    mask, flat = hills((61, 61)), rng.uniform(-70, 70, (400, 2))
    points = np.column_stack([flat, surfaces.sample(mask, *(flat.T / 3 + 30))])
    turn, equations = rng.normal(0, 0.003, 3), np.zeros((5, 5))
    range_equations(points @ rotation(turn).T + [0, 0, 0.2], mask, 3.0, 3.0, equations)
    assert np.linalg.solve(equations[:4, :4], equations[:4, 4]) == pytest.approx([*turn, 0.2], abs=1.5e-3, rel=0.1)
