import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastlm.detection.sfam.appearance import LIMIT
from fastlm.detection.sfam.similarity import similarity_maps
from fastlm.model.features import Regions
from fastlm.model.layouts import RegionsLayout
from fastlm_kernels.local_grids import local_grids
from fastlm_kernels.sample_meshes import sample_meshes
from tests.reference import sfam as slow

seeds = st.integers(0, 2**32)


@given(seeds)
def test_local_grids_match_scipy_over_holes_and_past_the_edge(seed):
    rng = np.random.default_rng(seed)
    image = rng.normal(0, 3, rng.integers(2, 30, 2)).astype(np.float32)
    image[rng.random(image.shape) < 0.03] = np.nan
    centres = np.vstack([rng.uniform(-12, 40, (6, 3)) * [1, 1, 0.1], [1e30, -1e30, 0]]).astype(np.float32)
    grids = np.empty((len(centres), *rng.integers(1, 17, 2)), np.float32)
    local_grids(image, centres, 4.0, grids)
    for grid, centre in zip(grids[:-1], centres, strict=False):
        np.testing.assert_allclose(grid, slow.local_grid(image, centre, 4.0, grid.shape), atol=1e-4)
    assert (grids[-1] == -4).all()


@given(seeds)
def test_mesh_values_and_slopes_match_cubic_convolution(seed):
    rng = np.random.default_rng(seed)
    meshes, places = rng.normal(size=(4, 7, 7)).astype(np.float32), rng.uniform(-2, 8, (4, 2))
    slopes = np.empty_like(places)
    total = sample_meshes(meshes, places, slopes)
    assert np.isclose(total, sum(slow.mesh_value(mesh, *place) for mesh, place in zip(meshes, places, strict=True)))
    for mesh, place, slope in zip(meshes, places, slopes, strict=True):
        changes = [slow.mesh_value(mesh, *place + h) - slow.mesh_value(mesh, *place - h) for h in 1e-6 * np.eye(2)]
        np.testing.assert_allclose(slope, np.divide(changes, 2e-6), atol=1e-4)


@given(seeds, st.integers(1, 3))
def test_similarity_matches_least_squares_within_the_limits(seed, stride):
    rng = np.random.default_rng(seed)
    grids = rng.normal(20, 2, (2, 12, 12)).astype(np.float32)
    grids[1, :6, :6] = 7
    shapes = rng.normal(size=(2, 25, 4))
    shapes -= shapes.mean(axis=1, keepdims=True)
    means = shapes[..., 0].reshape(2, 5, 5).astype(np.float32)
    modes = np.array(np.linalg.qr(shapes[..., 1:])[0].swapaxes(1, 2).reshape(2, 3, 5, 5), np.float32, order="C")
    limits, steps = rng.uniform(0.5, 3, (2, 3)).astype(np.float32), 7 // stride + 1
    regions = Regions(RegionsLayout(patch=5, side=12, stride=stride), np.zeros((2, 3)), means, modes, limits / LIMIT)
    maps = similarity_maps(regions, grids).reshape(2, steps, steps)
    for found, *arguments in zip(maps, grids, means, modes, limits, strict=True):
        np.testing.assert_allclose(found, slow.similarity_map(*arguments, stride), atol=1e-4)
