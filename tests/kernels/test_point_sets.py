import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from fastlm.detection.pose.candidates import polar_bins
from fastlm.geometry.transforms import compose, move, rotation
from fastlm.model.layouts import PoseLayout
from fastlm_kernels.point_cells import CELL, SIDE, sort_into_cells
from fastlm_kernels.polar_map import DEPTH_SCALE, PLANE_RADIUS, polar_maps
from fastlm_kernels.portraits import correct_poses, portraits
from fastlm_kernels.protrusion import LEAST_PEAK, PEAK_RADIUS, protrusions
from fastlm_kernels.rows_by_distance import rows_by_distance
from fastlm_kernels.splat_map import LAYER, splat_maps
from tests.reference import surfaces

seeds = st.integers(0, 2**32 - 1)


def terrain(seed):
    """Sorted points, some of them a whole turn of the grid away, with their normals and cells."""
    rng = np.random.default_rng(seed)
    flat, turn = rng.uniform(-80, 80, (500, 2)), rotation(rng.normal(size=3))
    points = (np.column_stack([flat, 12 * np.sin(flat / 14).prod(axis=1)]) @ turn.T).astype(np.float32)
    points[:60, 0] += SIDE * CELL
    return sort_into_cells(points, np.tile(turn[:, 2].astype(np.float32), (500, 1)))


@given(seeds)
def test_protrusions_match_a_tree_search(seed):
    points, normals, starts = terrain(seed)
    offsets, peaks = np.empty_like(points), np.empty(500, np.float32)
    protrusions(points, normals, starts, offsets, peaks)
    expected = surfaces.protrusions(points.astype(float), normals, CELL, LEAST_PEAK, PEAK_RADIUS)
    assert offsets == pytest.approx(expected[0], abs=1e-3)
    assert peaks == pytest.approx(expected[1], abs=1e-3)
    assert peaks.any()


@given(seeds)
def test_a_polar_map_lies_in_the_best_plane(seed):
    points, normals, starts = terrain(seed)
    tip = points[np.linalg.norm(points, axis=1).argmin()]
    frames, maps = np.empty((1, 3, 3), np.float32), np.empty((1, polar_bins(PoseLayout()).max(), 2), np.float32)
    polar_maps(points, starts, tip[None].copy(), normals[:1], polar_bins(PoseLayout()), frames, maps)
    near = points[np.linalg.norm(points - tip, axis=1) < PLANE_RADIUS]
    assert abs(frames[0, 2] @ np.linalg.eigh(np.cov(near.T))[1][:, 0]) > 0.9999
    assert frames[0, 2] @ normals[0] > 0 and np.linalg.det(frames[0]) == pytest.approx(1, abs=1e-5)
    highest = surfaces.polar_map(points, tip, frames[0], polar_bins(PoseLayout()), 3 * CELL)
    inner = np.arange(len(highest)) % 6 < 4  # the rings that lie wholly within the cells that are searched
    assert np.where(maps[0, :, 1], maps[0, :, 0] / DEPTH_SCALE, np.nan)[inner] == pytest.approx(
        highest[inner], abs=1e-3, nan_ok=True
    )


@given(seeds)
def test_splats_add_up_the_front_layer(seed):
    points = np.random.default_rng(seed).uniform([0, 0, -40], [5, 4, 10], (80, 3)).astype(np.float32)
    outside = np.float32([[-1, 2, 0], [2, 9, 0], [2, 2, 500], [np.nan, 1, 1]])
    maps = np.zeros((1, 2, 5, 6), np.float32)
    splat_maps(np.vstack([outside, points]), np.eye(3, 4, dtype=np.float32)[None], maps)
    assert maps[0] == pytest.approx(surfaces.splat(points, (5, 6), LAYER), abs=1e-3)


def test_rows_by_distance():
    points = np.float32([[1, 1, 1], [1, 3, 1], [4, 5, 1], [np.nan, 1, 1], [1, 1, -3]])
    assert rows_by_distance(points, np.ones(3), 2.0, 5.0).tolist() == [1, 4]


def test_a_portrait_by_hand():
    splats = np.float32([[[[0, 2 * 37]], [[0, 2]]]])  # an empty pixel, and one of two points 32 mm before the mean
    assert portraits(splats, np.float32([[0, 5]]))[0] == pytest.approx([0, 1, 0, 4 / 5, 0, 12 / 81], abs=1e-5)


@given(seeds)
def test_a_correction_turns_and_scales_about_the_pivot_and_then_shifts(seed):
    rng = np.random.default_rng(seed)
    pose, correction, units = compose(rotation(rng.normal(size=3)), 4), rng.uniform(-3, 3, 7), rng.uniform(0.1, 1, 7)
    (points, pivot), amounts = rng.normal(size=(2, 3)), correction * units
    corrected = correct_poses(pose[None], correction[None], units, tuple(pivot))[0]
    turned = Rotation.from_rotvec(amounts[:3]).apply(move(pose, points) - pivot)
    assert move(corrected, points) == pytest.approx(np.exp(amounts[6]) * turned + pivot + amounts[3:6])
